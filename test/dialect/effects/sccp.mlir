// RUN: tirx-opt %s --sccp | FileCheck %s

func.func private @one_or_two(%flag: i1) -> i32 {
  %c1_i32 = arith.constant 1 : i32
  %c2_i32 = arith.constant 2 : i32
  %r = "tirx.function_body"() ({
    scf.if %flag {
      "tirx.return"(%c1_i32) : (i32) -> ()
    }
    "tirx.yield"(%c2_i32) : (i32) -> ()
  }) : () -> i32
  return %r : i32
}

// CHECK-LABEL: func.func @a_function_that_returns_early_is_no_constant
// CHECK:       %[[RESULT:.+]] = call @one_or_two
// CHECK-NEXT:  return %[[RESULT]]
func.func @a_function_that_returns_early_is_no_constant(%flag: i1) -> i32 {
  %r = func.call @one_or_two(%flag) : (i1) -> i32
  return %r : i32
}

func.func private @seven() -> i32 {
  %c7_i32 = arith.constant 7 : i32
  return %c7_i32 : i32
}

// CHECK-LABEL: func.func @a_constant_result_is_folded_inside_a_call_with_an_effect
// CHECK:       %[[SEVEN:.+]] = arith.constant 7
// CHECK:       func.call @seven
// CHECK-NEXT:  "tirx.yield"(%[[SEVEN]])
func.func @a_constant_result_is_folded_inside_a_call_with_an_effect() -> i32 {
  %r = "tirx.call"() ({
    %called = func.call @seven() : () -> i32
    "tirx.yield"(%called) : (i32) -> ()
  }) {effect = "update_state"} : () -> i32
  return %r : i32
}

// CHECK-LABEL: func.func @a_loop_variable_is_no_constant
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32)
// CHECK:       ^{{.*}}(%[[K:.+]]: index):
// CHECK-NEXT:  "tirx.store"(%[[A]], %[[X]], %[[K]])
func.func @a_loop_variable_is_no_constant(%A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%k: index):
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
