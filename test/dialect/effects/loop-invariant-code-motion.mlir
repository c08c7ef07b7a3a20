// RUN: tirx-opt %s --loop-invariant-code-motion | FileCheck %s

func.func private @f(f32) -> f32

// CHECK-LABEL: func.func @what_cannot_trap_leaves_the_loop
// CHECK:       "tirx.view"
// CHECK-NEXT:  "tirx.math"
// CHECK-NEXT:  scf.for
// CHECK-NEXT:  "tirx.store"
func.func @what_cannot_trap_leaves_the_loop(%i: index, %j: index, %p: !llvm.ptr, %x: f32) {
  %c1 = arith.constant 1 : index
  scf.for %k = %i to %j step %c1 {
    %view = "tirx.view"(%p) : (!llvm.ptr) -> memref<16xf32>
    %power = "tirx.math"(%x) {function = "exp10"} : (f32) -> f32
    "tirx.store"(%view, %power, %k) : (memref<16xf32>, f32, index) -> ()
  }
  return
}

// The loop may not run at all.
// CHECK-LABEL: func.func @what_can_trap_stays_in_the_loop
// CHECK:       scf.for
// CHECK-NEXT:  "tirx.load"
// CHECK-NEXT:  "tirx.floormod"
// CHECK-NEXT:  "tirx.alloc"
// CHECK-NEXT:  "tirx.call"
func.func @what_can_trap_stays_in_the_loop(%i: index, %j: index, %A: memref<16xf32>, %n: i32, %m: i32, %x: f32) {
  %c1 = arith.constant 1 : index
  scf.for %k = %i to %j step %c1 {
    %loaded = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
    %rest = "tirx.floormod"(%n, %m) : (i32, i32) -> i32
    %local = "tirx.alloc"() : () -> memref<4xf32>
    %computed = "tirx.call"() ({
      %called = func.call @f(%x) : (f32) -> f32
      "tirx.yield"(%called) : (f32) -> ()
    }) {effect = "pure"} : () -> f32
  }
  return
}
