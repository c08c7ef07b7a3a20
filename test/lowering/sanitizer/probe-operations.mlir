// RUN: tirx-opt %s --tirx-probe-operations | FileCheck %s
// RUN: not tirx-opt %s --tirx-probe-operations --tirx-probe-operations 2>&1 | FileCheck %s --check-prefix=TWICE

// TWICE: error: the module has already been sanitized

// CHECK-LABEL: func.func @an_unknown_index_is_probed
// CHECK:       %[[OUTSIDE:.+]] = arith.cmpi uge, %arg1,
// CHECK:       call @tirx.probe{{.*}}, %[[OUTSIDE]], {{.*}}out of bounds: read of A[\01], whose shape is [8]
// CHECK-NEXT:  "tirx.load"
func.func @an_unknown_index_is_probed(%A: memref<8xf32> {tirx.name = "A"}, %i: index) -> f32 {
  %x = "tirx.load"(%A, %i) : (memref<8xf32>, index) -> f32
  return %x : f32
}

// CHECK-LABEL: func.func @what_ranges_prove_is_not
// CHECK-NOT:   call
// CHECK:       return
func.func @what_ranges_prove_is_not(%A: memref<8xi32>, %i: index) -> i32 {
  %c7 = arith.constant 7 : index
  %three = arith.constant 3 : i32
  %masked = arith.andi %i, %c7 : index
  %x = memref.load %A[%masked] : memref<8xi32>
  %third = arith.divsi %x, %three : i32
  return %third : i32
}

// CHECK-LABEL: func.func @a_zero_divisor_is_reported_and_replaced
// CHECK:       %[[ZERO:.+]] = arith.cmpi eq, %arg1,
// CHECK:       call @tirx.probe{{.*}}%[[ZERO]]{{.*}}division by zero
// CHECK:       %[[SAFE:.+]] = arith.select %[[ZERO]],
// CHECK:       arith.remui %arg0, %[[SAFE]]
func.func @a_zero_divisor_is_reported_and_replaced(%a: i32, %b: i32) -> i32 {
  %rest = arith.remui %a, %b : i32
  return %rest : i32
}

// CHECK-LABEL: func.func @an_assumption_is_checked_instead_of_trusted
// CHECK:       call @tirx.probe{{.*}}assume
// CHECK-NOT:   llvm.intr.assume
func.func @an_assumption_is_checked_instead_of_trusted(%fact: i1) {
  llvm.intr.assume %fact : i1
  return
}
