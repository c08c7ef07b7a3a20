kernel void transpose(global const float *restrict X, global float *restrict Y) {
  local float tile[32][33];
  int bx = get_group_id(0), by = get_group_id(1), tx = get_local_id(0), ty = get_local_id(1);
#pragma unroll
  for (int part = 0; part < 4; part++) {
    int r = part * 8 + ty;
    if (by * 32 + r < M && bx * 32 + tx < N)
      tile[r][tx] = X[(by * 32 + r) * N + bx * 32 + tx];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int part = 0; part < 4; part++) {
    int r = part * 8 + ty;
    if (bx * 32 + r < N && by * 32 + tx < M)
      Y[(bx * 32 + r) * M + by * 32 + tx] = tile[tx][r];
  }
}
