// RUN: tirx-opt %s --tirx-form-kernels --tirx-lower-device-regions --tirx-distribute-virtual-threads | FileCheck %s

// CHECK-LABEL: func.func @a_common_fetch_runs_once
// CHECK-NOT:   "unrolled"
// CHECK:       "tirx.store"{{.*}}(memref<32xf32>
// CHECK-NOT:   "unrolled"
// CHECK:       "tirx.store"{{.*}}(memref<2x1xf32>
// CHECK:       }) {kind = "serial"}
// CHECK:       }) {kind = "unrolled"}
// CHECK:       }) {kind = "serial"}
// CHECK-NOT:   gpu.barrier
func.func @a_common_fetch_runs_once(%A: memref<8x32xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.for"(%c0, %c2, %c1) ({
    ^body(%v: index):
      %sum = "tirx.alloc"() {scope = "local"} : () -> memref<1xf32>
      "tirx.for"(%c0, %c8, %c1) ({
      ^body(%k: index):
        "tirx.for"(%c0, %c1, %c1) ({
        ^body(%i: index):
          %x = "tirx.load"(%A, %k, %t) : (memref<8x32xf32>, index, index) -> f32
          "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
          "tirx.yield"() : () -> ()
        }) {kind = "serial"} : (index, index, index) -> ()
        "tirx.for"(%c0, %c4, %c1) ({
        ^body(%i: index):
          %y = "tirx.load"(%S, %v) : (memref<32xf32>, index) -> f32
          "tirx.store"(%sum, %y, %c0) : (memref<1xf32>, f32, index) -> ()
          "tirx.yield"() : () -> ()
        }) {kind = "serial"} : (index, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "vthread.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_update_is_repeated
// CHECK:       "tirx.store"
// CHECK:       }) {kind = "unrolled"}
func.func @an_update_is_repeated(%A: memref<32xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %c2, %c1) ({
    ^body(%v: index):
      %x = "tirx.load"(%A, %t) : (memref<32xf32>, index) -> f32
      %twice = arith.addf %x, %x : f32
      "tirx.store"(%A, %twice, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "vthread.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @other_functions_are_left
// CHECK:       tirx.virtual_threads
func.func @other_functions_are_left(%A: memref<32xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %c2, %c1) ({
    ^body(%v: index):
      "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "vthread.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
