// RUN: tirx-opt %s --tirx-fold-views | FileCheck %s

// CHECK-LABEL: func.func @a_row_is_indexed_in_its_tensor(
// CHECK-SAME:  %[[A:[^ ]+]]: memref<8x64xf32>, %[[ROW:[^ ]+]]: index)
// CHECK-NOT:   "tirx.view"
// CHECK:       "tirx.load"(%[[A]], %[[ROW]], %{{.+}})
func.func @a_row_is_indexed_in_its_tensor(%A: memref<8x64xf32>, %row: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c63 = arith.constant 63 : index
  %start = "tirx.address_of"(%A, %row, %c0) : (memref<8x64xf32>, index, index) -> !llvm.ptr
  %view = "tirx.view"(%start) : (!llvm.ptr) -> memref<64xf32>
  %element = "tirx.load"(%view, %c63) : (memref<64xf32>, index) -> f32
  return %element : f32
}

// CHECK-LABEL: func.func @a_view_that_starts_within_a_row_stays(
// CHECK:       "tirx.view"
func.func @a_view_that_starts_within_a_row_stays(%A: memref<8x64xf32>, %row: index) -> f32 {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %start = "tirx.address_of"(%A, %row, %c1) : (memref<8x64xf32>, index, index) -> !llvm.ptr
  %view = "tirx.view"(%start) : (!llvm.ptr) -> memref<64xf32>
  %element = "tirx.load"(%view, %c63) : (memref<64xf32>, index) -> f32
  return %element : f32
}

// CHECK-LABEL: func.func @a_view_of_two_rows_stays(
// CHECK:       "tirx.view"
func.func @a_view_of_two_rows_stays(%A: memref<8x64xf32>, %row: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c63 = arith.constant 63 : index
  %start = "tirx.address_of"(%A, %row, %c0) : (memref<8x64xf32>, index, index) -> !llvm.ptr
  %view = "tirx.view"(%start) : (!llvm.ptr) -> memref<128xf32>
  %element = "tirx.load"(%view, %c63) : (memref<128xf32>, index) -> f32
  return %element : f32
}

// CHECK-LABEL: func.func @a_view_of_another_type_stays(
// CHECK:       "tirx.view"
func.func @a_view_of_another_type_stays(%A: memref<8x64xf32>, %row: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c63 = arith.constant 63 : index
  %start = "tirx.address_of"(%A, %row, %c0) : (memref<8x64xf32>, index, index) -> !llvm.ptr
  %view = "tirx.view"(%start) : (!llvm.ptr) -> memref<64xi32>
  %element = "tirx.load"(%view, %c63) : (memref<64xi32>, index) -> i32
  return %element : i32
}

// CHECK-LABEL: func.func @an_access_that_may_run_into_the_next_row_stays(
// CHECK:       "tirx.view"
func.func @an_access_that_may_run_into_the_next_row_stays(%A: memref<8x64xf32>, %row: index) -> f32 {
  %c0 = arith.constant 0 : index
  %start = "tirx.address_of"(%A, %row, %c0) : (memref<8x64xf32>, index, index) -> !llvm.ptr
  %view = "tirx.view"(%start) : (!llvm.ptr) -> memref<64xf32>
  %element = "tirx.load"(%view, %row) : (memref<64xf32>, index) -> f32
  return %element : f32
}
