// RUN: tirx-opt %s --tirx-form-kernels --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_nest_becomes_one_launch
// CHECK-SAME:  (%[[MATRIX:.+]]: memref<4x8xf32>, %[[X:.+]]: f32)
// CHECK:       gpu.launch
// CHECK-DAG:   %[[BLOCK:.+]] = gpu.block_id x
// CHECK-DAG:   %[[THREAD:.+]] = gpu.thread_id y
// CHECK:       "tirx.store"(%[[MATRIX]], %[[X]], %[[BLOCK]], %[[THREAD]])
// CHECK-NOT:   gpu.launch
func.func @a_nest_becomes_one_launch(%matrix: memref<4x8xf32>, %x: f32) {
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  "tirx.launch_thread"(%c4) ({
  ^body(%block: index):
    "tirx.launch_thread"(%c8) ({
    ^body(%thread: index):
      "tirx.store"(%matrix, %x, %block, %thread) : (memref<4x8xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.y"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "blockIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_dynamic_extent_is_checked_at_the_call
// CHECK-SAME:  (%[[I:.+]]: index)
// CHECK:       %[[SOME:.+]] = arith.cmpi sgt, %[[I]]
// CHECK:       scf.if %[[SOME]]
// CHECK:       "tirx.assert"{{.*}} but at most 1024 are allowed
// CHECK:       gpu.launch
func.func @a_dynamic_extent_is_checked_at_the_call(%i: index) {
  "tirx.launch_thread"(%i) ({
  ^body(%thread: index):
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @spare_threads_sit_a_shorter_extent_out
// CHECK:       gpu.launch
// CHECK-NOT:   scf.if
// CHECK:       %[[INSIDE:.+]] = arith.cmpi slt
// CHECK-NEXT:  scf.if %[[INSIDE]]
// CHECK-NEXT:  "tirx.store"
func.func @spare_threads_sit_a_shorter_extent_out(%A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  %c4 = arith.constant 4 : index
  "tirx.device_entry"() ({
    "tirx.launch_thread"(%c16) ({
    ^body(%all: index):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.launch_thread"(%c4) ({
    ^body(%few: index):
      "tirx.store"(%A, %x, %few) : (memref<16xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @virtual_threads_start_no_kernel
// CHECK-NOT:   gpu.launch
// CHECK:       "tirx.launch_thread"
func.func @virtual_threads_start_no_kernel() {
  %c4 = arith.constant 4 : index
  "tirx.launch_thread"(%c4) ({
  ^body(%thread: index):
    "tirx.yield"() : () -> ()
  }) {tag = "vthread"} : (index) -> ()
  return
}

// -----

func.func @the_tag_is_known() {
  %c4 = arith.constant 4 : index
  // expected-error @below {{the thread tag 'warpIdx' is not supported}}
  "tirx.launch_thread"(%c4) ({
  ^body(%thread: index):
    "tirx.yield"() : () -> ()
  }) {tag = "warpIdx"} : (index) -> ()
  return
}

// -----

func.func @a_block_has_at_most_1024_threads() {
  %c64 = arith.constant 64 : index
  %c32 = arith.constant 32 : index
  // expected-error @below {{the launch has 2048 threads in a block, but at most 1024 are allowed}}
  "tirx.launch_thread"(%c64) ({
  ^body(%column: index):
    "tirx.launch_thread"(%c32) ({
    ^body(%row: index):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.y"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @the_host_knows_each_extent() {
  %c4 = arith.constant 4 : index
  "tirx.launch_thread"(%c4) ({
  ^body(%block: index):
    // expected-error @below {{the extent of 'threadIdx.x' must be known before the kernel starts}}
    "tirx.launch_thread"(%block) ({
    ^body(%thread: index):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "blockIdx.x"} : (index) -> ()
  return
}

// -----

func.func @a_bound_loop_steps_by_one() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c2 = arith.constant 2 : index
  // expected-error @below {{a thread binding is a string, on a loop whose step is one}}
  "tirx.for"(%c0, %c8, %c2) ({
  ^body(%k: index):
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @each_launch_option_is_named(%n: i32) {
  // expected-error @below {{'cuda.launch_fields' must name each operand of 'tirx.device_entry'}}
  "tirx.device_entry"(%n) ({
    "tirx.yield"() : () -> ()
  }) : (i32) -> ()
  return
}

// -----

func.func @each_launch_option_is_known() {
  %c2_i32 = arith.constant 2 : i32
  // expected-error @below {{the launch option 'cluster.x' is not supported}}
  "tirx.device_entry"(%c2_i32) ({
    "tirx.yield"() : () -> ()
  }) {cuda.launch_fields = ["cluster.x"]} : (i32) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @a_variable_of_the_host_is_read_before_the_launch
// CHECK:       %[[READ:.+]] = "tirx.load"
// CHECK:       gpu.launch
// CHECK-NOT:   tirx.load
// CHECK:       "tirx.store"(%{{.+}}, %[[READ]],
func.func @a_variable_of_the_host_is_read_before_the_launch(%A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %v = "tirx.alloc"() {scope = "local"} : () -> memref<1xf32>
  "tirx.store"(%v, %x, %c0) : (memref<1xf32>, f32, index) -> ()
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    %r = "tirx.load"(%v, %c0) : (memref<1xf32>, index) -> f32
    "tirx.store"(%A, %r, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @virtual_threads_around_real_ones_are_in_the_kernel
// CHECK:       gpu.launch
// CHECK:       {tag = "vthread"}
// CHECK:       gpu.terminator
func.func @virtual_threads_around_real_ones_are_in_the_kernel() {
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c2) ({
  ^body(%virtual: index):
    "tirx.launch_thread"(%c16) ({
    ^body(%thread: index):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "vthread"} : (index) -> ()
  return
}

// -----

func.func @a_bound_loop_has_no_break(%begin: index, %end: index) {
  %c1 = arith.constant 1 : index
  "tirx.for"(%begin, %end, %c1) ({
  ^body(%thread: index):
    // expected-error @below {{a thread cannot stop the other threads of its loop}}
    "tirx.break"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
