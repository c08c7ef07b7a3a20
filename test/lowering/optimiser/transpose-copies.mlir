// RUN: tirx-opt %s --tirx-explain --tirx-transpose-copies --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_crosswise_copy_becomes_a_call(
// CHECK-NOT:   "tirx.for"
// CHECK:       call @tirx_rt_transpose32(
func.func @a_crosswise_copy_becomes_a_call(%A: memref<64x64xf32>, %B: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    // expected-remark @below {{is transposed in registers}}
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %j, %i) : (memref<64x64xf32>, index, index) -> f32
      "tirx.store"(%B, %a, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_routine_depends_on_the_elements_size(
// CHECK:       call @tirx_rt_transpose8(
func.func @the_routine_depends_on_the_elements_size(%A: memref<64x64xi8>, %B: memref<64x64xi8>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    // expected-remark @below {{is transposed in registers}}
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<64x64xi8>, index, index) -> i8
      "tirx.store"(%B, %a, %j, %i) : (memref<64x64xi8>, i8, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @arithmetic_is_no_copy(%A: memref<64x64xf32>, %B: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %j, %i) : (memref<64x64xf32>, index, index) -> f32
      %product = arith.mulf %a, %two : f32
      "tirx.store"(%B, %product, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @arguments_that_may_overlap_keep_their_order(%A: memref<64x64xf32>, %B: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %j, %i) : (memref<64x64xf32>, index, index) -> f32
      "tirx.store"(%B, %a, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_straight_copy_stays(%A: memref<64x64xf32>, %B: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<64x64xf32>, index, index) -> f32
      "tirx.store"(%B, %a, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
