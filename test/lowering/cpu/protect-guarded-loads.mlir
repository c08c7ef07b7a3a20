// RUN: tirx-opt %s --tirx-protect-guarded-loads | FileCheck %s

// CHECK-LABEL: func.func @an_exchange(
// CHECK:       tirx.no_llvm_vectors
func.func @an_exchange(%A: memref<64xf32>, %B: memref<64xf32>, %holds: i1, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    scf.if %holds {
      %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
      "tirx.store"(%A, %x, %j) : (memref<64xf32>, f32, index) -> ()
      "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_update(
// CHECK-NOT:   tirx.no_llvm_vectors
func.func @an_update(%A: memref<64xf32>, %B: memref<64xf32>, %holds: i1, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    scf.if %holds {
      %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
      %sum = arith.addf %a, %x : f32
      "tirx.store"(%A, %sum, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_copy(
// CHECK-NOT:   tirx.no_llvm_vectors
func.func @a_copy(%A: memref<64xf32>, %B: memref<64xf32>, %holds: i1, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    scf.if %holds {
      %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
      "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}
