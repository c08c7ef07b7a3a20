// RUN: tirx-opt %s --tirx-explain --tirx-inline-producers --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_copy_with_padded_rows_vanishes(
// CHECK-NOT:   "tirx.alloc"
// CHECK:       scf.if
// CHECK:       return
func.func @a_copy_with_padded_rows_vanishes(%A: memref<8x64xf32>, %B: memref<8x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{tensor 'P' is computed where it is read}}
  %P = "tirx.alloc"() {name = "P"} : () -> memref<9x64xf32>
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %holds = arith.cmpi slt, %i, %c8 : index
      %chosen = scf.if %holds -> f32 {
        %a = "tirx.load"(%A, %i, %j) : (memref<8x64xf32>, index, index) -> f32
        scf.yield %a : f32
      } else {
        scf.yield %zero : f32
      }
      "tirx.store"(%P, %chosen, %i, %j) : (memref<9x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %at = arith.addi %i, %c1 : index
      %p = "tirx.load"(%P, %at, %j) : (memref<9x64xf32>, index, index) -> f32
      "tirx.store"(%B, %p, %i, %j) : (memref<8x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @padding_along_the_lanes_stays(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c65 = arith.constant 65 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %P = "tirx.alloc"() {name = "P"} : () -> memref<65xf32>
  "tirx.for"(%c0, %c65, %c1) ({
  ^body(%i: index):
    %holds = arith.cmpi slt, %i, %c64 : index
    %chosen = scf.if %holds -> f32 {
      %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
      scf.yield %a : f32
    } else {
      scf.yield %zero : f32
    }
    "tirx.store"(%P, %chosen, %i) : (memref<65xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %at = arith.addi %i, %c1 : index
    %p = "tirx.load"(%P, %at) : (memref<65xf32>, index) -> f32
    "tirx.store"(%B, %p, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_copy_of_what_changes_stays(%A: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%P, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c63, %c1) ({
  ^body(%i: index):
    %p = "tirx.load"(%P, %i) : (memref<64xf32>, index) -> f32
    %at = arith.addi %i, %c1 : index
    "tirx.store"(%A, %p, %at) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_costly_function_is_not_repeated(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %power = math.exp %a : f32
    "tirx.store"(%P, %power, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c63, %c1) ({
  ^body(%i: index):
    %at = arith.addi %i, %c1 : index
    %p = "tirx.load"(%P, %at) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %p, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
