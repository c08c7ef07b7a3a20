// RUN: tirx-opt %s --tirx-flatten-indices | FileCheck %s

// CHECK-LABEL: func.func @the_digits_of_one_number
// CHECK:         %[[FLAT:.+]] = "tirx.view"{{.+}} -> memref<35xf32>
// CHECK-NOT:     floor
// CHECK:         "tirx.store"(%[[FLAT]],
func.func @the_digits_of_one_number(%A: memref<5x7xf32>, %At: memref<64xi64>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 7 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %word = "tirx.load"(%At, %i) : (memref<64xi64>, index) -> i64
    %at = arith.index_cast %word : i64 to index
    %row = arith.floordivsi %at, %n : index
    %column = "tirx.floormod"(%at, %n) : (index, index) -> index
    "tirx.store"(%A, %x, %row, %column) : (memref<5x7xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @rows_with_gaps
// CHECK-NOT:     tirx.view
// CHECK:         "tirx.store"{{.+}} : (memref<5x7xf32, strided
func.func @rows_with_gaps(%A: memref<5x7xf32, strided<[8, 1]>>, %At: memref<64xi64>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 7 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %word = "tirx.load"(%At, %i) : (memref<64xi64>, index) -> i64
    %at = arith.index_cast %word : i64 to index
    %row = arith.floordivsi %at, %n : index
    %column = "tirx.floormod"(%at, %n) : (index, index) -> index
    "tirx.store"(%A, %x, %row, %column) : (memref<5x7xf32, strided<[8, 1]>>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @vector_lanes
// CHECK-NOT:     tirx.view
// CHECK:         "tirx.store"{{.+}} : (memref<5x7xf32>,
func.func @vector_lanes(%A: memref<5x7xf32>, %At: memref<64xi64>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 7 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %word = "tirx.load"(%At, %i) : (memref<64xi64>, index) -> i64
    %at = arith.index_cast %word : i64 to index
    %row = arith.floordivsi %at, %n : index
    %column = "tirx.floormod"(%at, %n) : (index, index) -> index
    "tirx.store"(%A, %x, %row, %column) : (memref<5x7xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}
