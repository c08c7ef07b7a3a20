// RUN: tirx-opt %s | tirx-opt | FileCheck %s
// RUN: tirx-opt %s --emit-bytecode | tirx-opt | FileCheck %s

// CHECK-LABEL: func.func @row_sums
// CHECK:       "stir.block"(%{{.+}}) ({
// CHECK-NEXT:  %[[I:.+]] = "stir.axis"({{.*}}) {kind = "spatial"}
// CHECK-NEXT:  %[[K:.+]] = "stir.axis"({{.*}}) {kind = "reduce"}
// CHECK-NEXT:  "stir.alloc"() {scope = "local"}
// CHECK-NEXT:  %[[ROW:.+]] = "stir.match"(%arg0, %[[I]],
// CHECK-NEXT:  "stir.footprint"
// CHECK-NEXT:  "stir.reads"(%[[ROW]], %[[K]],
// CHECK-NEXT:  "stir.writes"(%arg1, %[[I]],
// CHECK-NEXT:  "stir.end"
// CHECK:       "stir.init"
// CHECK:       {annotations = {hint = 1 : i64}, name = "sum"}
func.func @row_sums(%x: memref<4x4xf32>, %y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%k: index):
      %inside = arith.cmpi slt, %k, %c3 : index
      "stir.block"(%inside) ({
        %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %vk = "stir.axis"(%k, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
        %cell = "stir.alloc"() {scope = "local"} : () -> memref<1xf32>
        %row = "stir.match"(%x, %vi, %c0, %c1, %c4) : (memref<4x4xf32>, index, index, index, index) -> memref<4xf32, strided<[?], offset: ?>>
        "stir.footprint"() ({
          "stir.reads"(%row, %vk, %c1) : (memref<4xf32, strided<[?], offset: ?>>, index, index) -> ()
          "stir.writes"(%y, %vi, %c1) : (memref<4xf32>, index, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        "stir.init"() ({
          "tirx.store"(%y, %zero, %vi) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %element = "tirx.load"(%row, %vk) : (memref<4xf32, strided<[?], offset: ?>>, index) -> f32
        "tirx.store"(%cell, %element, %c0) : (memref<1xf32>, f32, index) -> ()
        %term = "tirx.load"(%cell, %c0) : (memref<1xf32>, index) -> f32
        %old = "tirx.load"(%y, %vi) : (memref<4xf32>, index) -> f32
        %new = arith.addf %old, %term : f32
        "tirx.store"(%y, %new, %vi) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) {name = "sum", annotations = {hint = 1}} : (i1) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
