kernel void stencil(global const float *restrict X, global float *restrict Y) {
  local float tile[HEIGHT + 2][WIDTH + 2];
  int tx = get_local_id(0), ty = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
  tile[ty + 1][tx + 1] = X[row * COLS + col];
  if (ty == 0)
    tile[0][tx + 1] = X[max(row - 1, 0) * COLS + col];
  if (ty == HEIGHT - 1)
    tile[HEIGHT + 1][tx + 1] = X[min(row + 1, ROWS - 1) * COLS + col];
  if (tx == 0)
    tile[ty + 1][0] = X[row * COLS + max(col - 1, 0)];
  if (tx == WIDTH - 1)
    tile[ty + 1][WIDTH + 1] = X[row * COLS + min(col + 1, COLS - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
  float around = tile[ty][tx + 1] + tile[ty + 2][tx + 1] + tile[ty + 1][tx] + tile[ty + 1][tx + 2];
  Y[row * COLS + col] = 0.5f * tile[ty + 1][tx + 1] + 0.125f * around;
}
