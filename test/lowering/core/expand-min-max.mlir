// RUN: tirx-opt %s --tirx-expand-min-max | FileCheck %s

// CHECK-LABEL: func.func @a_nan_wins_on_either_side
// CHECK-SAME:  (%[[X:.+]]: f32, %[[Y:.+]]: f32)
// CHECK-NEXT:  %[[BELOW:.+]] = arith.cmpf olt, %[[Y]], %[[X]]
// CHECK-NEXT:  %[[CHOSEN:.+]] = arith.select %[[BELOW]], %[[Y]], %[[X]]
// CHECK-NEXT:  %[[NAN:.+]] = arith.cmpf uno, %[[Y]], %[[Y]]
// CHECK:       arith.select %[[NAN]], {{.*}}, %[[CHOSEN]]
func.func @a_nan_wins_on_either_side(%x: f32, %y: f32) -> f32 {
  %least = arith.minimumf %x, %y : f32
  return %least : f32
}

// CHECK-LABEL: func.func @a_constant_needs_no_nan_test
// CHECK-SAME:  (%[[X:.+]]: f32)
// CHECK:       %[[ZERO:.+]] = arith.constant
// CHECK-NEXT:  %[[ABOVE:.+]] = arith.cmpf ogt, %[[ZERO]], %[[X]]
// CHECK-NEXT:  %[[CHOSEN:.+]] = arith.select %[[ABOVE]], %[[ZERO]], %[[X]]
// CHECK-NEXT:  return %[[CHOSEN]]
func.func @a_constant_needs_no_nan_test(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %greatest = arith.maximumf %x, %zero : f32
  return %greatest : f32
}

// CHECK-LABEL: func.func @the_forms_that_drop_nan_stay
// CHECK-NEXT:  arith.minnumf
func.func @the_forms_that_drop_nan_stay(%x: f32, %y: f32) -> f32 {
  %least = arith.minnumf %x, %y : f32
  return %least : f32
}
