// RUN: tirx-opt %s --tirx-unroll=max-ops=8 | FileCheck %s

// CHECK-LABEL: func.func @each_iteration_gets_a_copy
// CHECK-SAME:  (%[[X:.+]]: f32, %[[A:.+]]: memref<16xf32>)
// CHECK:       arith.constant 3
// CHECK-NEXT:  %[[FIRST:.+]] = arith.constant 1
// CHECK-NEXT:  memref.store %[[X]], %[[A]][%[[FIRST]]]
// CHECK-NEXT:  %[[SECOND:.+]] = arith.constant 4
// CHECK-NEXT:  memref.store %[[X]], %[[A]][%[[SECOND]]]
// CHECK-NEXT:  return
func.func @each_iteration_gets_a_copy(%x: f32, %A: memref<16xf32>) {
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c3 = arith.constant 3 : index
  scf.for %k = %c1 to %c6 step %c3 {
    memref.store %x, %A[%k] : memref<16xf32>
  } {tirx.unroll}
  return
}

// CHECK-LABEL: func.func @an_unmarked_loop_stays
// CHECK:       scf.for
func.func @an_unmarked_loop_stays(%x: f32, %A: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %c2 step %c1 {
    memref.store %x, %A[%k] : memref<16xf32>
  }
  return
}

// CHECK-LABEL: func.func @a_dynamic_count_stays
// CHECK:       scf.for
func.func @a_dynamic_count_stays(%i: index, %x: f32, %A: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %i step %c1 {
    memref.store %x, %A[%k] : memref<16xf32>
  } {tirx.unroll}
  return
}

// CHECK-LABEL: func.func @too_many_copies_stay_a_loop
// CHECK:       scf.for
func.func @too_many_copies_stay_a_loop(%x: f32, %A: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %c16 step %c1 {
    memref.store %x, %A[%k] : memref<16xf32>
  } {tirx.unroll}
  return
}
