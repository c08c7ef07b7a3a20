// RUN: tirx-opt %s --tirx-expand-upstream-ops --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_subview_becomes_offset_and_strides
// CHECK:       %[[ROW:.+]] = memref.reinterpret_cast {{.*}} to offset: [16], sizes: [8], strides: [1]
// CHECK-NEXT:  "tirx.store"(%[[ROW]],
func.func @a_subview_becomes_offset_and_strides(%matrix: memref<4x8xf32>, %x: f32, %i: index) {
  %row = memref.subview %matrix[2, 0] [1, 8] [1, 1] : memref<4x8xf32> to memref<8xf32, strided<[1], offset: 16>>
  "tirx.store"(%row, %x, %i) : (memref<8xf32, strided<[1], offset: 16>>, f32, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @linalg_becomes_loops
// CHECK-SAME:  (%[[X:.+]]: f32, %[[A:.+]]: memref<16xf32>)
// CHECK:       scf.for
// CHECK-NEXT:  memref.store %[[X]], %[[A]]
func.func @linalg_becomes_loops(%x: f32, %A: memref<16xf32>) {
  linalg.fill ins(%x : f32) outs(%A : memref<16xf32>)
  return
}

// -----

// CHECK-LABEL: func.func @a_module_without_such_ops_is_not_even_folded
// CHECK:       arith.addi
func.func @a_module_without_such_ops_is_not_even_folded(%n: i32) -> i32 {
  %c0_i32 = arith.constant 0 : i32
  %same = arith.addi %n, %c0_i32 : i32
  return %same : i32
}

// -----

// CHECK-LABEL: func.func @only_a_strided_copy_becomes_loops
// CHECK-SAME:  (%[[A:.+]]: memref<?xf32, strided<[2]>>, %[[B:.+]]: memref<?xf32>, %[[C:.+]]: memref<?xf32>)
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^{{.*}}(%[[I:.+]]: index):
// CHECK-NEXT:  %[[ELEMENT:.+]] = memref.load %[[A]][%[[I]]]
// CHECK-NEXT:  memref.store %[[ELEMENT]], %[[B]][%[[I]]]
// CHECK:       memref.copy %[[B]], %[[C]]
func.func @only_a_strided_copy_becomes_loops(%a: memref<?xf32, strided<[2]>>, %b: memref<?xf32>, %c: memref<?xf32>) {
  memref.copy %a, %b : memref<?xf32, strided<[2]>> to memref<?xf32>
  memref.copy %b, %c : memref<?xf32> to memref<?xf32>
  return
}

// -----

func.func private @an_unranked_copy_is_refused(%a: memref<*xf32>, %b: memref<*xf32>) {
  // expected-error @below {{'memref.copy' needs ranked, strided memrefs in the default space}}
  memref.copy %a, %b : memref<*xf32> to memref<*xf32>
  return
}
