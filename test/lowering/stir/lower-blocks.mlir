// RUN: tirx-opt %s --tirx-lower-blocks | FileCheck %s

// CHECK-LABEL: func.func @an_axis_becomes_its_value_and_the_footprint_goes
// CHECK:       ^bb0(%[[I:.+]]: index):
// CHECK-NEXT:  "tirx.store"(%arg0, %arg1, %[[I]])
// CHECK-NEXT:  "tirx.yield"
func.func @an_axis_becomes_its_value_and_the_footprint_goes(%y: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "stir.block"() ({
      %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
      "stir.footprint"() ({
        %length = arith.addi %vi, %c1 : index
        "stir.writes"(%y, %c0, %length) : (memref<4xf32>, index, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.store"(%y, %x, %vi) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) {name = "fill"} : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_predicate_guards_the_loads_of_its_bindings
// CHECK:       %[[INSIDE:.+]] = arith.cmpi slt
// CHECK-NEXT:  scf.if %[[INSIDE]]
// CHECK-NEXT:  "tirx.load"
// CHECK-NEXT:  %[[AT:.+]] = arith.index_cast
// CHECK-NEXT:  "tirx.store"(%arg0, %arg1, %[[AT]])
func.func @a_predicate_guards_the_loads_of_its_bindings(%y: memref<4xf32>, %x: f32, %at: memref<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    %loaded = "tirx.load"(%at, %i) : (memref<3xi32>, index) -> i32
    %position = arith.index_cast %loaded : i32 to index
    %inside = arith.cmpi slt, %i, %c3 : index
    "stir.block"(%inside) ({
      %vi = "stir.axis"(%position, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
      "tirx.store"(%y, %x, %vi) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : (i1) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_load_does_not_pass_a_store
// CHECK:       "tirx.load"
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  scf.if
func.func @a_load_does_not_pass_a_store(%y: memref<4xf32>, %x: f32, %wanted: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %old = "tirx.load"(%y, %c0) : (memref<4xf32>, index) -> f32
  "tirx.store"(%y, %x, %c0) : (memref<4xf32>, f32, index) -> ()
  "stir.block"(%wanted) ({
    "tirx.store"(%y, %old, %c1) : (memref<4xf32>, f32, index) -> ()
    "stir.end"() : () -> ()
  }) : (i1) -> ()
  return
}
