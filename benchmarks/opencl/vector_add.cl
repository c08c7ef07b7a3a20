kernel void add(global const float *restrict A, global const float *restrict B,
                global float *restrict C) {
  size_t i = get_global_id(0);
  if (i < N)
    C[i] = A[i] + B[i];
}
