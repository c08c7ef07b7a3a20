kernel void scan(global const int *restrict X, global int *restrict Y) {
  local int stage[2][COLS];
  int row = get_group_id(0), tx = get_local_id(0);
  stage[0][tx] = X[row * COLS + tx];
#pragma unroll
  for (int level = 0; level < LEVELS; level++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int src = level % 2, reach = 1 << level;
    stage[1 - src][tx] = stage[src][tx] + (tx >= reach ? stage[src][tx - reach] : 0);
  }
  Y[row * COLS + tx] = stage[LEVELS % 2][tx];
}
