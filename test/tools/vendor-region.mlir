// DEFINE: %{vendor} = %S/../../examples/vendor_region
// RUN: tirx-opt --load-plugin %{vendor}.py %{vendor}.mlir --tirx-apply-patterns | FileCheck %s
// CHECK-NOT:  acme
// CHECK:      "tirx.for"
// CHECK-NEXT: ^bb0(%[[AT:.+]]: index):
// CHECK-NEXT:   %[[VALUE:.+]] = "tirx.load"(%{{.+}}, %[[AT]])
// CHECK-NEXT:   arith.mulf %[[VALUE]], %[[VALUE]]

// RUN: tirx-run --load-plugin %{vendor}.py %{vendor}.mlir | FileCheck %s --check-prefix=RUNS
// RUNS: best

// RUN: not tirx-translate --load-plugin %{vendor}.py %{vendor}.mlir --mlir-to-llvmir --disable-pass=tirx-apply-patterns 2>&1 | FileCheck %s --check-prefix=LEFT
// LEFT: vendor_region.mlir:4:3: error: 'acme.stream' has no lowering

// RUN: tirx-opt --load-plugin %{vendor}.py %s --split-input-file --verify-diagnostics

func.func @the_hook_refuses(%x: memref<2x2xf32>) {
  // expected-error @below {{'acme.stream' op expects a tensor of one dimension}}
  "acme.stream"(%x) ({
    "tirx.yield"() : () -> ()
  }) : (memref<2x2xf32>) -> ()
  return
}

// -----

func.func @the_body_must_agree_with_the_hook(%x: memref<2xf32>) {
  // expected-error @below {{expects body parameters of types (index, f32), got (index)}}
  "acme.stream"(%x) ({
  ^bb0(%position: index):
    "tirx.yield"() : () -> ()
  }) : (memref<2xf32>) -> ()
  return
}
