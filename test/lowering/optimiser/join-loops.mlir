// RUN: tirx-opt %s --tirx-join-loops | FileCheck %s

// CHECK-LABEL: func.func @short_rows_become_one
// CHECK:         %[[COUNT:.+]] = arith.constant 49 : i64
// CHECK:         %[[ROW:.+]] = "tirx.view"
// CHECK:         "tirx.for"(%{{.+}}, %[[COUNT]],
// CHECK-NOT:     "tirx.for"
// CHECK:         "tirx.store"(%[[ROW]],
func.func @short_rows_become_one(%A: memref<7x7xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  "tirx.for"(%c0, %c7, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c7, %c1) ({
    ^columns(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<7x7xf32>, index, index) -> f32
      %twice = arith.addf %a, %a : f32
      "tirx.store"(%A, %twice, %i, %j) : (memref<7x7xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_long_copy
// CHECK-NOT:     "tirx.for"
// CHECK:         "llvm.intr.memcpy"
func.func @a_long_copy(%A: memref<?x64xf32>, %B: memref<?x64xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^columns(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<?x64xf32>, index, index) -> f32
      "tirx.store"(%B, %a, %i, %j) : (memref<?x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// The first nest leaves a gap after each row, and the second stores its variable.
// CHECK-LABEL: func.func @near_misses
// CHECK-NOT:     "tirx.view"
func.func @near_misses(%A: memref<7x8xindex>, %B: memref<7x7xindex>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  "tirx.for"(%c0, %c7, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c7, %c1) ({
    ^columns(%j: index):
      "tirx.store"(%A, %c0, %i, %j) : (memref<7x8xindex>, index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c7, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c7, %c1) ({
    ^columns(%j: index):
      "tirx.store"(%B, %i, %i, %j) : (memref<7x7xindex>, index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
