kernel void matmul(global const float *restrict A, global const float *restrict B,
                   global float *restrict C) {
  local float As[TILE][STEP + 1];
  local float4 Bs[STEP][TILE / 4];
  int bx = get_group_id(0), by = get_group_id(1), tx = get_local_id(0), ty = get_local_id(1);
  float4 acc[4] = {0.0f, 0.0f, 0.0f, 0.0f};
  for (int ko = 0; ko < K / STEP; ko++) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      As[i * 16 + ty][tx] = A[(by * TILE + i * 16 + ty) * K + ko * STEP + tx];
    Bs[ty][tx] = vload4(tx, B + (ko * STEP + ty) * N + bx * TILE);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < STEP; k++)
#pragma unroll
      for (int i = 0; i < 4; i++)
        acc[i] += As[ty * 4 + i][k] * Bs[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
    vstore4(acc[i], tx, C + (by * TILE + ty * 4 + i) * N + bx * TILE);
}
