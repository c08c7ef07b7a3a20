// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @each_dynamic_size_has_an_operand() {
  // expected-error @below {{expects 1 dynamic sizes, strides and offsets, got 0}}
  %r = "tirx.alloc"() : () -> memref<?xf32>
  return
}

// -----

func.func @an_allocation_is_row_major() {
  // expected-error @below {{expects a row-major result; give it strides with 'tirx.view'}}
  %r = "tirx.alloc"() : () -> memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @a_scope_is_a_string() {
  // expected-error @below {{expects 'scope' to be a string}}
  %r = "tirx.alloc"() {scope = 3} : () -> memref<4xf32>
  return
}

// -----

func.func @a_name_is_text() {
  // expected-error @below {{expects its text to be UTF-8}}
  %r = "tirx.alloc"() {name = "\FF"} : () -> memref<4xf32>
  return
}

// -----

func.func @an_alignment_is_an_integer() {
  // expected-error @below {{expects 'alignment' to be an integer}}
  %r = "tirx.alloc"() {alignment = "64"} : () -> memref<4xf32>
  return
}

// -----

func.func @an_alignment_is_a_power_of_two() {
  // expected-error @below {{expects an alignment that is a power of two, got 48}}
  %r = "tirx.alloc"() {alignment = 48} : () -> memref<4xf32>
  return
}

// -----

func.func @a_view_is_of_a_pointer(%A: memref<16xf32>) {
  // expected-error @below {{expects a pointer, got memref<16xf32>}}
  %r = "tirx.view"(%A) : (memref<16xf32>) -> memref<4xi32>
  return
}

// -----

func.func @a_view_has_strides_for_a_layout(%p: !llvm.ptr) {
  // expected-error @below {{expects a strided memref with no memory space}}
  %r = "tirx.view"(%p) : (!llvm.ptr) -> memref<4xf32, affine_map<(d0) -> (d0 mod 2)>>
  return
}

// -----

func.func @each_tile_extent_has_a_stride(%p: !llvm.ptr, %i: index) {
  // expected-error @below {{expects 2 sizes, extents, strides and offsets, got 3}}
  %r = "tirx.layout"(%p, %i, %i, %i) : (!llvm.ptr, index, index, index) -> !tirx.tiled<memref<8xf32>>
  return
}

// -----

func.func @a_tiled_type_wraps_a_memref(%p: !llvm.ptr, %i: index) {
  // expected-error @below {{expects a strided memref with no memory space, got f32}}
  %r = "tirx.layout"(%p, %i) : (!llvm.ptr, index) -> !tirx.tiled<f32>
  return
}

// -----

func.func @a_swizzle_is_an_array(%p: !llvm.ptr, %i: index) {
  // expected-error @below {{expects 'swizzle' to be an array of i64}}
  %r = "tirx.layout"(%p, %i, %i, %i, %i) {swizzle = 3} : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<8xf32>>
  return
}

// -----

func.func @swizzled_groups_do_not_overlap(%p: !llvm.ptr, %i: index) {
  // expected-error @below {{expects a swizzle [keep, width, distance, inner] with width <= distance}}
  %r = "tirx.layout"(%p, %i, %i, %i, %i) {swizzle = array<i64: 0, 3, 2, 1>} : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<8xf32>>
  return
}

// -----

func.func @only_a_tensor_has_a_data_pointer(%n: i32) {
  // expected-error @below {{expects a strided memref with no memory space, got i32}}
  %r = "tirx.data_pointer"(%n) : (i32) -> !llvm.ptr
  return
}

// -----

func.func @a_tiled_tensor_has_no_known_range(%A: memref<16xf32>, %tiled: !tirx.tiled<memref<4x8xf32>>) {
  // expected-error @below {{expects a strided memref with no memory space, got !tirx.tiled}}
  %r = "tirx.disjoint"(%A, %tiled) : (memref<16xf32>, !tirx.tiled<memref<4x8xf32>>) -> i1
  return
}

// -----

func.func @a_pointer_is_released(%A: memref<16xf32>) {
  // expected-error @below {{expects a pointer, got memref<16xf32>}}
  "tirx.release"(%A) : (memref<16xf32>) -> ()
  return
}

// -----

func.func @a_string_is_a_pointer() {
  // expected-error @below {{expects a pointer, got i64}}
  %r = "tirx.string"() {text = "a"} : () -> i64
  return
}

// -----

func.func @a_handle_is_a_pointer() {
  // expected-error @below {{expects a pointer, got i64}}
  %r = "tirx.static_handle"() : () -> i64
  return
}
