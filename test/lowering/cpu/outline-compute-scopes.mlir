// RUN: tirx-opt %s --tirx-outline-compute-scopes | FileCheck %s

// CHECK-LABEL: func.func @a_scope_that_is_left_early_stays_in_place
// CHECK:       ^{{.*}}:
// CHECK-NEXT:  "tirx.break"
// CHECK-NEXT:  "tirx.yield"
func.func @a_scope_that_is_left_early_stays_in_place(%i: index, %j: index) {
  "tirx.for"(%i, %j, %i) ({
  ^body(%k: index):
    "tirx.compute_scope"() ({
      "tirx.break"() : () -> ()
      "tirx.yield"() : () -> ()
    }) {label = "left"} : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @each_scope_gets_a_function_of_its_own
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32)
// CHECK:       call @helper(%[[A]], %[[X]])
// CHECK-NEXT:  call @helper_{{[0-9]+}}(%[[A]], %[[X]])
// CHECK-LABEL: func.func private @helper(
// CHECK-SAME:  attributes {no_inline}
// CHECK-NEXT:  arith.constant 3
// CHECK-NEXT:  "tirx.store"
func.func @each_scope_gets_a_function_of_its_own(%A: memref<16xf32>, %x: f32) {
  %c3 = arith.constant 3 : index
  "tirx.compute_scope"() ({
    "tirx.store"(%A, %x, %c3) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {label = "helper"} : () -> ()
  "tirx.compute_scope"() ({
    "tirx.store"(%A, %x, %c3) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {label = "helper"} : () -> ()
  return
}
