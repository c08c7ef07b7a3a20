// RUN: tirx-opt %s --tirx-explain --tirx-choose-lanes -o %t 2>&1 | FileCheck %s
// RUN: tirx-opt %s --tirx-choose-lanes --verify-diagnostics

// CHECK:      explain.mlir:{{[0-9]+}}:3: remark: loop 'i' runs in vectors of {{[0-9]+}} lanes
// CHECK-NEXT: "tirx.for"
// CHECK-NOT:  remark

func.func @a_loop_is_named_with_what_was_done(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
