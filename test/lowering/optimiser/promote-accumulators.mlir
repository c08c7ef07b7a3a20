// RUN: tirx-opt %s --tirx-explain --tirx-promote-accumulators --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_sum_is_stored_once(
// CHECK-SAME:  %[[S:[^ ]+]]: memref<8xf32>)
// CHECK:       "tirx.load"(%[[S]],
// CHECK:       "tirx.for"
// CHECK-NOT:   %[[S]],
// CHECK:       name = "k"
// CHECK:       "tirx.store"(%[[S]],
func.func @a_sum_is_stored_once(%A: memref<64xf32>, %S: memref<8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  // expected-remark @below {{keeps its result in a register}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %s = "tirx.load"(%S, %c3) : (memref<8xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s, %a : f32
    "tirx.store"(%S, %sum, %c3) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_may_not_run_touches_nothing(
// CHECK:       scf.if
// CHECK:       "tirx.load"
// CHECK:       "tirx.for"
func.func @a_loop_that_may_not_run_touches_nothing(%A: memref<?xf32>, %S: memref<?xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  // expected-remark @below {{keeps its result in a register}}
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%k: index):
    %s = "tirx.load"(%S, %c3) : (memref<?xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<?xf32>, index) -> f32
    %sum = arith.addf %s, %a : f32
    "tirx.store"(%S, %sum, %c3) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_store_that_may_never_run_stays(%A: memref<64xf32>, %S: memref<?xf32>, %is_wanted: i1) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    scf.if %is_wanted {
      %s = "tirx.load"(%S, %c3) : (memref<?xf32>, index) -> f32
      %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %c3) : (memref<?xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @another_access_to_the_tensor_keeps_it_in_memory(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %a = "tirx.load"(%A, %c3) : (memref<64xf32>, index) -> f32
    %a2 = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %a, %a2 : f32
    "tirx.store"(%A, %sum, %c3) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @so_does_an_argument_that_may_overlap(%A: memref<64xf32>, %S: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %s = "tirx.load"(%S, %c3) : (memref<8xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s, %a : f32
    "tirx.store"(%S, %sum, %c3) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_scan_hands_on_its_result(
// CHECK-SAME:  %[[B:[^ ]+]]: memref<65xf32>)
// CHECK:       "tirx.for"
// CHECK-NOT:   "tirx.load"(%[[B]],
// CHECK:       return
func.func @a_scan_hands_on_its_result(%A: memref<64xf32>, %B: memref<65xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{hands each result to the next iteration}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %b = "tirx.load"(%B, %k) : (memref<65xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %b, %a : f32
    %at = arith.addi %k, %c1 : index
    "tirx.store"(%B, %sum, %at) : (memref<65xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_result_from_two_iterations_ago_is_loaded(%A: memref<64xf32>, %B: memref<66xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %b = "tirx.load"(%B, %k) : (memref<66xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %b, %a : f32
    %at = arith.addi %k, %c2 : index
    "tirx.store"(%B, %sum, %at) : (memref<66xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}
