// RUN: tirx-opt %s --tirx-spare-strays | FileCheck %s

// CHECK-LABEL: func.func @into_the_next_row
// CHECK:         tirx.as_written
func.func @into_the_next_row(%A: memref<2x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %x, %c0, %i) : (memref<2x8xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @guarded_or_of_unknown_length
// CHECK-NOT:     tirx.as_written
func.func @guarded_or_of_unknown_length(%A: memref<2x8xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%i: index):
    %inside = arith.cmpi slt, %i, %n : index
    scf.if %inside {
      "tirx.store"(%A, %x, %c0, %i) : (memref<2x8xf32>, f32, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %x, %c0, %i) : (memref<2x8xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
