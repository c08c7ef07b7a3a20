// RUN: tirx-opt %s --tirx-form-kernels --tirx-probe-exits | FileCheck %s

// CHECK-LABEL: func.func @a_thread_that_returns_is_excused
// CHECK:       call @tirx.probe{{.*}}"excuse"
// CHECK-NEXT:  "tirx.thread_return"
func.func @a_thread_that_returns_is_excused(%n: i32) {
  "tirx.launch_thread"(%n) ({
  ^bb0(%tx: i32):
    "tirx.thread_return"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_return_on_the_host_is_not
// CHECK-NOT:   call @
// CHECK:       "tirx.return"
func.func @a_return_on_the_host_is_not() {
  "tirx.function_body"() ({
    "tirx.return"() : () -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}
