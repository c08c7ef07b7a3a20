// A program for stock MLIR's mlir-runner. See docs/interop.md for the commands.
// It prints the sum of the odd numbers below 20, which is 100.
func.func @main() -> f32 {
  %c0 = arith.constant 0 : index
  %begin = arith.constant 1 : i32
  %end = arith.constant 1000 : i32
  %step = arith.constant 2 : i32
  %limit = arith.constant 20 : i32
  %zero = arith.constant 0.0 : f32
  %sum = "tirx.alloc"() {scope = "local"} : () -> memref<1xf32>
  "tirx.store"(%sum, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
  "tirx.for"(%begin, %end, %step) ({
  ^bb0(%i: i32):
    %is_past = arith.cmpi sgt, %i, %limit : i32
    scf.if %is_past {
      "tirx.break"() : () -> ()
    }
    %term = arith.sitofp %i : i32 to f32
    %old = "tirx.load"(%sum, %c0) : (memref<1xf32>, index) -> f32
    %new = arith.addf %old, %term : f32
    "tirx.store"(%sum, %new, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  %total = "tirx.load"(%sum, %c0) : (memref<1xf32>, index) -> f32
  return %total : f32
}
