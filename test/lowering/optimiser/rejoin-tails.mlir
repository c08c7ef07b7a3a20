// RUN: tirx-opt %s --tirx-rejoin-tails | FileCheck %s

// CHECK-LABEL: func.func @a_split_with_a_tail
// CHECK:         %[[END:.+]] = arith.constant 190
// CHECK:         %[[TRUE:.+]] = arith.constant true
// CHECK:         "tirx.for"(%c0, %[[END]], %c1)
// CHECK-NOT:     "tirx.for"
// CHECK:         scf.if %[[TRUE]]
func.func @a_split_with_a_tail(%A: memref<190xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c24 = arith.constant 24 : index
  %c190 = arith.constant 190 : index
  "tirx.for"(%c0, %c24, %c1) ({
  ^high(%i: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^low(%j: index):
      %first = arith.muli %i, %c8 : index
      %at = arith.addi %first, %j : index
      %inside = arith.cmpi slt, %at, %c190 : index
      scf.if %inside {
        "tirx.store"(%A, %at, %at) : (memref<190xindex>, index, index) -> ()
      }
      "tirx.yield"() : () -> ()
    }) {kind = "vectorized"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL:   func.func @one_part_is_used_alone
// CHECK-COUNT-2:   "tirx.for"
func.func @one_part_is_used_alone(%A: memref<190xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c24 = arith.constant 24 : index
  %c190 = arith.constant 190 : index
  "tirx.for"(%c0, %c24, %c1) ({
  ^high(%i: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^low(%j: index):
      %first = arith.muli %i, %c8 : index
      %at = arith.addi %first, %j : index
      %inside = arith.cmpi slt, %at, %c190 : index
      scf.if %inside {
        "tirx.store"(%A, %j, %at) : (memref<190xindex>, index, index) -> ()
      }
      "tirx.yield"() : () -> ()
    }) {kind = "vectorized"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
