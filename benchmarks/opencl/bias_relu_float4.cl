kernel void bias_relu(global const float4 *restrict X, global const float4 *restrict Bias,
                      global float4 *restrict Y) {
  size_t col = get_global_id(0), at = get_group_id(1) * (COLS / 4) + col;
  Y[at] = max(X[at] + Bias[col], 0.0f);
}
