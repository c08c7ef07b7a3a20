kernel void clear(global int *restrict Count) { Count[get_local_id(0)] = 0; }

kernel void tally(global const uchar *restrict X, global int *restrict Count) {
  local int bins[BINS];
  int tx = get_local_id(0);
  bins[tx] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < N; i += BLOCKS * BINS)
    atomic_add(&bins[X[i]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&Count[tx], bins[tx]);
}
