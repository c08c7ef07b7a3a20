// A kernel written in MLIR, which needs no TVM. Try `tirx-run examples/relu.mlir`, and
// `tirx-opt examples/relu.mlir --tirx-vectorize`.
func.func @relu(%x: memref<1024xf32> {tirx.name = "X"}, %y: memref<1024xf32> {tirx.name = "Y"})
    attributes {tirx.noalias} {
  %begin = arith.constant 0 : i32
  %end = arith.constant 1024 : i32
  %step = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%begin, %end, %step) ({
  ^bb0(%i: i32):
    %at = arith.index_cast %i : i32 to index
    %value = "tirx.load"(%x, %at) : (memref<1024xf32>, index) -> f32
    %clamped = arith.maximumf %value, %zero : f32
    "tirx.store"(%y, %clamped, %at) : (memref<1024xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (i32, i32, i32) -> ()
  return
}
