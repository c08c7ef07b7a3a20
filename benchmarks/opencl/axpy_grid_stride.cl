kernel void axpy(float alpha, global const float *restrict X, global const float *restrict Y,
                 global float *restrict Z, int n) {
  int stride = get_global_size(0);
  for (int i = get_global_id(0); i < n; i += stride)
    Z[i] = alpha * X[i] + Y[i];
}
