static __attribute__((always_inline))
void tree_sum(local float *cell, int tx, int width, int levels) {
#pragma unroll
  for (int level = 0; level < levels; level++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int reach = (width / 2) >> level;
    if (tx < reach)
      cell[tx] += cell[tx + reach];
  }
}

kernel void partial_sums(global const float *restrict A, global const float *restrict B,
                         global float *restrict Partial) {
  local float cell[THREADS];
  int bx = get_group_id(0), tx = get_local_id(0);
  float acc = 0;
#pragma unroll
  for (int part = 0; part < N / (BLOCKS * THREADS); part++) {
    int i = (part * BLOCKS + bx) * THREADS + tx;
    acc += A[i] * B[i];
  }
  cell[tx] = acc;
  tree_sum(cell, tx, THREADS, 8);
  if (tx == 0)
    Partial[bx] = cell[0];
}

kernel void final_sum(global const float *restrict Partial, global float *restrict Y) {
  local float last[BLOCKS];
  int tx = get_local_id(0);
  last[tx] = Partial[tx];
  tree_sum(last, tx, BLOCKS, 7);
  if (tx == 0)
    Y[0] = last[0];
}
