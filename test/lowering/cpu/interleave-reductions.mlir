// RUN: tirx-opt %s --tirx-interleave-reductions=vector-bits=256 | FileCheck %s

// CHECK-LABEL: func.func @column_sums_become_lanes
// CHECK:       arith.addf
// CHECK:       kind = "vectorized"
// CHECK:       kind = "serial"
// CHECK:       tirx.whole_steps
// CHECK-NOT:   arith.addf
func.func @column_sums_become_lanes(%A: memref<64x64xf32>, %Y: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %i) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @row_sums_become_copies
// CHECK:       arith.addf
// CHECK:       kind = "unrolled"
// CHECK:       kind = "serial"
// CHECK:       tirx.whole_steps
// CHECK-NOT:   arith.addf
func.func @row_sums_become_copies(%A: memref<64x64xf32>, %Y: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_loop_stays_for_the_remainder
// CHECK:       arith.remui
// CHECK:       tirx.whole_steps
// CHECK:       arith.addf
func.func @the_loop_stays_for_the_remainder(%A: memref<64x64xf32>, %Y: memref<64xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @tensors_that_may_alias_are_tested
// CHECK:       %[[APART:.+]] = "tirx.disjoint"
// CHECK:       arith.select %[[APART]]
// CHECK:       tirx.whole_steps
// CHECK:       arith.addf
func.func @tensors_that_may_alias_are_tested(%A: memref<64x64xf32>, %Y: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @sums_of_each_other_stay_in_turn
// CHECK-NOT:   tirx.whole_steps
// CHECK:       return
func.func @sums_of_each_other_stay_in_turn(%Y: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%Y, %k) : (memref<64xf32>, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_triangle_stays_in_turn
// CHECK-NOT:   tirx.whole_steps
// CHECK:       return
func.func @a_triangle_stays_in_turn(%A: memref<64x64xf32>, %Y: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %i, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_short_sum_is_left_alone
// CHECK-NOT:   tirx.whole_steps
// CHECK:       return
func.func @a_short_sum_is_left_alone(%A: memref<64x64xf32>, %Y: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_upstream_store_is_not_overlooked
// CHECK-NOT:   tirx.whole_steps
// CHECK:       return
func.func @an_upstream_store_is_not_overlooked(%A: memref<64x64xf32>, %Y: memref<64xf32>, %v: vector<4xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^rows(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^steps(%k: index):
      %old = "tirx.load"(%Y, %i) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
      %new = arith.addf %old, %a : f32
      "tirx.store"(%Y, %new, %i) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    vector.store %v, %A[%c1, %c0] : memref<64x64xf32>, vector<4xf32>
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
