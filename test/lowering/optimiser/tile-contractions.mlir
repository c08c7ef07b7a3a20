// RUN: tirx-opt %s --tirx-explain --tirx-tile-contractions --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @the_lanes_operand_is_packed(
// CHECK:       %[[PACKED:.+]] = "tirx.alloc"() {tirx.scratch}
// CHECK:       "tirx.store"(%[[PACKED]],
// CHECK:       "tirx.load"(%[[PACKED]],
// CHECK-COUNT-2: arith.mulf
// CHECK:       kind = "vectorized", tirx.lanes
func.func @the_lanes_operand_is_packed(%A: memref<64x64xf32>, %B: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      // expected-remark @below {{runs in register tiles}}
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %b = "tirx.load"(%B, %k, %j) : (memref<64x64xf32>, index, index) -> f32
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

func.func @extents_may_be_symbolic(%A: memref<?x?xf32>, %C: memref<?x?xf32>, %m: index, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %m, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %m, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      // expected-remark @below {{runs in register tiles}}
      "tirx.for"(%c0, %n, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<?x?xf32>, index, index) -> f32
        %a2 = "tirx.load"(%A, %j, %k) : (memref<?x?xf32>, index, index) -> f32
        %product = arith.mulf %a, %a2 : f32
        %sum = arith.addf %held, %product : f32
        "tirx.store"(%s, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
      "tirx.store"(%C, %held, %i, %j) : (memref<?x?xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @an_operand_that_no_two_results_share_gains_nothing(%A: memref<64x64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %j, %k) : (memref<64x64x64xf32>, index, index, index) -> f32
        %sum = arith.addf %held, %a : f32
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

func.func @results_that_are_operands_keep_their_order(%A: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %held = "tirx.load"(%s, %c0) : (memref<1xf32>, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %c = "tirx.load"(%C, %k, %j) : (memref<64x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %c : f32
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

func.func @sums_of_different_lengths_stay(%A: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %s = "tirx.alloc"() {name = "s"} : () -> memref<1xf32>
      "tirx.store"(%s, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.for"(%c0, %j, %c1) ({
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
