module {
  func.func @row_sums(%arg0: memref<4x4xf32>, %arg1: memref<4xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %cst = arith.constant 0.000000e+00 : f32
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%arg2: index):
      "tirx.for"(%c0, %c4, %c1) ({
      ^bb0(%arg3: index):
        %0 = arith.cmpi slt, %arg3, %c3 : index
        "stir.block"(%0) ({
          %1 = "stir.axis"(%arg2, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
          %2 = "stir.axis"(%arg3, %c0, %c4) {kind = "reduce"} : (index, index, index) -> index
          %3 = "stir.alloc"() {scope = "local"} : () -> memref<1xf32>
          %4 = "stir.match"(%arg0, %1, %c0, %c1, %c4) : (memref<4x4xf32>, index, index, index, index) -> memref<4xf32, strided<[?], offset: ?>>
          "stir.footprint"() ({
            "stir.reads"(%4, %2, %c1) : (memref<4xf32, strided<[?], offset: ?>>, index, index) -> ()
            "stir.writes"(%arg1, %1, %c1) : (memref<4xf32>, index, index) -> ()
            "stir.end"() : () -> ()
          }) : () -> ()
          "stir.init"() ({
            "tirx.store"(%arg1, %cst, %1) : (memref<4xf32>, f32, index) -> ()
            "stir.end"() : () -> ()
          }) : () -> ()
          %5 = "tirx.load"(%4, %2) : (memref<4xf32, strided<[?], offset: ?>>, index) -> f32
          "tirx.store"(%3, %5, %c0) : (memref<1xf32>, f32, index) -> ()
          %6 = "tirx.load"(%3, %c0) : (memref<1xf32>, index) -> f32
          %7 = "tirx.load"(%arg1, %1) : (memref<4xf32>, index) -> f32
          %8 = arith.addf %7, %6 : f32
          "tirx.store"(%arg1, %8, %1) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) {annotations = {hint = 1 : i64}, name = "sum"} : (i1) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    return
  }
}

