// RUN: tirx-opt %s --tirx-explain --tirx-tile-rows --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @rows_are_summed_side_by_side(
// CHECK:       arith.addf
// CHECK:       name = "k"
// CHECK:       kind = "vectorized", tirx.lanes
func.func @rows_are_summed_side_by_side(%A: memref<64x64xf32>, %S: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
    "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    // expected-remark @below {{iterations of loop 'i' at once}}
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%k: index):
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %held, %a : f32
      "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%S, %held, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_scan_stores_through_a_buffer(
// CHECK-SAME:  %[[A:[^ ]+]]: memref<64x64xf32>)
// CHECK:       kind = "vectorized", tirx.lanes
// CHECK:       "tirx.store"(%[[A]],
func.func @a_scan_stores_through_a_buffer(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
    "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    // expected-remark @below {{at once}}
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%k: index):
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %held, %a : f32
      "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      %held2 = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      "tirx.store"(%A, %held2, %i, %k) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @columns_already_lie_side_by_side(%A: memref<64x64xf32>, %S: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
    "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%k: index):
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %i) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %held, %a : f32
      "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%S, %held, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @an_integer_sum_may_be_reordered_instead(%A: memref<64x64xi32>, %S: memref<64xi32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c0_i32 = arith.constant 0 : i32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.alloc"() {name = "s"} : () -> memref<1xi32>
    "tirx.store"(%s, %c0_i32, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%k: index):
      %held = "tirx.load"(%s, %c0) : (memref<1xi32>, index) -> i32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xi32>, index, index) -> i32
      %sum = arith.addi %held, %a : i32
      "tirx.store"(%s, %sum, %c0) : (memref<1xi32>, i32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    %held = "tirx.load"(%s, %c0) : (memref<1xi32>, index) -> i32
    "tirx.store"(%S, %held, %i) : (memref<64xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @rows_of_different_lengths_stay(%A: memref<64x64xf32>, %S: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
    "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.for"(%c0, %i, %c1) ({
    ^body(%k: index):
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %held, %a : f32
      "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%S, %held, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_row_that_needs_earlier_results_stays(%A: memref<64x64xf32>, %S: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
    "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%k: index):
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %s2 = "tirx.load"(%S, %k) : (memref<64xf32>, index) -> f32
      %product = arith.mulf %a, %s2 : f32
      %sum = arith.addf %held, %product : f32
      "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%S, %held, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
