// RUN: tirx-opt %s --tirx-cancel-divisions | FileCheck %s

// CHECK-LABEL: func.func @a_fused_index_comes_apart
// CHECK:       ^bb0(%[[I:.+]]: index):
// CHECK:       ^bb0(%[[J:.+]]: index):
// CHECK-NEXT:  "tirx.store"(%arg0, %arg1, %[[I]], %[[J]])
func.func @a_fused_index_comes_apart(%a: memref<?x?xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %n, %c1) ({
    ^bb0(%j: index):
      %start = arith.muli %i, %n : index
      %flat = arith.addi %start, %j : index
      %row = arith.floordivsi %flat, %n : index
      %column = "tirx.floormod"(%flat, %n) : (index, index) -> index
      "tirx.store"(%a, %x, %row, %column) : (memref<?x?xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_term_that_may_reach_the_divisor_stays
// CHECK:       arith.floordivsi
// CHECK:       tirx.floormod
func.func @a_term_that_may_reach_the_divisor_stays(%a: memref<?x?xf32>, %x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %c5, %c1) ({
    ^bb0(%j: index):
      %start = arith.muli %i, %c4 : index
      %flat = arith.addi %start, %j : index
      %row = arith.floordivsi %flat, %c4 : index
      %column = "tirx.floormod"(%flat, %c4) : (index, index) -> index
      "tirx.store"(%a, %x, %row, %column) : (memref<?x?xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @only_a_product_that_cannot_wrap_cancels
// CHECK:       %[[KEPT:.+]] = arith.floordivsi
// CHECK-NEXT:  return %arg0, %[[KEPT]]
func.func @only_a_product_that_cannot_wrap_cancels(%x: i64) -> (i64, i64) attributes {tirx.s_tir} {
  %four = arith.constant 4 : i64
  %exact = arith.muli %x, %four overflow<nsw> : i64
  %cancelled = arith.floordivsi %exact, %four : i64
  %wrapping = arith.muli %x, %four : i64
  %kept = arith.floordivsi %wrapping, %four : i64
  return %cancelled, %kept : i64, i64
}
