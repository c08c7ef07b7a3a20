// RUN: tirx-translate %s --mlir-to-llvmir --split-input-file --verify-diagnostics | FileCheck %s

func.func @refused() -> i32 {
  return // expected-error {{has 0 operands}}
}

// -----

// CHECK: define {{.*}}__tvm_ffi_accepted
func.func @accepted() {
  return
}
