// RUN: tirx-opt %s --tirx-fold-ties | FileCheck %s

// CHECK-LABEL: func.func @the_position_held_is_an_earlier_one
// CHECK-NOT:     arith.cmpi
// CHECK:         arith.constant true
func.func @the_position_held_is_an_earlier_one(%ties: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 64 : index
  %none = arith.constant -1 : index
  %at = "tirx.alloc"() : () -> memref<1xindex>
  "tirx.store"(%at, %none, %c0) : (memref<1xindex>, index, index) -> ()
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %old = "tirx.load"(%at, %c0) : (memref<1xindex>, index) -> index
    %earlier = arith.cmpi slt, %old, %i : index
    %keeps = arith.andi %ties, %earlier : i1
    %new = arith.select %keeps, %old, %i : index
    "tirx.store"(%at, %new, %c0) : (memref<1xindex>, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// The first variable starts where the loop does, and the second looks one ahead.
// CHECK-LABEL:   func.func @near_misses
// CHECK-COUNT-2:   arith.cmpi
func.func @near_misses() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 64 : index
  %none = arith.constant -1 : index
  %same = "tirx.alloc"() : () -> memref<1xindex>
  %ahead = "tirx.alloc"() : () -> memref<1xindex>
  "tirx.store"(%same, %c0, %c0) : (memref<1xindex>, index, index) -> ()
  "tirx.store"(%ahead, %none, %c0) : (memref<1xindex>, index, index) -> ()
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%same, %c0) : (memref<1xindex>, index) -> index
    %b = "tirx.load"(%ahead, %c0) : (memref<1xindex>, index) -> index
    %first = arith.cmpi slt, %a, %i : index
    %second = arith.cmpi slt, %b, %i : index
    %next = arith.addi %i, %c1 : index
    "tirx.store"(%same, %i, %c0) : (memref<1xindex>, index, index) -> ()
    "tirx.store"(%ahead, %next, %c0) : (memref<1xindex>, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
