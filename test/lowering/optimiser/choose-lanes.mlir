// RUN: tirx-opt %s --tirx-explain --tirx-choose-lanes --verify-diagnostics | FileCheck %s

func.func private @foreign(f32) -> f32

// CHECK-LABEL: func.func @independent_iterations_become_lanes(
// CHECK:       kind = "vectorized", name = "i", tirx.lanes = {{[0-9]+}} : i64}
func.func @independent_iterations_become_lanes(%A: memref<?xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  // expected-remark @below {{runs in vectors}}
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<?xf32>, index) -> f32
    %product = arith.mulf %a, %two : f32
    "tirx.store"(%A, %product, %i) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_reads_nothing_it_writes_may_repeat_iterations(
// CHECK:       tirx.repeatable
func.func @a_loop_that_reads_nothing_it_writes_may_repeat_iterations(%A: memref<67xf32>, %B: memref<67xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c67 = arith.constant 67 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{runs in vectors}}
  "tirx.for"(%c0, %c67, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<67xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<67xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_long_row_that_starts_off_a_line_is_aligned(
// CHECK:       tirx.aligns
func.func @a_long_row_that_starts_off_a_line_is_aligned(%A: memref<8x1001xf32>, %row: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1001 = arith.constant 1001 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{runs in vectors}}
  "tirx.for"(%c0, %c1001, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %row, %i) : (memref<8x1001xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @one_that_starts_on_a_line_needs_no_help(
// CHECK-NOT:   tirx.aligns
// CHECK:       return
func.func @one_that_starts_on_a_line_needs_no_help(%A: memref<8x1024xf32>, %row: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{runs in vectors}}
  "tirx.for"(%c0, %c1024, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %row, %i) : (memref<8x1024xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @each_lane_may_run_a_sum(
// CHECK:       kind = "serial", name = "k"
// CHECK:       kind = "vectorized", name = "j"
func.func @each_lane_may_run_a_sum(%A: memref<64x64xf32>, %S: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{runs in vectors}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%k: index):
      %s = "tirx.load"(%S, %j) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %j) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %j) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_integer_sum_is_split_into_partial_results(
// CHECK:       tirx.partial_results
func.func @an_integer_sum_is_split_into_partial_results(%A: memref<64xi32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %s = "tirx.alloc"() {name = "s"} : () -> memref<1xi32>
  // expected-remark @below {{runs in vectors}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %held = "tirx.load"(%s, %c0) : (memref<1xi32>, index) -> i32
    %a = "tirx.load"(%A, %i) : (memref<64xi32>, index) -> i32
    %sum = arith.addi %held, %a : i32
    "tirx.store"(%s, %sum, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_float_sum_keeps_its_order(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
  // expected-remark @below {{stays scalar, because an iteration needs what an earlier one stored}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %held, %a : f32
    "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @so_does_a_sum_whose_running_value_is_used(%A: memref<64xi32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %s = "tirx.alloc"() {name = "s"} : () -> memref<1xi32>
  // expected-remark @below {{stays scalar, because an iteration needs what an earlier one stored}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %held = "tirx.load"(%s, %c0) : (memref<1xi32>, index) -> i32
    %a = "tirx.load"(%A, %i) : (memref<64xi32>, index) -> i32
    %running = arith.addi %held, %a : i32
    "tirx.store"(%s, %running, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.store"(%A, %running, %i) : (memref<64xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @so_does_a_mix_of_operations(%A: memref<64xi32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c5_i32 = arith.constant 5 : i32
  %s = "tirx.alloc"() {name = "s"} : () -> memref<1xi32>
  // expected-remark @below {{stays scalar, because an iteration needs what an earlier one stored}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %held = "tirx.load"(%s, %c0) : (memref<1xi32>, index) -> i32
    %a = "tirx.load"(%A, %i) : (memref<64xi32>, index) -> i32
    %sum = arith.addi %held, %a : i32
    %mixed = arith.xori %sum, %c5_i32 : i32
    "tirx.store"(%s, %mixed, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @too_short(%A: memref<2xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{stays scalar, because it is too short}}
  "tirx.for"(%c0, %c2, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %i) : (memref<2xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @left_early(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{stays scalar, because it can be left early}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %holds = arith.cmpf olt, %a, %zero : f32
    scf.if %holds {
      "tirx.break"() : () -> ()
    }
    "tirx.store"(%A, %zero, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @far_apart(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{stays scalar, because the elements of neighbouring iterations lie far apart}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %i, %c0) : (memref<64x64xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_division_that_may_trap(%A: memref<64xi32>, %d: i32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{stays scalar, because it has an operation with no vector form}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xi32>, index) -> i32
    %quotient = arith.floordivsi %a, %d : i32
    "tirx.store"(%A, %quotient, %i) : (memref<64xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_large_tensor_for_each_lane(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{stays scalar, because its inner loops or tensors differ in size}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %P = "tirx.alloc"() {name = "P"} : () -> memref<100000xf32>
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%P, %a, %c0) : (memref<100000xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_call(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{is left as written, because of 'func.call'}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %called = func.call @foreign(%a) : (f32) -> f32
    "tirx.store"(%A, %called, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @an_unknown_step(%A: memref<64xf32>, %step: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{is left as written, because of its variable, step or kind}}
  "tirx.for"(%c0, %c64, %step) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
