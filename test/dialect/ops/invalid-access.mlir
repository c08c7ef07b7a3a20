// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @too_few_indices(%matrix: memref<4x8xf32>, %i: index) {
  // expected-error @below {{expects one index per dimension: 2, got 1}}
  %r = "tirx.load"(%matrix, %i) : (memref<4x8xf32>, index) -> f32
  return
}

// -----

func.func @a_tensor_of_no_dimensions_takes_no_index(%scalar: memref<f32>, %i: index) {
  // expected-error @below {{expects one index per dimension: 0, got 1}}
  %r = "tirx.load"(%scalar, %i) : (memref<f32>, index) -> f32
  return
}

// -----

func.func @only_the_last_index_may_be_a_vector(%matrix: memref<4x8xf32>, %lanes: vector<4xi32>, %i: index) {
  // expected-error @below {{expected base type 'builtin.index' but got 'builtin.vector'}}
  %r = "tirx.load"(%matrix, %lanes, %i) : (memref<4x8xf32>, vector<4xi32>, index) -> vector<4xf32>
  return
}

// -----

func.func @a_scalar_last_index_is_an_index(%A: memref<16xf32>, %n: i32) {
  // expected-error @below {{expects an index or a vector of integers last, got i32}}
  %r = "tirx.load"(%A, %n) : (memref<16xf32>, i32) -> f32
  return
}

// -----

func.func @a_vector_index_has_one_dimension(%A: memref<16xf32>, %grid: vector<2x2xi32>) {
  // expected-error @below {{expects an index or a vector of integers last, got vector<2x2xi32>}}
  %r = "tirx.load"(%A, %grid) : (memref<16xf32>, vector<2x2xi32>) -> vector<2xf32>
  return
}

// -----

func.func @result_lanes_are_element_lanes_times_index_lanes(%quads: memref<8x4xf32>, %lanes: vector<4xi32>) {
  // expected-error @below {{expects a value of the implied type vector<16xf32>, got vector<4xf32>}}
  %r = "tirx.load"(%quads, %lanes) {vector_element} : (memref<8x4xf32>, vector<4xi32>) -> vector<4xf32>
  return
}

// -----

func.func @a_stored_value_has_the_element_type(%A: memref<16xf32>, %n: i32, %i: index) {
  // expected-error @below {{expects a value of the implied type f32, got i32}}
  "tirx.store"(%A, %n, %i) : (memref<16xf32>, i32, index) -> ()
  return
}

// -----

func.func @a_load_mask_has_the_lanes_of_the_value(%A: memref<16xf32>, %flag: i1, %lanes: vector<4xi32>) {
  // expected-error @below {{expects a mask of type vector<4xi1>, got i1}}
  %r = "tirx.masked_load"(%A, %flag, %lanes) : (memref<16xf32>, i1, vector<4xi32>) -> vector<4xf32>
  return
}

// -----

func.func @a_store_mask_has_the_lanes_of_the_value(%A: memref<16xf32>, %x: f32, %mask: vector<4xi1>, %i: index) {
  // expected-error @below {{expects a mask of type i1, got vector<4xi1>}}
  "tirx.masked_store"(%A, %x, %mask, %i) : (memref<16xf32>, f32, vector<4xi1>, index) -> ()
  return
}

// -----

func.func @element_lanes_are_constant(%ragged: memref<8x?xf32>, %i: index) {
  // expected-error @below {{expects vector elements to be a constant last extent of stride 1}}
  %r = "tirx.load"(%ragged, %i) {vector_element} : (memref<8x?xf32>, index) -> vector<4xf32>
  return
}

// -----

func.func @a_pointer_is_no_tensor(%p: !llvm.ptr, %i: index) {
  // expected-error @below {{expects a strided memref with no memory space, got !llvm.ptr}}
  %r = "tirx.load"(%p, %i) : (!llvm.ptr, index) -> f32
  return
}

// -----

func.func @a_scope_is_no_memory_space(%shared: memref<4xf32, 3>, %i: index) {
  // expected-error @below {{expects a strided memref with no memory space, got memref<4xf32, 3>}}
  %r = "tirx.load"(%shared, %i) : (memref<4xf32, 3>, index) -> f32
  return
}

// -----

func.func @bools_are_held_as_bytes(%bits: memref<4xi1>, %i: index) {
  // expected-error @below {{expects elements that are 8- to 64-bit scalars, got i1}}
  %r = "tirx.load"(%bits, %i) : (memref<4xi1>, index) -> i1
  return
}

// -----

func.func @an_address_takes_every_index(%matrix: memref<4x8xf32>, %i: index) {
  // expected-error @below {{expects 2 indices, got 1}}
  %r = "tirx.address_of"(%matrix, %i) : (memref<4x8xf32>, index) -> !llvm.ptr
  return
}

// -----

func.func @an_address_is_a_pointer(%A: memref<16xf32>, %i: index) {
  // expected-error @below {{expects a pointer, got i64}}
  %r = "tirx.address_of"(%A, %i) : (memref<16xf32>, index) -> i64
  return
}

// -----

func.func @a_scalable_index_on_a_scalable_dtype(%a: memref<8xvector<[4]xf32>>, %i: vector<[2]xi32>) {
  // expected-error @+1 {{cannot have a scalable index on a tensor of scalable vectors}}
  %x = "tirx.load"(%a, %i) : (memref<8xvector<[4]xf32>>, vector<[2]xi32>) -> vector<[8]xf32>
  return
}

// -----

func.func @a_scalable_index_gives_a_scalable_value(%a: memref<8xf32>, %i: vector<[2]xi32>) {
  // expected-error @+1 {{expects a value of the implied type vector<[2]xf32>, got vector<2xf32>}}
  %x = "tirx.load"(%a, %i) : (memref<8xf32>, vector<[2]xi32>) -> vector<2xf32>
  return
}
