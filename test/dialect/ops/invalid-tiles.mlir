// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @a_region_has_a_range_for_each_dimension(%a: memref<8x8xf32>, %i: index) {
  // expected-error @+1 {{expects 4 begins and extents, got 2}}
  %r = "tirx.tensor_region"(%a, %i, %i) : (memref<8x8xf32>, index, index) -> !tirx.tile_operand
  return
}

// -----

func.func @a_function_yields_one_value() {
  // expected-error @+1 {{expects 1 yielded value, got 0}}
  %f = "tirx.tile_function"() ({
    "tirx.yield"() : () -> ()
  }) : () -> !tirx.tile_operand
  return
}

// -----

func.func @arguments_name_every_operand(%r: !tirx.tile_operand) {
  // expected-error @+1 {{expects 'arguments' to name each operand once, in order}}
  "tirx.tile"(%r) {instruction = "copy", arguments = [1]} : (!tirx.tile_operand) -> ()
  return
}

// -----

func.func @arguments_hold_no_float() {
  // expected-error @+1 {{expects 'arguments' to hold integers, strings and arrays of them}}
  "tirx.tile"() {instruction = "copy", arguments = [[1.0]]} : () -> ()
  return
}

// -----

func.func @a_distribution_is_a_dictionary() {
  // expected-error @+1 {{expects 'distribution' to be a dictionary}}
  %a = "tirx.alloc"() {distribution = "laneid"} : () -> memref<8xf32>
  return
}
