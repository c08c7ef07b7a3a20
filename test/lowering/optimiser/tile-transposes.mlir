// RUN: tirx-opt %s --tirx-explain --tirx-tile-transposes --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_crosswise_load_goes_through_a_buffer(
// CHECK:       %[[BUFFER:.+]] = "tirx.alloc"() {tirx.scratch}
// CHECK:       "tirx.store"(%[[BUFFER]],
// CHECK:       "tirx.for"
// CHECK:       "tirx.load"(%[[BUFFER]],
func.func @a_crosswise_load_goes_through_a_buffer(%A: memref<64x64xf32>, %B: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    // expected-remark @below {{loop 'j' is tiled with loop 'i'}}
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %b = "tirx.load"(%B, %i, %j) : (memref<64x64xf32>, index, index) -> f32
      %a = "tirx.load"(%A, %j, %i) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %b, %a : f32
      "tirx.store"(%B, %sum, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_plain_copy_needs_none(%A: memref<64x64xf32>, %B: memref<64x64xf32>) attributes {tirx.noalias} {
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

func.func @a_load_that_may_not_run_stays(%A: memref<64x64xf32>, %B: memref<64x64xf32>, %is_wanted: i1) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %chosen = scf.if %is_wanted -> f32 {
        %a = "tirx.load"(%A, %j, %i) : (memref<64x64xf32>, index, index) -> f32
        scf.yield %a : f32
      } else {
        scf.yield %zero : f32
      }
      "tirx.store"(%B, %chosen, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_transposition_in_place_keeps_its_order(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<64x64xf32>, index, index) -> f32
      %a2 = "tirx.load"(%A, %j, %i) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %a, %a2 : f32
      "tirx.store"(%A, %sum, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
