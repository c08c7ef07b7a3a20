// No pipeline lowers tile operations, so this file only has to open.
func.func @shift(%x: memref<8xf32>, %amount: f32) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %all = "tirx.tensor_region"(%x, %c0, %c8) : (memref<8xf32>, index, index) -> !tirx.tile_operand
  %scalar = "tirx.tile_scalar"(%amount) {dtype = "float32"} : (f32) -> !tirx.tile_operand
  %negate = "tirx.tile_function"() ({
  ^body(%element: f32):
    %negated = arith.negf %element : f32
    "tirx.yield"(%negated) : (f32) -> ()
  }) : () -> !tirx.tile_operand
  "tirx.tile"(%all, %scalar, %negate) {arguments = [0, [1, "text"], 2], instruction = "example"} : (!tirx.tile_operand, !tirx.tile_operand, !tirx.tile_operand) -> ()
  return
}
