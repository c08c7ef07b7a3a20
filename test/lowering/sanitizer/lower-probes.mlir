// RUN: tirx-opt %s --tirx-probe-operations --tirx-lower-probes | FileCheck %s

// CHECK-LABEL: func.func @a_parallel_loop_becomes_a_serial_region
// CHECK:       %[[SESSION:.+]] = call @tirx_rt_sanitizer_begin
// CHECK:       call @tirx_rt_sanitizer_enter_region
// CHECK:       "tirx.for"
// CHECK:         call @tirx_rt_sanitizer_start_unit
// CHECK:         scf.if
// CHECK:           call @tirx_rt_sanitizer_report
// CHECK:           "tirx.rethrow"
// CHECK:         arith.divui
// CHECK:       kind = "serial"
// CHECK:       call @tirx_rt_sanitizer_leave_region
// CHECK:       "tirx.release"(%[[SESSION]]) {routine = "tirx_rt_sanitizer_end"}
// CHECK-NEXT:  return
func.func @a_parallel_loop_becomes_a_serial_region(%begin: i32, %end: i32, %step: i32) {
  "tirx.for"(%begin, %end, %step) ({
  ^bb0(%i: i32):
    %share = arith.divui %end, %i : i32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_an_exit_leaves_is_no_region
// CHECK-NOT:   enter_region
// CHECK:       return
func.func @a_loop_that_an_exit_leaves_is_no_region(%begin: i32, %end: i32, %step: i32) {
  "tirx.for"(%begin, %end, %step) ({
  ^bb0(%i: i32):
    "tirx.break"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (i32, i32, i32) -> ()
  return
}

// CHECK-NOT: @tirx.probe
