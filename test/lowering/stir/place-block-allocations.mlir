// RUN: tirx-opt %s --tirx-place-block-allocations | FileCheck %s

// CHECK-LABEL: func.func @a_tensor_enters_spatial_loops_and_not_its_reduction
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  "stir.alloc"
// CHECK-NEXT:  "tirx.for"
func.func @a_tensor_enters_spatial_loops_and_not_its_reduction(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = "stir.alloc"() : () -> memref<4xf32>
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%k: index):
      "stir.block"() ({
        %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %vk = "stir.axis"(%k, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
        "tirx.store"(%t, %x, %vi) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @what_a_reduction_only_reads_enters_its_loop
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  "stir.alloc"
func.func @what_a_reduction_only_reads_enters_its_loop(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = "stir.alloc"() : () -> memref<4xf32>
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%k: index):
    "stir.block"() ({
      %v = "stir.axis"(%k, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
      "tirx.store"(%t, %x, %v) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "stir.block"() ({
      %vk = "stir.axis"(%k, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
      "stir.footprint"() ({
        "stir.reads"(%t, %vk, %c1) : (memref<4xf32>, index, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      %part = "stir.match"(%t, %vk, %c1) : (memref<4xf32>, index, index) -> memref<1xf32, strided<[?], offset: ?>>
      %data = "tirx.data_pointer"(%part) : (memref<1xf32, strided<[?], offset: ?>>) -> !llvm.ptr
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_use_outside_blocks_may_carry_a_value
// CHECK:       "stir.alloc"
// CHECK-NEXT:  "tirx.for"
func.func @a_use_outside_blocks_may_carry_a_value(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = "stir.alloc"() : () -> memref<4xf32>
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.store"(%t, %x, %i) : (memref<4xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_read_of_an_earlier_step_is_seen_through_a_spatial_axis
// CHECK:       "stir.alloc"
// CHECK-NEXT:  "tirx.for"
func.func @a_read_of_an_earlier_step_is_seen_through_a_spatial_axis(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = "stir.alloc"() : () -> memref<4xf32>
  "tirx.for"(%c1, %c4, %c1) ({
  ^bb0(%i: index):
    "stir.block"() ({
      %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
      %before = arith.subi %vi, %c1 : index
      %earlier = "tirx.load"(%t, %before) : (memref<4xf32>, index) -> f32
      "tirx.store"(%t, %earlier, %vi) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @only_global_memory_stays_outside_a_kernel
// CHECK:       "stir.alloc"() : ()
// CHECK-NEXT:  "tirx.for"
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:  "stir.alloc"() {scope = "shared"}
func.func @only_global_memory_stays_outside_a_kernel(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %global = "stir.alloc"() : () -> memref<4xf32>
  %shared = "stir.alloc"() {scope = "shared"} : () -> memref<4xf32>
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%b: index):
    "tirx.store"(%global, %x, %b) : (memref<4xf32>, f32, index) -> ()
    "tirx.store"(%shared, %x, %b) : (memref<4xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}
