// RUN: tirx-opt %s --tirx-form-kernels --tirx-count-kernel-loops | FileCheck %s

// CHECK-LABEL: func.func @only_a_step_that_may_wrap_is_counted
// CHECK-SAME:  (%[[BEGIN:[^:]+]]: i32, %[[END:[^:]+]]: i32, %[[STEP:[^:]+]]: i32
// CHECK:       arith.divui %{{.+}} : i32
// CHECK:       ^bb0(%[[COUNT:[^:]+]]: i32)
// CHECK-NEXT:  %[[MOVED:.+]] = arith.muli %[[COUNT]], %[[STEP]]
// CHECK-NEXT:  arith.addi %[[BEGIN]], %[[MOVED]]
// CHECK:       {kind = "serial", unsigned}
// CHECK-NEXT:  "tirx.for"(%[[BEGIN]], %[[END]],
func.func @only_a_step_that_may_wrap_is_counted(%begin: i32, %end: i32, %step: i32) {
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.for"(%begin, %end, %step) ({
    ^loop(%i: i32):
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (i32, i32, i32) -> ()
    "tirx.for"(%begin, %end, %one) ({
    ^loop(%i: i32):
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (i32, i32, i32) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
