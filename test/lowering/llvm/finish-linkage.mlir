// RUN: tirx-opt %s --tirx-prepare-linkage --convert-to-llvm --tirx-finish-linkage | FileCheck %s

// A memref becomes several arguments, of which the second is the data pointer.
// CHECK-LABEL: llvm.func @apart(
// CHECK-SAME:    %{{[^:]+}}: i32, %{{[^:]+}}: !llvm.ptr, %{{[^:]+}}: !llvm.ptr {llvm.noalias}, %{{[^:]+}}: i64
// CHECK-NOT:     tirx.
func.func @apart(%n: i32, %A: memref<16xf32>) attributes {tirx.noalias} {
  return
}

// CHECK-LABEL: llvm.func @overlapping(
// CHECK-NOT:     {{noalias|no_inline}}
func.func @overlapping(%A: memref<16xf32>) {
  return
}

// CHECK-LABEL: llvm.func @kept_apart(
// CHECK-SAME:    no_inline
func.func @kept_apart() attributes {no_inline} {
  return
}
