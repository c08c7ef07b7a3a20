// RUN: tirx-opt %s --tirx-stage-functions | FileCheck %s

// CHECK-LABEL: func.func @terms_are_computed_a_strip_ahead
// CHECK:       %[[STRIP:.+]] = "tirx.alloc"() {{.*}}memref<64xf32>
// CHECK:       %[[AHEAD:.+]] = math.exp
// CHECK:       "tirx.store"(%[[STRIP]], %[[AHEAD]],
// CHECK:       "tirx.for"
// CHECK:       %[[TERM:.+]] = "tirx.load"(%[[STRIP]],
// CHECK-NEXT:  arith.addf %{{.+}}, %[[TERM]]
func.func @terms_are_computed_a_strip_ahead(%X: memref<?xf32>, %n: i32) {
  %total = "tirx.alloc"() : () -> memref<1xf32>
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c1_i32 = arith.constant 1 : i32
  "tirx.for"(%c0_i32, %n, %c1_i32) ({
  ^bb0(%j: i32):
    %at = arith.index_cast %j : i32 to index
    %x = "tirx.load"(%X, %at) : (memref<?xf32>, index) -> f32
    %old = "tirx.load"(%total, %c0) : (memref<1xf32>, index) -> f32
    %term = math.exp %x : f32
    %new = arith.addf %old, %term : f32
    "tirx.store"(%total, %new, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_function_of_the_sum_stays
// CHECK-NOT:   memref<64xf32>
// CHECK:       return
func.func @a_function_of_the_sum_stays(%X: memref<?xf32>, %n: i32) {
  %total = "tirx.alloc"() : () -> memref<1xf32>
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c1_i32 = arith.constant 1 : i32
  "tirx.for"(%c0_i32, %n, %c1_i32) ({
  ^bb0(%j: i32):
    %at = arith.index_cast %j : i32 to index
    %x = "tirx.load"(%X, %at) : (memref<?xf32>, index) -> f32
    %old = "tirx.load"(%total, %c0) : (memref<1xf32>, index) -> f32
    %term = math.exp %old : f32
    %new = arith.addf %old, %term : f32
    "tirx.store"(%total, %new, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}
