// RUN: tirx-opt %s --tirx-compact-block-allocations | FileCheck %s

// CHECK-LABEL: func.func @a_tile_keeps_its_halo
// CHECK:       %[[T:.+]] = "tirx.alloc"() : () -> memref<5xf32>
// CHECK:       ^bb0(%[[J:.+]]: index):
// CHECK:       "tirx.store"(%[[T]], %arg0, %[[J]])
// CHECK:       %[[NEXT:.+]] = arith.addi %[[J]], %c1
// CHECK-NEXT:  "tirx.load"(%[[T]], %[[NEXT]])
func.func @a_tile_keeps_its_halo(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    %t = "stir.alloc"() : () -> memref<17xf32>
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%j: index):
      %tile = arith.muli %i, %c4 : index
      %at = arith.addi %tile, %j : index
      "tirx.store"(%t, %x, %at) : (memref<17xf32>, f32, index) -> ()
      %next = arith.addi %at, %c1 : index
      %neighbour = "tirx.load"(%t, %next) : (memref<17xf32>, index) -> f32
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guard_bounds_the_box_and_a_symbolic_size_goes
// CHECK:       "tirx.alloc"() : () -> memref<1x3xf32>
func.func @a_guard_bounds_the_box_and_a_symbolic_size_goes(%x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^bb0(%i: index):
    %t = "stir.alloc"(%n, %n) : (index, index) -> memref<?x?xf32>
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%j: index):
      %inside = arith.cmpi slt, %j, %c3 : index
      scf.if %inside {
        "tirx.store"(%t, %x, %i, %j) : (memref<?x?xf32>, f32, index, index) -> ()
      }
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_axis_walked_to_a_symbolic_end_keeps_its_size
// CHECK:       "tirx.alloc"(%arg1) : (index) -> memref<1x?xf32>
func.func @an_axis_walked_to_a_symbolic_end_keeps_its_size(%x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^bb0(%i: index):
    %t = "stir.alloc"(%n, %n) : (index, index) -> memref<?x?xf32>
    "tirx.for"(%c0, %n, %c1) ({
    ^bb0(%j: index):
      "tirx.store"(%t, %x, %i, %j) : (memref<?x?xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @threads_share_one_scope_and_own_the_other
// CHECK:       {scope = "shared"} : () -> memref<1x9xf32>
// CHECK:       {scope = "local"} : () -> memref<1x1xf32>
func.func @threads_share_one_scope_and_own_the_other(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%b: index):
    %shared = "stir.alloc"() {scope = "shared", row_padding = array<i64: 8, 1>} : () -> memref<4x8xf32>
    %local = "stir.alloc"() {scope = "local"} : () -> memref<4x8xf32>
    "tirx.for"(%c0, %c8, %c1) ({
    ^bb0(%t: index):
      "tirx.store"(%local, %x, %b, %t) : (memref<4x8xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.for"(%c0, %c8, %c1) ({
    ^bb0(%u: index):
      %mine = "tirx.load"(%local, %b, %u) : (memref<4x8xf32>, index, index) -> f32
      "tirx.store"(%shared, %mine, %b, %u) : (memref<4x8xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @virtual_threads_get_one_shared_copy
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  {scope = "shared"} : () -> memref<1x4xf32>
// CHECK-NEXT:  "tirx.for"
func.func @virtual_threads_get_one_shared_copy(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%b: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%v: index):
      %shared = "stir.alloc"() {scope = "shared"} : () -> memref<4x4xf32>
      "tirx.store"(%shared, %x, %b, %v) : (memref<4x4xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "vthread.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_match_counts_as_its_box
// CHECK:       "tirx.alloc"() : () -> memref<4xf32>
func.func @a_match_counts_as_its_box(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    %t = "stir.alloc"() : () -> memref<16xf32>
    %tile = arith.muli %i, %c4 : index
    %part = "stir.match"(%t, %tile, %c4) : (memref<16xf32>, index, index) -> memref<4xf32, strided<[?], offset: ?>>
    "tirx.store"(%part, %x, %c0) : (memref<4xf32, strided<[?], offset: ?>>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_raw_pointer_keeps_the_tensor_whole
// CHECK:       "tirx.alloc"() : () -> memref<4xf32>
func.func @a_raw_pointer_keeps_the_tensor_whole(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    %t = "stir.alloc"() : () -> memref<4xf32>
    "tirx.store"(%t, %x, %i) : (memref<4xf32>, f32, index) -> ()
    %data = "tirx.data_pointer"(%t) : (memref<4xf32>) -> !llvm.ptr
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
