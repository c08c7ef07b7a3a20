kernel void mandelbrot(global int *restrict Count) {
  int col = get_global_id(0), row = get_global_id(1), count = 0;
  float cx = col / 128.0f - 2.25f, cy = row / 128.0f - 1.25f, x = 0, y = 0;
  while (count < LIMIT && x * x + y * y <= 4.0f) {
    float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
    count++;
  }
  Count[row * COLS + col] = count;
}
