// RUN: tirx-opt %s --tirx-explain --tirx-test-overlap --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @loops_move_behind_a_test(
// CHECK:       %[[APART:.+]] = "tirx.disjoint"
// CHECK:       scf.if %[[APART]]
// CHECK-NEXT:  call @loops_move_behind_a_test.apart
// CHECK:       else
// CHECK:       tirx.settled
func.func @loops_move_behind_a_test(%A: memref<64xf32>, %B: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{is optimised for arguments that do not overlap}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_promise_needs_no_test(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @arguments_that_are_only_read_need_none(%A: memref<64xf32>, %B: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %b = "tirx.load"(%B, %i) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %a, %b : f32
    "tirx.store"(%P, %sum, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_short_loop_is_not_worth_one(%A: memref<2xf32>, %B: memref<2xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c2, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<2xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<2xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK: func.func private @loops_move_behind_a_test.apart({{.*}} tirx.noalias
