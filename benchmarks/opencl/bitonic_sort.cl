kernel void sort(global const int *restrict X, global int *restrict Y) {
  local int keys[COLS];
  int row = get_group_id(0), tx = get_local_id(0);
  keys[tx] = X[row * COLS + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int level = 0; level < LEVELS; level++)
    for (int stage = 0; stage <= level; stage++) {
      int partner = tx ^ (1 << (level - stage));
      if (partner > tx) {
        int mine = keys[tx], theirs = keys[partner];
        if ((mine > theirs) == ((tx & (2 << level)) == 0)) {
          keys[tx] = theirs;
          keys[partner] = mine;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  Y[row * COLS + tx] = keys[tx];
}
