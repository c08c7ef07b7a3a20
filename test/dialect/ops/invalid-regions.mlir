// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @a_tag_is_not_empty(%n: i32) {
  // expected-error @below {{expects 'tag' to be a string that is not empty}}
  "tirx.launch_thread"(%n) ({
  ^body(%thread: i32):
    "tirx.yield"() : () -> ()
  }) {tag = ""} : (i32) -> ()
  return
}

// -----

func.func @an_extent_is_wider_than_one_bit(%flag: i1) {
  // expected-error @below {{expects one extent, a scalar integer wider than one bit}}
  "tirx.launch_thread"(%flag) ({
  ^body(%thread: i1):
    "tirx.yield"() : () -> ()
  }) {tag = "vthread"} : (i1) -> ()
  return
}

// -----

func.func @an_extent_is_a_scalar(%lanes: vector<4xi32>) {
  // expected-error @below {{expects one extent, a scalar integer wider than one bit}}
  "tirx.launch_thread"(%lanes) ({
  ^body(%thread: vector<4xi32>):
    "tirx.yield"() : () -> ()
  }) {tag = "vthread"} : (vector<4xi32>) -> ()
  return
}

// -----

func.func @a_thread_index_has_the_type_of_the_extent(%n: i32) {
  // expected-error @below {{expects body parameters of types (i32), got (i64)}}
  "tirx.launch_thread"(%n) ({
  ^body(%thread: i64):
    "tirx.yield"() : () -> ()
  }) {tag = "vthread"} : (i32) -> ()
  return
}

// -----

func.func @launch_thread_takes_no_other_attribute(%n: i32) {
  // expected-error @below {{does not take the attribute 'extra'}}
  "tirx.launch_thread"(%n) ({
  ^body(%thread: i32):
    "tirx.yield"() : () -> ()
  }) {tag = "vthread", extra} : (i32) -> ()
  return
}

// -----

func.func @launch_thread_has_no_results(%n: i32) {
  // expected-error @below {{op expects exactly 0 results, but got 1}}
  %r = "tirx.launch_thread"(%n) ({
  ^body(%thread: i32):
    "tirx.yield"(%thread) : (i32) -> ()
  }) {tag = "vthread"} : (i32) -> i32
  return
}

// -----

func.func @device_entry_has_no_parameters() {
  // expected-error @below {{expects body parameters of types (), got (i32)}}
  "tirx.device_entry"() ({
  ^body(%k: i32):
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @device_scope_yields_nothing(%n: i32) {
  // expected-error @below {{expects yielded values of types (), got (i32)}}
  "tirx.device_scope"() ({
    "tirx.yield"(%n) : (i32) -> ()
  }) : () -> ()
  return
}

// -----

func.func @a_device_is_two_integers(%n: i32, %x: f32) {
  // expected-error @below {{expects operands to be scalar integers, got f32}}
  "tirx.device_context"(%n, %x) ({
    "tirx.yield"() : () -> ()
  }) : (i32, f32) -> ()
  return
}

// -----

func.func @device_context_takes_no_attribute(%n: i32) {
  // expected-error @below {{does not take the attribute 'extra'}}
  "tirx.device_context"(%n, %n) ({
    "tirx.yield"() : () -> ()
  }) {extra} : (i32, i32) -> ()
  return
}

// -----

func.func @compute_scope_has_a_name() {
  // expected-error @below {{expects 'label' to be a string that is not empty}}
  "tirx.compute_scope"() ({
    "tirx.yield"() : () -> ()
  }) {label = ""} : () -> ()
  return
}

// -----

func.func @compute_scope_takes_no_other_attribute() {
  // expected-error @below {{does not take the attribute 'extra'}}
  "tirx.compute_scope"() ({
    "tirx.yield"() : () -> ()
  }) {label = "helper", extra} : () -> ()
  return
}

// -----

func.func @parallel_launch_takes_no_attribute() {
  // expected-error @below {{does not take the attribute 'extra'}}
  "tirx.parallel_launch"() ({
    "tirx.yield"() : () -> ()
  }) {extra} : () -> ()
  return
}

// -----

func.func @a_barrier_needs_a_team() {
  // expected-error @below {{must be inside a 'tirx.parallel_launch' and outside its parallel loops}}
  "tirx.cpu_parallel_barrier"() : () -> ()
  return
}

// -----

func.func @a_barrier_is_reached_by_every_worker(%n: i32) {
  "tirx.parallel_launch"() ({
    "tirx.for"(%n, %n, %n) ({
    ^body(%k: i32):
      // expected-error @below {{must be inside a 'tirx.parallel_launch' and outside its parallel loops}}
      "tirx.cpu_parallel_barrier"() : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (i32, i32, i32) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @attribute_names_are_text() {
  // expected-error @below {{expects the names of its attributes to be UTF-8}}
  "tirx.device_scope"() ({
    "tirx.yield"() : () -> ()
  }) {"\FF"} : () -> ()
  return
}

// -----

func.func @launch_fields_are_an_array() {
  // expected-error @below {{expects 'cuda.launch_fields' to be an array}}
  "tirx.device_entry"() ({
    "tirx.yield"() : () -> ()
  }) {cuda.launch_fields = 1} : () -> ()
  return
}
