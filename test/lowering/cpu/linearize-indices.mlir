// RUN: tirx-opt %s --tirx-linearize-indices --tirx-vectorize --tirx-lower-accesses | FileCheck %s

// CHECK-LABEL: func.func @an_aligned_remainder_is_contiguous
// CHECK:         vector.store
func.func @an_aligned_remainder_is_contiguous(%a: memref<?xf32>, %x: f32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %factor = arith.constant 8 : i32
  %c64 = arith.constant 64 : i32
  "tirx.for"(%c0, %c8, %c1) ({
  ^bb0(%v: i32):
    %base = arith.muli %b, %factor overflow<nsw> : i32
    %fused = arith.addi %base, %v overflow<nsw> : i32
    %column = "tirx.floormod"(%fused, %c64) : (i32, i32) -> i32
    %index = arith.index_cast %column : i32 to index
    "tirx.store"(%a, %x, %index) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_remainder_that_may_restart_is_tested_first
// CHECK-NOT:     vector.store
// CHECK:         scf.if
func.func @a_remainder_that_may_restart_is_tested_first(%a: memref<?xf32>, %x: f32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %factor = arith.constant 4 : i32
  %c64 = arith.constant 64 : i32
  "tirx.for"(%c0, %c8, %c1) ({
  ^bb0(%v: i32):
    %base = arith.muli %b, %factor overflow<nsw> : i32
    %fused = arith.addi %base, %v overflow<nsw> : i32
    %column = "tirx.floormod"(%fused, %c64) : (i32, i32) -> i32
    %index = arith.index_cast %column : i32 to index
    "tirx.store"(%a, %x, %index) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_small_unsigned_sum_is_contiguous
// CHECK:         vector.store
func.func @a_small_unsigned_sum_is_contiguous(%a: memref<?xf32>, %x: f32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  "tirx.for"(%c0, %c8, %c1) ({
  ^bb0(%v: i32):
    %sum = arith.addi %v, %c8 : i32
    %index = arith.index_castui %sum : i32 to index
    "tirx.store"(%a, %x, %index) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", unsigned} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @an_unsigned_sum_that_may_wrap_is_tested_first
// CHECK-NOT:     vector.store
// CHECK:         scf.if
func.func @an_unsigned_sum_that_may_wrap_is_tested_first(%a: memref<?xf32>, %x: f32, %b: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  "tirx.for"(%c0, %c8, %c1) ({
  ^bb0(%v: i32):
    %sum = arith.addi %v, %b : i32
    %index = arith.index_castui %sum : i32 to index
    "tirx.store"(%a, %x, %index) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", unsigned} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_parallel_loop_divides_without_signs_where_it_can
// CHECK:         arith.divui
// CHECK:         arith.floordivsi
func.func @a_parallel_loop_divides_without_signs_where_it_can(%n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c7 = arith.constant 7 : i32
  "tirx.for"(%c0, %n, %c1) ({
  ^bb0(%i: i32):
    %row = arith.floordivsi %i, %c7 : i32
    %before = arith.subi %i, %c1 overflow<nsw> : i32
    %row_before = arith.floordivsi %before, %c7 : i32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (i32, i32, i32) -> ()
  return
}
