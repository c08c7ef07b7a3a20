// RUN: tirx-opt %s --tirx-form-kernels --tirx-roll-kernel-loops | FileCheck %s

// CHECK-LABEL: func.func @only_the_kernels_loop_is_rolled
// CHECK:       {kind = "unrolled"}
// CHECK:       gpu.launch
// CHECK:       {kind = "serial"}
func.func @only_the_kernels_loop_is_rolled() attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%i: index):
    "tirx.yield"() : () -> ()
  }) {kind = "unrolled"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^body(%i: index):
      "tirx.yield"() : () -> ()
    }) {kind = "unrolled"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_authors_own_kernel_is_left
// CHECK:       {kind = "unrolled"}
func.func @an_authors_own_kernel_is_left() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^body(%i: index):
      "tirx.yield"() : () -> ()
    }) {kind = "unrolled"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
