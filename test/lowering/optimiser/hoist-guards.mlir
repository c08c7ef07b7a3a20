// RUN: tirx-opt %s --tirx-hoist-guards | FileCheck %s

// CHECK-LABEL: func.func @a_fixed_guard_goes_around_the_loop(
// CHECK:       scf.if
// CHECK-NEXT:  "tirx.for"
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @a_fixed_guard_goes_around_the_loop(%A: memref<64xf32>, %B: memref<64xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %c0) : (memref<64xf32>, index) -> f32
    %holds = arith.cmpf ogt, %a, %x : f32
    scf.if %holds {
      "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guard_that_varies_stays(
// CHECK-NOT:   scf.if
// CHECK:       "tirx.for"
// CHECK:       scf.if
func.func @a_guard_that_varies_stays(%A: memref<64xf32>, %B: memref<64xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
    %holds = arith.cmpf ogt, %a, %x : f32
    scf.if %holds {
      "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guard_that_the_loop_writes_stays(
// CHECK-NOT:   scf.if
// CHECK:       "tirx.for"
// CHECK:       scf.if
func.func @a_guard_that_the_loop_writes_stays(%A: memref<64xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %c0) : (memref<64xf32>, index) -> f32
    %holds = arith.cmpf ogt, %a, %x : f32
    scf.if %holds {
      "tirx.store"(%A, %a, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}
