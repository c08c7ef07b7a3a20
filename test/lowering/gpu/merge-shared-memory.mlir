// RUN: tirx-opt %s --tirx-form-kernels --tirx-merge-shared-memory | FileCheck %s

// CHECK-LABEL: func.func @tensors_used_in_turn_overlap_with_a_barrier_between
// CHECK:       "tirx.alloc"() {{.*}}"shared.dyn"} : () -> memref<512xi8>
// CHECK-NOT:   "tirx.alloc"
// CHECK:       "tirx.load"
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  "tirx.store"
// CHECK-NOT:   gpu.barrier
func.func @tensors_used_in_turn_overlap_with_a_barrier_between(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %A = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    %B = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    %C = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<128xf32>
    "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
    "tirx.store"(%B, %x, %t) : (memref<32xf32>, f32, index) -> ()
    %y = "tirx.load"(%A, %t) : (memref<32xf32>, index) -> f32
    "tirx.store"(%C, %y, %t) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_barrier_that_is_there_serves
// CHECK:       memref<128xi8>
// CHECK:       gpu.barrier
// CHECK-NOT:   gpu.barrier
func.func @a_barrier_that_is_there_serves(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %A = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    %B = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
    gpu.barrier
    "tirx.store"(%B, %x, %t) : (memref<32xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_next_round_waits_too
// CHECK:       memref<128xi8>
// CHECK:       "tirx.store"
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  gpu.barrier
func.func @the_next_round_waits_too(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^body(%k: index):
      %A = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
      %B = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
      "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.store"(%B, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @tensors_that_outlive_a_loop_stay_apart
// CHECK-NOT:   {{xi8|gpu.barrier}}
func.func @tensors_that_outlive_a_loop_stay_apart(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %A = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    %B = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    "tirx.for"(%c0, %c4, %c1) ({
    ^body(%k: index):
      "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.store"(%B, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_copy_may_still_be_in_flight
// CHECK-NOT:   {{xi8|gpu.barrier}}
func.func @a_copy_may_still_be_in_flight(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %A = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    %B = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    "tirx.async_copy_scope"() ({
      "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.store"(%B, %x, %t) : (memref<32xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @other_functions_get_no_barrier
// CHECK-NOT:   {{xi8|gpu.barrier}}
func.func @other_functions_get_no_barrier(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %A = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    %B = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<32xf32>
    "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
    "tirx.store"(%B, %x, %t) : (memref<32xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
