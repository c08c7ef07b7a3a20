// RUN: tirx-opt %s --tirx-lower-argument-checks | FileCheck %s

// CHECK-LABEL: func.func @a_narrow_symbol_must_fit
// CHECK-SAME:  (%{{.+}}: memref<?xf32>, %[[WORD:.+]]: i64)
// CHECK:       %[[SIZE:.+]] = arith.trunci %[[WORD]]
// CHECK:       %[[BACK:.+]] = arith.extsi %[[SIZE]]
// CHECK:       %[[FITS:.+]] = arith.cmpi eq, %[[BACK]], %[[WORD]]
// CHECK:       "tirx.assert"(%[[FITS]], %[[WORD]]) {kind = "ValueError"
// CHECK-SAME:  argument #0 (arg0) makes n ", ", which int32 cannot hold, when calling a_narrow_symbol_must_fit(
// CHECK:       return %[[SIZE]]
func.func @a_narrow_symbol_must_fit(%dynamic: memref<?xf32>, %word: i64) -> i32 {
  %size = "tirx.symbol"(%dynamic, %word) {label = "n"} : (memref<?xf32>, i64) -> i32
  return %size : i32
}

// CHECK-LABEL: func.func @an_unsigned_symbol_has_its_own_range
// CHECK:       arith.extui
// CHECK:       which uint32 cannot hold
func.func @an_unsigned_symbol_has_its_own_range(%dynamic: memref<?xf32>, %word: i64) {
  %size = "tirx.symbol"(%dynamic, %word) {label = "n", unsigned} : (memref<?xf32>, i64) -> i32
  return
}

// CHECK-LABEL: func.func @a_wide_symbol_always_fits
// CHECK-SAME:  (%{{.+}}: memref<?xf32>, %[[WORD:.+]]: i64)
// CHECK-NEXT:  return %[[WORD]]
func.func @a_wide_symbol_always_fits(%dynamic: memref<?xf32>, %word: i64) -> i64 {
  %size = "tirx.symbol"(%dynamic, %word) {label = "n"} : (memref<?xf32>, i64) -> i64
  return %size : i64
}

// CHECK-LABEL: func.func @only_dynamic_sizes_are_compared
// CHECK-SAME:  (%{{.+}}: memref<8x?xf32>, %[[I:.+]]: index)
// CHECK-NOT:   shape[0]
// CHECK:       %[[SAME:.+]] = arith.cmpi eq, {{.*}}, %[[I]]
// CHECK:       "tirx.assert"(%[[SAME]], {{.*}} has shape[1] = ", " instead of "
// CHECK-NOT:   tirx.
func.func @only_dynamic_sizes_are_compared(%ragged: memref<8x?xf32>, %i: index) {
  "tirx.expect"(%ragged, %i) : (memref<8x?xf32>, index) -> ()
  return
}

// CHECK-LABEL: func.func @strides_are_checked_before_sizes
// CHECK:       has strides[0] =
// CHECK:       has the element offset
// CHECK:       has shape[0] =
func.func @strides_are_checked_before_sizes(%strided: memref<?xf32, strided<[?], offset: ?>>, %i: index, %j: index) {
  %c0 = arith.constant 0 : index
  "tirx.expect"(%strided, %i, %j, %c0) : (memref<?xf32, strided<[?], offset: ?>>, index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func private @a_private_function_trusts_its_callers
// CHECK-NOT:   tirx.
// CHECK:       return
func.func private @a_private_function_trusts_its_callers(%dynamic: memref<?xf32>, %word: i64, %i: index) {
  %size = "tirx.symbol"(%dynamic, %word) {label = "n"} : (memref<?xf32>, i64) -> i32
  "tirx.expect"(%dynamic, %i) : (memref<?xf32>, index) -> ()
  return
}
