// RUN: tirx-opt %s --tirx-sanitize | FileCheck %s
// RUN: tirx-opt %s --tirx-sanitize --mlir-print-debuginfo -o %t.mlir
// RUN: not tirx-run %t.mlir 2>&1 | FileCheck %s --check-prefix=REPORT
// RUN: not tirx-run %s --sanitize 2>&1 | FileCheck %s --check-prefix=REPORT
// RUN: tirx-run %s --sanitize --function=alone 2>&1 | FileCheck %s --check-prefix=CLEAN

// CHECK-LABEL: func.func @main
// CHECK-NOT:   gpu.launch
// CHECK:       call @tirx_rt_sanitizer_write
func.func @main(%Y: memref<1xi32> {tirx.name = "Y"}) {
  %n = arith.constant 2 : i32
  %first = arith.constant 0 : index
  "tirx.launch_thread"(%n) ({
  ^bb0(%tx: i32):
    // REPORT: sanitize.mlir:17:5: error: race: write to Y[0], in thread (1, 0, 0) of block (0, 0, 0)
    // REPORT: sanitize.mlir:17:5: note: {{.*}} in thread (0, 0, 0) of block (0, 0, 0)
    "tirx.store"(%Y, %tx, %first) : (memref<1xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}

// CLEAN: tirx-run: the sanitizer found no fault
// CHECK-LABEL: func.func @alone
// CHECK-NOT:   call @tirx_rt_sanitizer_write
// CHECK:       return
func.func @alone(%Y: memref<1xi32>, %x: i32) {
  %first = arith.constant 0 : index
  "tirx.store"(%Y, %x, %first) : (memref<1xi32>, i32, index) -> ()
  return
}
