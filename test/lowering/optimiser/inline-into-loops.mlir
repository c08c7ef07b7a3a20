// RUN: tirx-opt %s --split-input-file --tirx-inline-into-loops | FileCheck %s

// CHECK-LABEL: func.func @a_call_in_a_loop_is_inlined(
// CHECK-NOT:   call
// CHECK:       arith.negf
func.func @a_call_in_a_loop_is_inlined(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %called = func.call @negated(%a) : (f32) -> f32
    "tirx.store"(%A, %called, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func private @negated(%x: f32) -> f32 {
  %negated = arith.negf %x : f32
  return %negated : f32
}

// -----

// CHECK-LABEL: func.func @a_call_outside_loops_and_a_foreign_one_stay(
// CHECK:       call @negated
// CHECK:       call @foreign
func.func @a_call_outside_loops_and_a_foreign_one_stay(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %a = "tirx.load"(%A, %c0) : (memref<64xf32>, index) -> f32
  %called = func.call @negated(%a) : (f32) -> f32
  "tirx.store"(%A, %called, %c0) : (memref<64xf32>, f32, index) -> ()
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a2 = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %called2 = func.call @foreign(%a2) : (f32) -> f32
    "tirx.store"(%A, %called2, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func private @foreign(f32) -> f32

func.func private @negated(%x: f32) -> f32 {
  %negated = arith.negf %x : f32
  return %negated : f32
}
