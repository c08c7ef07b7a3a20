// RUN: tirx-opt %s --tirx-lower-arithmetic --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @a_power_of_two_is_a_shift_or_a_mask
// CHECK-SAME:  (%[[N:.+]]: i32)
// CHECK-DAG:   %[[THREE:.+]] = arith.constant 3
// CHECK-DAG:   %[[SEVEN:.+]] = arith.constant 7
// CHECK:       arith.shrsi %[[N]], %[[THREE]]
// CHECK-NEXT:  arith.andi %[[N]], %[[SEVEN]]
func.func @a_power_of_two_is_a_shift_or_a_mask(%n: i32) -> (i32, i32) {
  %c8_i32 = arith.constant 8 : i32
  %quotient = arith.floordivsi %n, %c8_i32 : i32
  %rest = "tirx.floormod"(%n, %c8_i32) : (i32, i32) -> i32
  return %quotient, %rest : i32, i32
}

// CHECK-LABEL: func.func @a_positive_divisor_needs_no_correction
// CHECK:       arith.divui
// CHECK-NOT:   arith.select
// CHECK:       return
func.func @a_positive_divisor_needs_no_correction(%n: i32) -> i32 {
  %c6_i32 = arith.constant 6 : i32
  %rest = "tirx.floormod"(%n, %c6_i32) : (i32, i32) -> i32
  return %rest : i32
}

// CHECK-LABEL: func.func @a_negative_power_of_two_is_no_mask
// CHECK-SAME:  (%[[N:.+]]: i32)
// CHECK:       arith.remsi %[[N]]
// CHECK:       arith.select
func.func @a_negative_power_of_two_is_no_mask(%n: i32) -> i32 {
  %c-8_i32 = arith.constant -8 : i32
  %rest = "tirx.floormod"(%n, %c-8_i32) : (i32, i32) -> i32
  return %rest : i32
}

// CHECK-LABEL: func.func @an_unknown_divisor_is_corrected
// CHECK-SAME:  (%[[N:.+]]: i32, %[[M:.+]]: i32)
// CHECK:       %[[TRUNCATED:.+]] = arith.divsi %[[N]], %[[M]]
// CHECK:       %[[LOWER:.+]] = arith.subi %[[TRUNCATED]]
// CHECK:       arith.select {{.*}}, %[[LOWER]], %[[TRUNCATED]]
func.func @an_unknown_divisor_is_corrected(%n: i32, %m: i32) -> i32 {
  %quotient = arith.floordivsi %n, %m : i32
  return %quotient : i32
}

// CHECK-LABEL: func.func @rounding_up_does_not_overflow
// CHECK-DAG:   %[[HALF:.+]] = arith.constant -2147483648
// CHECK-DAG:   %[[ZERO:.+]] = arith.constant 0
// CHECK:       return %[[HALF]], %[[ZERO]]
func.func @rounding_up_does_not_overflow() -> (i32, i32) {
  %c-1_i32 = arith.constant -1 : i32
  %c2_i32 = arith.constant 2 : i32
  %c0_i32 = arith.constant 0 : i32
  %quotient = arith.ceildivui %c-1_i32, %c2_i32 : i32
  %none = arith.ceildivui %c0_i32, %c2_i32 : i32
  return %quotient, %none : i32, i32
}

// CHECK-LABEL: func.func @a_constant_stride_is_folded_into_the_steps
// CHECK-SAME:  (%[[N:.+]]: i32)
// CHECK:       %[[STEPS:.+]] = arith.constant dense<[0, -3, -6, -9]>
// CHECK-NEXT:  %[[BASE:.+]] = vector.broadcast %[[N]]
// CHECK-NEXT:  arith.addi %[[BASE]], %[[STEPS]]
func.func @a_constant_stride_is_folded_into_the_steps(%n: i32) -> vector<4xi32> {
  %c-3_i32 = arith.constant -3 : i32
  %ramp = "tirx.ramp"(%n, %c-3_i32) : (i32, i32) -> vector<4xi32>
  return %ramp : vector<4xi32>
}

// CHECK-LABEL: func.func @an_unknown_stride_is_multiplied
// CHECK-SAME:  (%{{.+}}: i32, %[[M:.+]]: i32)
// CHECK:       %[[STEPS:.+]] = arith.constant dense<[0, 1, 2, 3]>
// CHECK:       %[[STRIDE:.+]] = vector.broadcast %[[M]]
// CHECK:       arith.muli %[[STRIDE]], %[[STEPS]]
func.func @an_unknown_stride_is_multiplied(%n: i32, %m: i32) -> vector<4xi32> {
  %ramp = "tirx.ramp"(%n, %m) : (i32, i32) -> vector<4xi32>
  return %ramp : vector<4xi32>
}
