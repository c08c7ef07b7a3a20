// PoCL gets shuffles wrong when only some sub-groups reach them, so only the stores are guarded.
__attribute__((intel_reqd_sub_group_size(32)))
kernel void softmax(global const float *restrict X, global float *restrict Y) {
  int row = get_group_id(0) * WARPS + get_local_id(1), lane = get_local_id(0);
  float held[EACH], peak = -FLT_MAX, total = 0;
#pragma unroll
  for (int j = 0; j < EACH; j++) {
    held[j] = X[min(row, ROWS - 1) * COLS + j * 32 + lane];
    peak = max(peak, held[j]);
  }
#pragma unroll
  for (int level = 0; level < 5; level++)
    peak = max(peak, sub_group_shuffle_xor(peak, 16 >> level));
#pragma unroll
  for (int j = 0; j < EACH; j++) {
    held[j] = exp(held[j] - peak);
    total += held[j];
  }
#pragma unroll
  for (int level = 0; level < 5; level++)
    total += sub_group_shuffle_xor(total, 16 >> level);
  if (row < ROWS)
#pragma unroll
    for (int j = 0; j < EACH; j++)
      Y[row * COLS + j * 32 + lane] = held[j] / total;
}
