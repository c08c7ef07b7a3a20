// PoCL's CPU devices lack cl_khr_fp16, so the last product is in float and is rounded once.
__attribute__((intel_reqd_sub_group_size(32)))
kernel void rmsnorm(global const half *restrict X, global const half *restrict Gain,
                    global half *restrict Y) {
  int row = get_group_id(0) * WARPS + get_sub_group_id(), lane = get_sub_group_local_id();
  float energy = 0;
  for (int j = 0; j < D / 32; j++) {
    float x = vload_half(row * D + j * 32 + lane, X);
    energy += x * x;
  }
  float scale = rsqrt(sub_group_reduce_add(energy) / D + 1e-6f);
  for (int j = 0; j < D / 32; j++) {
    int c = j * 32 + lane;
    vstore_half(vload_half(row * D + c, X) * scale * vload_half(c, Gain), row * D + c, Y);
  }
}
