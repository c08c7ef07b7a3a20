// RUN: tirx-opt %s '--tirx-remap-thread-axes=map=threadIdx.x=threadIdx.y,threadIdx.y=threadIdx.x,threadIdx.z=blockIdx.x' --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not tirx-opt %s --tirx-remap-thread-axes=map=threadIdx.x 2>&1 | FileCheck %s --check-prefix=PAIRS

// PAIRS: 'map' takes OLD=NEW pairs with commas between, not 'threadIdx.x'

// CHECK-LABEL: func.func @all_pairs_apply_at_once
// CHECK:       {thread_binding = "threadIdx.x"}
// CHECK:       {tag = "threadIdx.y"}
// CHECK:       {tag = "blockIdx.y"}
func.func @all_pairs_apply_at_once(%n: i32, %m: i32) {
  "tirx.launch_thread"(%n) ({
  ^body(%block: i32):
    "tirx.launch_thread"(%n) ({
    ^body(%outer: i32):
      "tirx.for"(%n, %m, %n) ({
      ^body(%inner: i32):
        "tirx.yield"() : () -> ()
      }) {kind = "parallel", annotations = {thread_binding = "threadIdx.y"}} : (i32, i32, i32) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "blockIdx.y"} : (i32) -> ()
  return
}

// -----

func.func @two_tags_of_a_nest_stay_apart(%n: i32) {
  "tirx.launch_thread"(%n) ({
  ^body(%block: i32):
    // expected-error @below {{'blockIdx.x' and 'threadIdx.z' would both be 'blockIdx.x'}}
    "tirx.launch_thread"(%n) ({
    ^body(%thread: i32):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.z"} : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "blockIdx.x"} : (i32) -> ()
  return
}

// -----

func.func private @own_column() -> index {
  // expected-error @below {{this relies on which axis is 'threadIdx.x'}}
  %column = gpu.thread_id x
  return %column : index
}

func.func @a_helper_that_reads_an_axis_pins_it(%n: i32) {
  "tirx.launch_thread"(%n) ({
  ^body(%thread: i32):
    %column = func.call @own_column() : () -> index
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}
