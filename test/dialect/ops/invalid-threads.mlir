// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @the_mode_is_known(%n: i32, %x: f32) {
  // expected-error @below {{has unknown mode 'left'; expected one of index, up, down, xor}}
  %r = "tirx.warp_shuffle"(%n, %x, %n, %n) {mode = "left"} : (i32, f32, i32, i32) -> f32
  return
}

// -----

func.func @a_scalar_is_shuffled(%n: i32, %v: vector<4xf32>) {
  // expected-error @below {{expects a scalar of at most 64 bits, got vector<4xf32>}}
  %r = "tirx.warp_shuffle"(%n, %v, %n, %n) {mode = "up"} : (i32, vector<4xf32>, i32, i32) -> vector<4xf32>
  return
}
