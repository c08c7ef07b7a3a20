kernel void nbody(global const float4 *restrict Bodies, global float *restrict Pull) {
  local float4 tile[THREADS];
  int tx = get_local_id(0), i = get_global_id(0);
  float x = Bodies[i].x, y = Bodies[i].y, z = Bodies[i].z, ax = 0, ay = 0, az = 0;
  for (int part = 0; part < N / THREADS; part++) {
    tile[tx] = Bodies[part * THREADS + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < THREADS; j++) {
      float dx = tile[j].x - x, dy = tile[j].y - y, dz = tile[j].z - z;
      float nearness = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      float strength = tile[j].w * nearness * nearness * nearness;
      ax += dx * strength;
      ay += dy * strength;
      az += dz * strength;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  Pull[i * 3] = ax;
  Pull[i * 3 + 1] = ay;
  Pull[i * 3 + 2] = az;
}
