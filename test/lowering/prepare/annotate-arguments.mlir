// RUN: tirx-opt %s --tirx-annotate-arguments | FileCheck %s

func.func private @extern(!llvm.ptr)

// CHECK-LABEL: func.func @only_a_stored_argument_is_written
// CHECK-SAME:  (%{{[^:]+}}: memref<16xf32>, %{{[^:]+}}: memref<16xf32> {tirx.written})
func.func @only_a_stored_argument_is_written(%A: memref<16xf32>, %B: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %r = "tirx.load"(%A, %c0) : (memref<16xf32>, index) -> f32
  "tirx.store"(%B, %r, %c0) : (memref<16xf32>, f32, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_store_through_a_view_counts
// CHECK-SAME:  memref<16xf32> {tirx.written}
func.func @a_store_through_a_view_counts(%A: memref<16xf32>, %n: i32) {
  %c0 = arith.constant 0 : index
  %data = "tirx.data_pointer"(%A) : (memref<16xf32>) -> !llvm.ptr
  %view = "tirx.view"(%data) : (!llvm.ptr) -> memref<16xi32>
  "tirx.store"(%view, %n, %c0) : (memref<16xi32>, i32, index) -> ()
  return
}

// CHECK-LABEL: func.func private @copy
// CHECK-NOT:   tirx.written
func.func private @copy(%A: memref<16xf32>, %B: memref<16xf32>) {
  memref.copy %A, %B : memref<16xf32> to memref<16xf32>
  return
}

// CHECK-LABEL: func.func @a_store_in_a_callee_counts
// CHECK-SAME:  (%{{[^:]+}}: memref<16xf32>, %{{[^:]+}}: memref<16xf32> {tirx.written})
func.func @a_store_in_a_callee_counts(%A: memref<16xf32>, %B: memref<16xf32>) {
  func.call @copy(%A, %B) : (memref<16xf32>, memref<16xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @an_address_escapes_unless_the_callee_only_reads
// CHECK-SAME:  (%{{[^:]+}}: memref<16xf32>, %{{[^:]+}}: memref<16xf32> {tirx.escapes})
func.func @an_address_escapes_unless_the_callee_only_reads(%A: memref<16xf32>, %B: memref<16xf32>) {
  %read = "tirx.data_pointer"(%A) : (memref<16xf32>) -> !llvm.ptr
  %given = "tirx.data_pointer"(%B) : (memref<16xf32>) -> !llvm.ptr
  "tirx.call"() ({
    func.call @extern(%read) : (!llvm.ptr) -> ()
    "tirx.yield"() : () -> ()
  }) {effect = "read_state"} : () -> ()
  func.call @extern(%given) : (!llvm.ptr) -> ()
  return
}
