// RUN: tirx-opt %s --tirx-outline-parallel --split-input-file | FileCheck %s

// CHECK-LABEL: func.func @a_parallel_loop_runs_in_ranges
// CHECK:       %[[FAILED:.+]] = "tirx.spawn"
// CHECK:       func.call @a_parallel_loop_runs_in_ranges.parallel(
// CHECK:       scf.if %[[FAILED]]
// CHECK-NEXT:  "tirx.rethrow"
// CHECK:       func.func private @a_parallel_loop_runs_in_ranges.parallel({{.*}}memref<16xf32> {llvm.noalias}
// CHECK:       {kind = "serial"}
func.func @a_parallel_loop_runs_in_ranges(%A: memref<16xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (index, index, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @arguments_may_alias_unless_the_function_says_not
// CHECK:       "tirx.spawn"
// CHECK-NOT:   llvm.noalias
func.func @arguments_may_alias_unless_the_function_says_not(%A: memref<16xf32>, %B: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    %r = "tirx.load"(%A, %k) : (memref<16xf32>, index) -> f32
    "tirx.store"(%B, %r, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (index, index, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @an_outer_loop_says_that_it_nests
// CHECK:       }) {nested} : (i64) -> i1
// CHECK:       }) : (i64) -> i1
func.func @an_outer_loop_says_that_it_nests(%matrix: memref<4x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%row: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%column: index):
      "tirx.store"(%matrix, %x, %row, %column) : (memref<4x8xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (index, index, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @a_loop_that_is_left_early_runs_on_one_thread
// CHECK-NOT:   tirx.spawn
// CHECK:       {kind = "serial"}
func.func @a_loop_that_is_left_early_runs_on_one_thread() {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    "tirx.break"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (index, index, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @a_team_shares_its_loops_out
// CHECK:       "tirx.spawn"
// CHECK:       {team}
// CHECK-NOT:   tirx.spawn
// CHECK:       call @{{.*}}team_size
// CHECK:       call @a_team_shares_its_loops_out.share(
// CHECK:       call @{{.*}}team_barrier
func.func @a_team_shares_its_loops_out(%A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.parallel_launch"() ({
    "tirx.for"(%c0, %c16, %c1) ({
    ^body(%k: index):
      "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (index, index, index) -> ()
    "tirx.cpu_parallel_barrier"() : () -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}
