// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @yield_ends_only_tirx_regions() {
  scf.execute_region {
    // expected-error @below {{cannot end a region of 'scf.execute_region'}}
    "tirx.yield"() : () -> ()
  }
  return
}

// -----

func.func @bounds_are_integers(%x: f32) {
  // expected-error @below {{expects bounds to be scalar integers, got f32}}
  "tirx.for"(%x, %x, %x) ({
  ^body(%k: f32):
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (f32, f32, f32) -> ()
  return
}

// -----

func.func @the_kind_is_known(%n: i32) {
  // expected-error @below {{has unknown kind 'fast'; expected one of serial, parallel, vectorized, unrolled}}
  "tirx.for"(%n, %n, %n) ({
  ^body(%k: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "fast"} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @the_kind_is_text(%n: i32) {
  // expected-error @below {{expects its text to be UTF-8}}
  "tirx.for"(%n, %n, %n) ({
  ^body(%k: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "\FF"} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @the_name_is_a_string(%n: i32) {
  // expected-error @below {{expects 'name' to be a string}}
  "tirx.for"(%n, %n, %n) ({
  ^body(%k: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = 1} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @annotations_are_a_dictionary(%n: i32) {
  // expected-error @below {{expects 'annotations' to be a dictionary}}
  "tirx.for"(%n, %n, %n) ({
  ^body(%k: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "serial", annotations = []} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @the_variable_has_the_type_of_the_bounds(%n: i32) {
  // expected-error @below {{expects body parameters of types (i32), got (i64)}}
  "tirx.for"(%n, %n, %n) ({
  ^body(%k: i64):
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @a_body_ends_with_yield(%n: i32) {
  // expected-error @below {{expects each region to end with 'tirx.yield'}}
  "tirx.for"(%n, %n, %n) ({
  ^body(%k: i32):
    llvm.unreachable
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @a_region_is_not_empty() {
  // expected-error @below {{expects exactly one block in each region}}
  "tirx.while"() ({}, {}) : () -> ()
  return
}

// -----

func.func @a_condition_yields_a_bool(%n: i32) {
  // expected-error @below {{expects yielded values of types (i1), got (i32)}}
  "tirx.while"() ({
    "tirx.yield"(%n) : (i32) -> ()
  }, {
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @break_needs_a_tirx_loop(%i: index, %j: index) {
  %c1 = arith.constant 1 : index
  scf.for %k = %i to %j step %c1 {
    // expected-error @below {{must be inside a 'tirx.for' or 'tirx.while' of the same function}}
    "tirx.break"() : () -> ()
  }
  return
}

// -----

func.func @continue_needs_a_loop() {
  // expected-error @below {{must be inside a 'tirx.for' or 'tirx.while' of the same function}}
  "tirx.continue"() : () -> ()
  return
}

// -----

func.func @a_condition_has_no_iteration_to_skip(%flag: i1) {
  "tirx.while"() ({
    // expected-error @below {{cannot be in the condition of a 'tirx.while'}}
    "tirx.continue"() : () -> ()
    "tirx.yield"(%flag) : (i1) -> ()
  }, {
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @return_cannot_leave_a_func_directly() {
  // expected-error @below {{must be inside a 'tirx.function_body'}}
  "tirx.return"() : () -> ()
  return
}

// -----

func.func @return_gives_the_results_of_the_body(%x: f32, %n: i32) {
  %r = "tirx.function_body"() ({
    // expected-error @below {{expects operands of types (i32), got (f32)}}
    "tirx.return"(%x) : (f32) -> ()
    "tirx.yield"(%n) : (i32) -> ()
  }) : () -> i32
  return
}

// -----

func.func @a_message_is_strings(%flag: i1) {
  // expected-error @below {{expects 'message' to hold only strings}}
  "tirx.assert"(%flag) {kind = "ValueError", message = [1]} : (i1) -> ()
  return
}

// -----

func.func @each_shown_value_follows_a_string(%flag: i1, %word: i64) {
  // expected-error @below {{expects 1 shown values, got 2}}
  "tirx.assert"(%flag, %word, %word) {kind = "ValueError", message = ["a"]} : (i1, i64, i64) -> ()
  return
}

// -----

func.func @at_most_four_values_are_shown(%flag: i1, %word: i64) {
  // expected-error @below {{expects 4 shown values, got 5}}
  "tirx.assert"(%flag, %word, %word, %word, %word, %word) {kind = "E", message = ["", "", "", "", ""]} : (i1, i64, i64, i64, i64, i64) -> ()
  return
}
