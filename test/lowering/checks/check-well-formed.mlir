// RUN: tirx-opt %s --tirx-check-well-formed=lowered --split-input-file --verify-diagnostics

func.func @a_string_on_a_parallel_unit_loop_is_fine(%n: i32) {
  %step = arith.constant 1 : i32
  "tirx.for"(%n, %n, %step) ({
  ^bb0(%i: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @a_number_is_no_thread(%n: i32) {
  %step = arith.constant 1 : i32
  // expected-error @+1 {{a thread binding must be a string, not 3 : i64}}
  "tirx.for"(%n, %n, %step) ({
  ^bb0(%i: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = 3}} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @a_serial_loop_has_no_threads(%n: i32) {
  %step = arith.constant 1 : i32
  // expected-error @+1 {{a thread binding needs a parallel loop, not a serial one}}
  "tirx.for"(%n, %n, %step) ({
  ^bb0(%i: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "serial", annotations = {thread_binding = "threadIdx.x"}} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @threads_are_consecutive(%n: i32) {
  %step = arith.constant 2 : i32
  // expected-error @+1 {{a thread binding needs a step of one}}
  "tirx.for"(%n, %n, %step) ({
  ^bb0(%i: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (i32, i32, i32) -> ()
  return
}

// -----

func.func @a_tile_operation_must_be_gone_after_lowering() {
  // expected-error @+1 {{the tile operation 'copy' is still present after lowering}}
  "tirx.tile"() {instruction = "copy", arguments = []} : () -> ()
  return
}

// -----

func.func @a_value_has_one_definition(%n: i32) {
  // expected-note @+1 {{previously defined here}}
  %x = arith.addi %n, %n : i32
  // expected-error @+1 {{redefinition of SSA value '%x'}}
  %x = arith.muli %n, %n : i32
  return
}
