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

// -----

func.func @a_fragment_has_three_sizes(%p: !llvm.ptr, %i: index, %x: f32) {
  // expected-error @below {{expects 'shape' to be three positive integers}}
  "tirx.fragment_fill"(%p, %i, %x) {shape = [16, 0, 16]} : (!llvm.ptr, index, f32) -> ()
  return
}

// -----

func.func @the_layout_is_known(%p: !llvm.ptr, %i: index, %x: f32) {
  // expected-error @below {{has unknown layout 'rows'}}
  "tirx.fragment_load"(%p, %i, %p, %i) {shape = [16, 16, 16], layout = "rows"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
  return
}

// -----

func.func @a_fragment_goes_to_a_pointer(%p: !llvm.ptr, %i: index, %x: f32) {
  // expected-error @below {{expects a pointer, got f32}}
  "tirx.fragment_store"(%p, %i, %x, %i) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, f32, index) -> ()
  return
}

// -----

func.func @a_product_takes_pointers(%p: !llvm.ptr, %i: index, %x: f32) {
  // expected-error @below {{expects a pointer, got f32}}
  "tirx.fragment_mma"(%p, %i, %p, %i, %x, %i, %p, %i) : (!llvm.ptr, index, !llvm.ptr, index, f32, index, !llvm.ptr, index) -> ()
  return
}
