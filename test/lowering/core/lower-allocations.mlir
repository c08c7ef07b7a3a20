// RUN: tirx-opt %s '--tirx-lower-allocations=stack-tensor-bytes=64 stack-frame-bytes=100' | FileCheck %s

// CHECK-LABEL: func.func @a_stack_slot_is_made_once_outside_the_loop
// CHECK-NEXT:  %[[SLOT:.+]] = memref.alloca()
// CHECK-NEXT:  "tirx.for"
// CHECK:       "tirx.store"(%[[SLOT]],
func.func @a_stack_slot_is_made_once_outside_the_loop(%i: index, %j: index, %x: f32) {
  "tirx.for"(%i, %j, %i) ({
  ^body(%k: index):
    %local = "tirx.alloc"() : () -> memref<16xf32>
    "tirx.store"(%local, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_larger_tensor_is_freed_at_the_end_of_its_block
// CHECK:       scf.if
// CHECK:       %[[BLOCK:.+]] = func.call @{{.*}}allocate
// CHECK:       "tirx.assert"{{.*}} {kind = "MemoryError", message = ["cannot allocate ", " bytes for scratch"]}
// CHECK:       %[[VIEW:.+]] = "tirx.view"(%[[BLOCK]])
// CHECK-NEXT:  "tirx.store"(%[[VIEW]],
// CHECK-NEXT:  "tirx.release"(%[[BLOCK]])
// CHECK-NEXT:  }
func.func @a_larger_tensor_is_freed_at_the_end_of_its_block(%flag: i1, %x: f32, %i: index) {
  scf.if %flag {
    %local = "tirx.alloc"() {name = "scratch"} : () -> memref<17xf32>
    "tirx.store"(%local, %x, %i) : (memref<17xf32>, f32, index) -> ()
  }
  return
}

// CHECK-LABEL: func.func @the_smallest_tensors_get_the_frame
// CHECK:       memref.alloca() {{.*}} memref<10xf32>
// CHECK:       "tirx.view"{{.*}} -> memref<16xf32>
func.func @the_smallest_tensors_get_the_frame() {
  %large = "tirx.alloc"() : () -> memref<16xf32>
  %small = "tirx.alloc"() : () -> memref<10xf32>
  return
}

// CHECK-LABEL: func.func @a_dynamic_size_cannot_overflow
// CHECK-SAME:  (%[[I:.+]]: index)
// CHECK-NOT:   memref.alloca
// CHECK:       arith.mului_extended
// CHECK:       "tirx.view"({{.*}}, %[[I]])
func.func @a_dynamic_size_cannot_overflow(%i: index) {
  %local = "tirx.alloc"(%i) : (index) -> memref<?xf32>
  return
}

// CHECK-LABEL: func.func @a_large_alignment_moves_the_view_but_frees_the_block
// CHECK:       %[[BLOCK:.+]] = call @{{.*}}allocate
// CHECK:       %[[ALIGNED:.+]] = llvm.getelementptr %[[BLOCK]][
// CHECK:       "tirx.view"(%[[ALIGNED]])
// CHECK:       "tirx.release"(%[[BLOCK]])
func.func @a_large_alignment_moves_the_view_but_frees_the_block() {
  %local = "tirx.alloc"() {alignment = 4096} : () -> memref<4xf32>
  return
}

// CHECK-LABEL: func.func @scratch_has_a_frame_of_its_own
// CHECK-COUNT-2: memref.alloca()
// CHECK-NOT:   allocate
// CHECK:       return
func.func @scratch_has_a_frame_of_its_own() {
  %local = "tirx.alloc"() : () -> memref<16xf32>
  %scratch = "tirx.alloc"() {tirx.scratch} : () -> memref<25xf32>
  return
}

// CHECK-LABEL: func.func @larger_scratch_serves_all_the_iterations_that_need_one_size
// CHECK:       "tirx.for"
// CHECK:       allocate
// CHECK:       "tirx.for"
// CHECK:       name = "inner"
// CHECK-NEXT:  "tirx.release"
func.func @larger_scratch_serves_all_the_iterations_that_need_one_size(%i: index, %j: index) {
  "tirx.for"(%i, %j, %i) ({
  ^body(%size: index):
    "tirx.for"(%i, %j, %i) ({
    ^body(%k: index):
      %scratch = "tirx.alloc"(%size) {tirx.scratch} : (index) -> memref<?xf32>
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "inner"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @zeroed_scratch_is_cleared_once
// CHECK:       llvm.intr.memset
// CHECK:       "tirx.for"
// CHECK-NOT:   llvm.intr.memset
// CHECK:       return
func.func @zeroed_scratch_is_cleared_once(%i: index, %j: index) {
  "tirx.for"(%i, %j, %i) ({
  ^body(%k: index):
    %zeroed = "tirx.alloc"() {tirx.scratch, tirx.zeroed} : () -> memref<4xf32>
    %other = "tirx.alloc"() {tirx.scratch} : () -> memref<4xf32>
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
