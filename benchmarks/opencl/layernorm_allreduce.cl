kernel void layernorm(global const float *restrict X, global const float *restrict Gain,
                      global const float *restrict Bias, global float *restrict Y) {
  int row = get_group_id(0), tx = get_local_id(0);
  float mine = 0;
#pragma unroll
  for (int j = 0; j < D / THREADS; j++)
    mine += X[row * D + j * THREADS + tx];
  float mean = work_group_reduce_add(mine) / D;
  mine = 0;
#pragma unroll
  for (int j = 0; j < D / THREADS; j++) {
    float delta = X[row * D + j * THREADS + tx] - mean;
    mine += delta * delta;
  }
  float scale = rsqrt(work_group_reduce_add(mine) / D + 1e-5f);
#pragma unroll
  for (int j = 0; j < D / THREADS; j++) {
    int c = j * THREADS + tx;
    Y[row * D + c] = (X[row * D + c] - mean) * scale * Gain[c] + Bias[c];
  }
}
