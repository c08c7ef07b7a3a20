// RUN: tirx-opt %s --tirx-lower-inits | FileCheck %s

// CHECK-LABEL: func.func @an_init_goes_before_the_loops_of_its_reduction
// CHECK:       ^bb0(%[[I:.+]]: index):
// CHECK-NEXT:  "stir.block"
// CHECK-NEXT:  %[[ROW:.+]] = "stir.axis"(%[[I]], {{.*}} "spatial"
// CHECK-NEXT:  "tirx.store"(%arg0, %arg1, %[[ROW]])
// CHECK:       "tirx.for"
// CHECK:       "tirx.for"
// CHECK-NOT:   scf.if
// CHECK-NOT:   stir.init
// CHECK:       return
func.func @an_init_goes_before_the_loops_of_its_reduction(%y: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%k0: index):
      "tirx.for"(%c0, %c4, %c1) ({
      ^bb0(%k1: index):
        %tile = arith.muli %k0, %c4 : index
        %k = arith.addi %tile, %k1 : index
        "stir.block"() ({
          %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
          %vk = "stir.axis"(%k, %c0, %c16) {kind = "reduce"} : (index, index, index) -> index
          "stir.init"() ({
            "tirx.store"(%y, %x, %vi) : (memref<4xf32>, f32, index) -> ()
            "stir.end"() : () -> ()
          }) : () -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k1"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k0"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_spatial_loop_inside_makes_it_a_branch_on_the_fused_loop
// CHECK:       ^bb0(%[[K:.+]]: index):
// CHECK:       %[[FIRST:.+]] = arith.cmpi eq, %[[K]], %c0
// CHECK-NEXT:  "stir.block"
// CHECK:       scf.if %[[FIRST]]
// CHECK-NEXT:  "tirx.store"
func.func @a_spatial_loop_inside_makes_it_a_branch_on_the_fused_loop(%y: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^bb0(%k: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%i: index):
      %row = arith.floordivsi %k, %c3 : index
      %column = "tirx.floormod"(%k, %c3) : (index, index) -> index
      "stir.block"() ({
        %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %vr = "stir.axis"(%row, %c0, %c3) {kind = "reduce"} : (index, index, index) -> index
        %vc = "stir.axis"(%column, %c0, %c3) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%y, %x, %vi) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_reversed_axis_is_tested_itself
// CHECK:       %[[BACK:.+]] = arith.subi
// CHECK:       %[[FIRST:.+]] = arith.cmpi eq, %[[BACK]], %c0
// CHECK:       scf.if %[[FIRST]]
func.func @a_reversed_axis_is_tested_itself(%y: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%k: index):
    %back = arith.subi %c3, %k : index
    "stir.block"() ({
      %vk = "stir.axis"(%back, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
      "stir.init"() ({
        "tirx.store"(%y, %x, %c0) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @another_statement_in_the_loop_keeps_it_there
// CHECK:       "tirx.for"
// CHECK:       "tirx.store"
// CHECK:       scf.if
func.func @another_statement_in_the_loop_keeps_it_there(%y: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%k: index):
    "tirx.store"(%y, %x, %k) : (memref<4xf32>, f32, index) -> ()
    "stir.block"() ({
      %vk = "stir.axis"(%k, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
      "stir.init"() ({
        "tirx.store"(%y, %x, %c0) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_predicate_on_the_reduction_keeps_it_there
// CHECK-NOT:   "stir.block"
// CHECK:       "tirx.for"
// CHECK:       scf.if
func.func @a_predicate_on_the_reduction_keeps_it_there(%y: memref<4xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%k: index):
    %inside = arith.cmpi slt, %k, %n : index
    "stir.block"(%inside) ({
      %vk = "stir.axis"(%k, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
      "stir.init"() ({
        "tirx.store"(%y, %x, %c0) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "stir.end"() : () -> ()
    }) : (i1) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}
