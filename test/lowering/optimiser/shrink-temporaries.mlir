// RUN: tirx-opt %s --tirx-explain --tirx-shrink-temporaries --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @each_iteration_gets_its_own_row(
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^
// CHECK-NEXT:  "tirx.alloc"() {{.*}}tirx.scratch{{.*}} -> memref<64xf32>
func.func @each_iteration_gets_its_own_row(%B: memref<8x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %c63 = arith.constant 63 : index
  // expected-remark @below {{shrinks to 1 of its 2 dimensions}}
  %P = "tirx.alloc"() {name = "P"} : () -> memref<8x64xf32>
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      "tirx.store"(%P, %one, %i, %j) : (memref<8x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %at = arith.subi %c63, %j : index
      %p = "tirx.load"(%P, %i, %at) : (memref<8x64xf32>, index, index) -> f32
      "tirx.store"(%B, %p, %i, %j) : (memref<8x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_element_that_is_assigned_once_vanishes(
// CHECK-NOT:   "tirx.alloc"
// CHECK:       return
func.func @an_element_that_is_assigned_once_vanishes(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{shrinks to 0 of its 1 dimensions}}
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%P, %a, %i) : (memref<64xf32>, f32, index) -> ()
    %p = "tirx.load"(%P, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %p, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @an_element_of_an_earlier_iteration_keeps_the_tensor(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%P, %a, %i) : (memref<64xf32>, f32, index) -> ()
    %p = "tirx.load"(%P, %c0) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %p, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_use_after_the_loop_keeps_it(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%P, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  %p = "tirx.load"(%P, %c5) : (memref<64xf32>, index) -> f32
  "tirx.store"(%A, %p, %c0) : (memref<64xf32>, f32, index) -> ()
  return
}
