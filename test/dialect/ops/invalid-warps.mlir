// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @every_warp_op_verifies(%x: f16, %n: i32, %p: i1) {
  %moved = "tirx.warp_shuffle"(%n, %x, %n, %n) {mode = "xor"} : (i32, f16, i32, i32) -> f16
  %votes = "tirx.warp_ballot"(%n, %p) : (i32, i1) -> i32
  %lanes = "tirx.active_mask"() : () -> i32
  "tirx.warp_sync"(%lanes) : (i32) -> ()
  "tirx.thread_return"() : () -> ()
  return
}

// -----

func.func @the_mode_is_known(%n: i32) {
  // expected-error @below {{has unknown mode 'left'; expected one of index, up, down, xor}}
  %moved = "tirx.warp_shuffle"(%n, %n, %n, %n) {mode = "left"} : (i32, i32, i32, i32) -> i32
  return
}

// -----

func.func @a_shuffle_moves_a_scalar(%x: vector<2xf32>, %n: i32) {
  // expected-error @below {{expects a scalar of at most 64 bits, got vector<2xf32>}}
  %moved = "tirx.warp_shuffle"(%n, %x, %n, %n) {mode = "up"} : (i32, vector<2xf32>, i32, i32) -> vector<2xf32>
  return
}

// -----

func.func @a_shuffle_moves_at_most_64_bits(%x: i128, %n: i32) {
  // expected-error @below {{expects a scalar of at most 64 bits, got i128}}
  %moved = "tirx.warp_shuffle"(%n, %x, %n, %n) {mode = "up"} : (i32, i128, i32, i32) -> i128
  return
}
