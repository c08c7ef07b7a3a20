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

// CHECK-LABEL: func.func @the_maximum_of_a_long_row_is_taken_on_integers
// CHECK:       %[[CELL:.+]] = "tirx.alloc"() {{.*}}memref<1xi32>
// CHECK:       "tirx.for"
// CHECK:       %[[BEST:.+]] = arith.maxsi
// CHECK-NEXT:  "tirx.store"(%[[CELL]], %[[BEST]],
// CHECK:       %[[PEAK:.+]] = arith.bitcast {{.*}} : i32 to f32
// CHECK:       "tirx.store"({{.*}}, %[[PEAK]],
func.func @the_maximum_of_a_long_row_is_taken_on_integers(%X: memref<?xf32>, %n: i32) {
  %peak = "tirx.alloc"() : () -> memref<1xf32>
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c1_i32 = arith.constant 1 : i32
  "tirx.for"(%c0_i32, %n, %c1_i32) ({
  ^bb0(%j: i32):
    %at = arith.index_cast %j : i32 to index
    %x = "tirx.load"(%X, %at) : (memref<?xf32>, index) -> f32
    %old = "tirx.load"(%peak, %c0) : (memref<1xf32>, index) -> f32
    %new = arith.maximumf %old, %x : f32
    "tirx.store"(%peak, %new, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}
