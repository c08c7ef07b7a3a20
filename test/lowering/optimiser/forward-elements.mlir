// RUN: tirx-opt %s --tirx-forward-elements | FileCheck %s

// CHECK-LABEL: func.func @a_load_after_a_store_is_the_stored_value(
// CHECK-SAME:  %[[B:[^ ]+]]: memref<64xf32>, %[[Y:[^ ]+]]: f32)
// CHECK-NOT:   "tirx.load"
// CHECK:       "tirx.store"(%[[B]], %[[Y]],
func.func @a_load_after_a_store_is_the_stored_value(%A: memref<64xf32>, %B: memref<64xf32>, %y: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %y, %i) : (memref<64xf32>, f32, index) -> ()
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guarded_load_repeats_an_earlier_one(
// CHECK:       "tirx.load"
// CHECK-NOT:   "tirx.load"
// CHECK:       return
func.func @a_guarded_load_repeats_an_earlier_one(%A: memref<65xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<65xf32>, index) -> f32
    %holds = arith.cmpf olt, %a, %zero : f32
    scf.if %holds {
      %at = arith.addi %i, %c1 : index
      "tirx.store"(%A, %zero, %at) : (memref<65xf32>, f32, index) -> ()
      %a2 = "tirx.load"(%A, %i) : (memref<65xf32>, index) -> f32
      %product = arith.mulf %a2, %two : f32
      "tirx.store"(%A, %product, %i) : (memref<65xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_store_that_may_meet_it_comes_between(
// CHECK:       "tirx.load"
func.func @a_store_that_may_meet_it_comes_between(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %c5 = arith.constant 5 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.store"(%A, %two, %c5) : (memref<64xf32>, f32, index) -> ()
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guarded_store_is_not_certain(
// CHECK:       "tirx.load"
func.func @a_guarded_store_is_not_certain(%A: memref<64xf32>, %B: memref<64xf32>, %is_wanted: i1) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<64xf32>, f32, index) -> ()
    scf.if %is_wanted {
      "tirx.store"(%A, %two, %i) : (memref<64xf32>, f32, index) -> ()
    }
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_inner_loop_may_have_stored_since(
// CHECK:       "tirx.load"
func.func @an_inner_loop_may_have_stored_since(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %c8 = arith.constant 8 : index
  %two = arith.constant 2.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%k: index):
      %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
      %product = arith.mulf %a, %two : f32
      "tirx.store"(%A, %product, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
