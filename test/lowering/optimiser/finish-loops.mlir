// RUN: tirx-opt %s --split-input-file --tirx-finish-loops | FileCheck %s

// CHECK: module attributes {llvm.ident

// CHECK-LABEL: func.func @an_unchanging_load_moves_out(
// CHECK:       "tirx.load"
// CHECK:       "tirx.for"
// CHECK-NOT:   "tirx.load"
// CHECK:       return
func.func @an_unchanging_load_moves_out(%A: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%A, %s, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @it_runs_only_if_the_loop_does(
// CHECK:       scf.if
// CHECK-NEXT:  "tirx.load"
// CHECK-NEXT:  "tirx.for"
func.func @it_runs_only_if_the_loop_does(%A: memref<?xf32>, %S: memref<?xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %s = "tirx.load"(%S, %c0) : (memref<?xf32>, index) -> f32
    "tirx.store"(%A, %s, %i) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @only_short_loops_in_lanes_are_unrolled(
// CHECK:       kind = "unrolled", name = "short"
// CHECK:       tirx.disable_unroll = true}, kind = "serial", name = "long"
func.func @only_short_loops_in_lanes_are_unrolled(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %two = arith.constant 2.0 : f32
  %c100 = arith.constant 100 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c3, %c1) ({
    ^body(%short: index):
      %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
      %product = arith.mulf %a, %two : f32
      "tirx.store"(%A, %product, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "short"} : (index, index, index) -> ()
    "tirx.for"(%c0, %c100, %c1) ({
    ^body(%long: index):
      %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
      %product = arith.mulf %a, %two : f32
      "tirx.store"(%A, %product, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "long"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8} : (index, index, index) -> ()
  return
}

// -----

// CHECK: module {

// CHECK-LABEL: func.func @a_loop_that_was_not_chosen_is_left_for_llvm(
// CHECK:       "tirx.for"
// CHECK:       "tirx.load"
func.func @a_loop_that_was_not_chosen_is_left_for_llvm(%A: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%A, %s, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @a_window_looks_for_nan_at_its_end(
// CHECK:       %[[FLAG:.+]] = "tirx.alloc"() : () -> memref<1xi32>
// CHECK:       arith.ori
// CHECK:       kind = "unrolled"
// CHECK:       "tirx.load"(%[[FLAG]],
// CHECK:       arith.select
func.func @a_window_looks_for_nan_at_its_end(%A: memref<4x16xf32>, %B: memref<16xf32>, %low: f32)
    attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %nan = arith.constant 0x7FC00000 : f32
  "tirx.for"(%c0, %c16, %c1) ({
  ^lanes(%i: index):
    %best = "tirx.alloc"() : () -> memref<1xf32>
    "tirx.store"(%best, %low, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.for"(%c0, %c4, %c1) ({
    ^window(%k: index):
      %old = "tirx.load"(%best, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %i) : (memref<4x16xf32>, index, index) -> f32
      %wins = arith.cmpf ogt, %a, %old : f32
      %chosen = arith.select %wins, %a, %old : f32
      %unordered = arith.cmpf uno, %a, %a : f32
      %new = arith.select %unordered, %nan, %chosen {tirx.nan_guard} : f32
      "tirx.store"(%best, %new, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    %result = "tirx.load"(%best, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%B, %result, %i) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", tirx.lanes = 16} : (index, index, index) -> ()
  return
}
