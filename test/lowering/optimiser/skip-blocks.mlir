// RUN: tirx-opt %s --tirx-skip-blocks | FileCheck %s

// CHECK-LABEL: func.func @a_running_best
// CHECK:         "tirx.for"
// CHECK:           %[[FOUND:.+]] = "tirx.alloc"
// CHECK:           "tirx.for"
// CHECK:             arith.cmpf ogt
// CHECK:             "tirx.store"(%[[FOUND]]
// CHECK:           scf.if
// CHECK-NEXT:        arith.constant
// CHECK:             scf.if
// CHECK:           tirx.settled
func.func @a_running_best(%A: memref<4096xf32>, %best: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4096 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<4096xf32>, index) -> f32
    %b = "tirx.load"(%best, %c0) : (memref<1xf32>, index) -> f32
    %wins = arith.cmpf ogt, %a, %b : f32
    scf.if %wins {
      "tirx.store"(%best, %a, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_row_may_hold_the_best
// CHECK-NOT:     "tirx.alloc"
func.func @the_row_may_hold_the_best(%A: memref<4096xf32>, %best: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4096 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<4096xf32>, index) -> f32
    %b = "tirx.load"(%best, %c0) : (memref<1xf32>, index) -> f32
    %wins = arith.cmpf ogt, %a, %b : f32
    scf.if %wins {
      "tirx.store"(%best, %a, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @every_iteration_stores
// CHECK-NOT:     "tirx.alloc"
func.func @every_iteration_stores(%A: memref<4096xf32>, %B: memref<4096xf32>, %best: memref<1xf32>)
    attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4096 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<4096xf32>, index) -> f32
    %b = "tirx.load"(%best, %c0) : (memref<1xf32>, index) -> f32
    %wins = arith.cmpf ogt, %a, %b : f32
    scf.if %wins {
      "tirx.store"(%best, %a, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.store"(%B, %b, %i) : (memref<4096xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
