// DEFINE: %{opt} = tirx-opt --load-plugin %S/Inputs/plugin.py --test-complain
// RUN: %{opt} %s --verify-diagnostics
// RUN: %{opt} %s -o %t 2>&1 | FileCheck %s --strict-whitespace
// RUN: %{opt} %s -o %t --mlir-diagnostic-verbosity-level=warnings 2>&1 | FileCheck %s --check-prefix=QUIET
// QUIET:     warning: an addition
// QUIET-NOT: remark:

// RUN: not %{opt} %S/Inputs/twice.mlir --verify-diagnostics 2>&1 | FileCheck %s --check-prefix=STRAY
// RUN: %{opt} %S/Inputs/twice.mlir --verify-diagnostics=only-expected
// STRAY: twice.mlir:2:12: error: unexpected warning: an addition

func.func @f(%x: i32) -> i32 {
  // CHECK:      opt-warnings.mlir:[[# @LINE + 4]]:10: warning: an addition
  // CHECK-NEXT: {{^}}  %sum = arith.addi
  // CHECK-NEXT: {{^}}         ^
  // expected-warning @+1 {{an addition}}
  %sum = arith.addi %x, %x : i32
  // CHECK: remark: a return
  return %sum : i32 // expected-remark {{a return}}
}
