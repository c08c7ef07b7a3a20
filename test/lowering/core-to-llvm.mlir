// RUN: tirx-opt %s --tirx-core-to-llvm --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: llvm.func internal @tirx.fn.upstream_ops_get_an_entry_point
// CHECK:         llvm.store
// CHECK:       llvm.func @__tvm_ffi_upstream_ops_get_an_entry_point(
func.func @upstream_ops_get_an_entry_point(%A: memref<16xf32>, %x: f32, %i: index) {
  memref.store %x, %A[%i] : memref<16xf32>
  return
}

// -----

func.func @the_input_must_be_core(%n: i32) -> i32 {
  // expected-error @below {{'tirx.floormod' has no lowering to upstream dialects}}
  %rest = "tirx.floormod"(%n, %n) : (i32, i32) -> i32
  return %rest : i32
}
