// RUN: tirx-opt %s --tirx-explain --tirx-simplify-loops --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_loop_of_one_iteration_is_its_body(
// CHECK:       %[[FIVE:.+]] = arith.constant 5
// CHECK-NOT:   "tirx.for"
// CHECK:       "tirx.store"({{.*}}, %[[FIVE]])
func.func @a_loop_of_one_iteration_is_its_body(%A: memref<8xf32>) attributes {tirx.noalias} {
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c5, %c6, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %zero, %i) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_split_removes_a_division_from_an_index(
// CHECK-COUNT-2: "tirx.for"
// CHECK-NOT:   floor
// CHECK:       return
func.func @a_split_removes_a_division_from_an_index(%A: memref<8x8xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  // expected-remark @below {{is split by 8}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %quotient = arith.floordivsi %i, %c8 : index
    %rest = "tirx.floormod"(%i, %c8) : (index, index) -> index
    %a = "tirx.load"(%A, %quotient, %rest) : (memref<8x8xf32>, index, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_divisor_that_leaves_a_remainder_stays(
// CHECK:       arith.floordivsi
func.func @a_divisor_that_leaves_a_remainder_stays(%A: memref<8xf32>, %B: memref<60xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c60 = arith.constant 60 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  "tirx.for"(%c0, %c60, %c1) ({
  ^body(%i: index):
    %quotient = arith.floordivsi %i, %c8 : index
    %a = "tirx.load"(%A, %quotient) : (memref<8xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<60xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_over_a_few_accumulators_is_unrolled(
// CHECK-COUNT-3: arith.addf
// CHECK-NOT:   name = "c"
// CHECK:       return
func.func @a_loop_over_a_few_accumulators_is_unrolled(%A: memref<64x3xf32>, %S: memref<3xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c3, %c1) ({
    ^body(%c: index):
      %s = "tirx.load"(%S, %c) : (memref<3xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %c) : (memref<64x3xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %c) : (memref<3xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "c"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_short_loop_with_no_accumulator_stays(
// CHECK:       name = "c"
func.func @a_short_loop_with_no_accumulator_stays(%A: memref<64x3xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c3, %c1) ({
    ^body(%c: index):
      "tirx.store"(%A, %zero, %k, %c) : (memref<64x3xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "c"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_variable_that_each_iteration_assigns_moves_in(
// CHECK-NOT:   "tirx.alloc"
// CHECK:       "tirx.for"
// CHECK:       "tirx.alloc"
func.func @a_variable_that_each_iteration_assigns_moves_in(%A: memref<8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %t = "tirx.alloc"() {name = "t"} : () -> memref<1xf32>
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.store"(%t, %one, %c0) : (memref<1xf32>, f32, index) -> ()
    %held = "tirx.load"(%t, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%A, %held, %i) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @one_that_is_read_afterwards_stays(
// CHECK:       "tirx.alloc"
// CHECK:       "tirx.for"
func.func @one_that_is_read_afterwards_stays(%A: memref<8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %t = "tirx.alloc"() {name = "t"} : () -> memref<1xf32>
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<8xf32>, index) -> f32
    "tirx.store"(%t, %a, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  %held = "tirx.load"(%t, %c0) : (memref<1xf32>, index) -> f32
  "tirx.store"(%A, %held, %c0) : (memref<8xf32>, f32, index) -> ()
  return
}

// CHECK-LABEL: func.func @one_that_is_only_sometimes_assigned_stays(
// CHECK:       "tirx.alloc"
// CHECK:       "tirx.for"
func.func @one_that_is_only_sometimes_assigned_stays(%A: memref<8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = "tirx.alloc"() {name = "t"} : () -> memref<1xf32>
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    %holds = arith.cmpi slt, %i, %c4 : index
    scf.if %holds {
      %a = "tirx.load"(%A, %i) : (memref<8xf32>, index) -> f32
      "tirx.store"(%t, %a, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    %held = "tirx.load"(%t, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%A, %held, %i) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
