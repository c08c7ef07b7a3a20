// RUN: tirx-opt %s --tirx-name-callees-first | FileCheck %s
// RUN: tirx-opt %s --tirx-name-callees-first | tirx-opt --tirx-lower-layouts | FileCheck %s --check-prefix=BACK
// RUN: tirx-opt %s --tirx-name-callees-first --tirx-lower-layouts | FileCheck %s --check-prefix=BACK

func.func private @step(i32) -> i32

// CHECK-LABEL: func.func @only_calls_inside_tirx_ops_change
// CHECK:       %[[STEP:.+]] = constant @step
// CHECK:       call @step
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^bb0(%[[I:.+]]: i32):
// CHECK-NEXT:  %[[ONCE:.+]] = func.call_indirect %[[STEP]](%[[I]])
// CHECK-NEXT:  func.call_indirect %[[STEP]](%[[ONCE]])

// BACK-LABEL:  func.func @only_calls_inside_tirx_ops_change
// BACK-NOT:    constant @step
// BACK:        "tirx.for"
// BACK:        func.call @step
// BACK-NEXT:   func.call @step
func.func @only_calls_inside_tirx_ops_change(%n: i32) {
  %end = func.call @step(%n) : (i32) -> i32
  "tirx.for"(%n, %end, %n) ({
  ^body(%i: i32):
    %once = func.call @step(%i) : (i32) -> i32
    %twice = func.call @step(%once) : (i32) -> i32
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}
