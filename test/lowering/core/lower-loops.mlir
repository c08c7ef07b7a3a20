// RUN: tirx-opt %s --tirx-lower-loops --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_unit_step_keeps_its_type
// CHECK-SAME:  (%[[N:.+]]: i32, %[[M:.+]]: i32, %[[INTS:.+]]: memref<16xi32>, %[[I:.+]]: index)
// CHECK:       scf.for %[[K:.+]] = %[[N]] to %[[M]] step {{.*}} : i32
// CHECK-NEXT:  "tirx.store"(%[[INTS]], %[[K]], %[[I]])
// CHECK-NOT:   tirx.unroll
func.func @a_unit_step_keeps_its_type(%n: i32, %m: i32, %ints: memref<16xi32>, %i: index) {
  %c1_i32 = arith.constant 1 : i32
  "tirx.for"(%n, %m, %c1_i32) ({
  ^body(%k: i32):
    "tirx.store"(%ints, %k, %i) : (memref<16xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_step_that_could_wrap_counts_in_64_bits
// CHECK-SAME:  (%{{.+}}: i32, %[[M:.+]]: i32, %[[INTS:.+]]: memref<16xi32>, %[[I:.+]]: index)
// CHECK:       %[[END:.+]] = arith.extsi %[[M]]
// CHECK:       scf.for %[[WIDE:.+]] = {{.*}} to %[[END]] step {{.*}} : i64
// CHECK-NEXT:  %[[K:.+]] = arith.trunci %[[WIDE]]
// CHECK-NEXT:  "tirx.store"(%[[INTS]], %[[K]], %[[I]])
func.func @a_step_that_could_wrap_counts_in_64_bits(%n: i32, %m: i32, %ints: memref<16xi32>, %i: index) {
  %c2_i32 = arith.constant 2 : i32
  "tirx.for"(%n, %m, %c2_i32) ({
  ^body(%k: i32):
    "tirx.store"(%ints, %k, %i) : (memref<16xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @an_unsigned_loop_compares_unsigned
// CHECK:       scf.for unsigned
func.func @an_unsigned_loop_compares_unsigned(%n: i32, %m: i32) {
  %c1_i32 = arith.constant 1 : i32
  "tirx.for"(%n, %m, %c1_i32) ({
  ^body(%k: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "serial", unsigned} : (i32, i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @an_unrolled_loop_is_marked
// CHECK:       tirx.unroll}
func.func @an_unrolled_loop_is_marked(%i: index, %j: index) {
  %c1 = arith.constant 1 : index
  "tirx.for"(%i, %j, %c1) ({
  ^body(%k: index):
    "tirx.yield"() : () -> ()
  }) {kind = "unrolled"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @only_a_loop_of_unknown_count_stays_rolled
// CHECK:       } {loop_annotation = #{{.+}}}
// CHECK-NOT:   loop_annotation
// CHECK:       return
func.func @only_a_loop_of_unknown_count_stays_rolled(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%k: index):
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c1, %c1) ({
  ^body(%k: index):
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @while_keeps_its_two_regions
// CHECK-SAME:  (%[[FLAG:.+]]: i1, %{{.+}}: memref<16xf32>, %{{.+}}: f32, %{{.+}}: index)
// CHECK:       scf.while
// CHECK-NEXT:  scf.condition(%[[FLAG]])
// CHECK-NEXT:  } do {
// CHECK-NEXT:  "tirx.store"
func.func @while_keeps_its_two_regions(%flag: i1, %A: memref<16xf32>, %x: f32, %i: index) {
  "tirx.while"() ({
    "tirx.yield"(%flag) : (i1) -> ()
  }, {
    "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @exits_are_lowered_first(%i: index, %j: index) {
  %c1 = arith.constant 1 : index
  "tirx.for"(%i, %j, %c1) ({
  ^body(%k: index):
    // expected-error @below {{run tirx-lower-exits before tirx-lower-loops}}
    "tirx.break"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
