// A kernel with the vendor's op. Try
// `tirx-opt --load-plugin examples/vendor_region.py examples/vendor_region.mlir --tirx-apply-patterns`.
func.func @square(%x: memref<5xf32> {tirx.name = "X"}, %y: memref<5xf32> {tirx.name = "Y"}) {
  "acme.stream"(%x) ({
  ^bb0(%position: index, %value: f32):
    %square = arith.mulf %value, %value : f32
    "tirx.store"(%y, %square, %position) : (memref<5xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) : (memref<5xf32>) -> ()
  return
}
