// RUN: tirx-opt %s --tirx-explain --tirx-square-loops --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_triangle_is_filled_out(
// CHECK:       name = "k"
// CHECK:       scf.if
// CHECK-NEXT:  "tirx.store"
func.func @a_triangle_is_filled_out(%A: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    // expected-remark @below {{runs from 0 to 63, with its stores guarded}}
    "tirx.for"(%c0, %i, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %a2 = "tirx.load"(%A, %j, %k) : (memref<64x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %a2 : f32
        %sum = arith.addf %held, %product : f32
        "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      "tirx.store"(%C, %held, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_load_that_would_leave_its_tensor_prevents_it(%A: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %i, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %at = arith.addi %j, %c64 : index
        %at2 = arith.subi %at, %i : index
        %a2 = "tirx.load"(%A, %at2, %k) : (memref<64x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %a2 : f32
        %sum = arith.addf %held, %product : f32
        "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      "tirx.store"(%C, %held, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @so_does_an_operand_of_unknown_size(%A: memref<64x64xf32>, %B: memref<?x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %i, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %b = "tirx.load"(%B, %j, %k) : (memref<?x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %held, %product : f32
        "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      "tirx.store"(%C, %held, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_triangle_with_no_contraction_stays(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %i, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
