// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @floormod_is_for_integers(%x: f32) {
  // expected-error @below {{expects integers wider than one bit, got f32}}
  %r = "tirx.floormod"(%x, %x) : (f32, f32) -> f32
  return
}

// -----

func.func @floormod_takes_one_type(%n: i32, %word: i64) {
  // expected-error @below {{expected 'i32' but got 'i64'}}
  %r = "tirx.floormod"(%n, %word) : (i32, i64) -> i32
  return
}

// -----

func.func @a_ramp_starts_at_an_integer(%x: f32) {
  // expected-error @below {{expects a scalar integer base, got f32}}
  %r = "tirx.ramp"(%x, %x) : (f32, f32) -> vector<4xf32>
  return
}

// -----

func.func @a_ramp_has_several_lanes(%n: i32) {
  // expected-error @below {{expects a result of two or more lanes of i32, got vector<1xi32>}}
  %r = "tirx.ramp"(%n, %n) : (i32, i32) -> vector<1xi32>
  return
}

// -----

func.func @the_function_is_known(%x: f32) {
  // expected-error @below {{has unknown function 'gamma'; expected one of exp10, sigmoid, hypot, ldexp, nextafter}}
  %r = "tirx.math"(%x) {function = "gamma"} : (f32) -> f32
  return
}

// -----

func.func @math_is_for_floats(%n: i32) {
  // expected-error @below {{expects a float result, got i32}}
  %r = "tirx.math"(%n) {function = "exp10"} : (i32) -> i32
  return
}

// -----

func.func @the_exponent_of_ldexp_is_an_integer(%x: f32) {
  // expected-error @below {{expects operands of types (f32, i32), got (f32, f32)}}
  %r = "tirx.math"(%x, %x) {function = "ldexp"} : (f32, f32) -> f32
  return
}
