// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @a_symbol_comes_from_an_argument(%word: i64) {
  %local = "tirx.alloc"() : () -> memref<4xf32>
  // expected-error @below {{expects an argument of the function as its first operand}}
  %r = "tirx.symbol"(%local, %word) {label = "n"} : (memref<4xf32>, i64) -> i32
  return
}

// -----

func.func @a_symbol_is_an_integer(%dynamic: memref<?xf32>, %word: i64) {
  // expected-error @below {{expects a scalar integer result, got f32}}
  %r = "tirx.symbol"(%dynamic, %word) {label = "n"} : (memref<?xf32>, i64) -> f32
  return
}

// -----

func.func @a_symbol_has_a_readable_label(%dynamic: memref<?xf32>, %word: i64) {
  // expected-error @below {{expects its text to be UTF-8}}
  %r = "tirx.symbol"(%dynamic, %word) {label = "\FF"} : (memref<?xf32>, i64) -> i32
  return
}

// -----

func.func @each_dynamic_value_is_expected(%strided: memref<?xf32, strided<[?], offset: ?>>, %i: index) {
  // expected-error @below {{expects 3 dynamic sizes, strides and offsets, got 1}}
  "tirx.expect"(%strided, %i) : (memref<?xf32, strided<[?], offset: ?>>, index) -> ()
  return
}
