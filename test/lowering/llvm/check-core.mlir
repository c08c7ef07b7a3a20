// RUN: tirx-opt %s --tirx-check-core --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @upstream_ops_pass
// CHECK:       memref.store
func.func @upstream_ops_pass(%x: f32, %A: memref<16xf32>, %i: index) {
  memref.store %x, %A[%i] : memref<16xf32>
  return
}

// -----

func.func @a_tirx_op_is_refused(%A: memref<16xf32>, %x: f32, %i: index) {
  // expected-error @below {{'tirx.store' has no lowering to upstream dialects}}
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  return
}

// -----

module {
  // expected-error @below {{'builtin.module' has no lowering to upstream dialects}}
  module @nested {}
}
