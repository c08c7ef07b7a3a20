// RUN: tirx-opt %s --tirx-form-kernels --tirx-lower-device-regions --tirx-lower-kernel-exits --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_thread_that_returns_skips_the_rest
// CHECK-SAME:  (%{{.+}}: i1, %[[A:.+]]: memref<16xf32>, %{{.+}}: f32)
// CHECK:       gpu.launch
// CHECK-NOT:   tirx.thread_return
// CHECK:       } else {
// CHECK-NEXT:  "tirx.store"(%[[A]],
func.func @a_thread_that_returns_skips_the_rest(%flag: i1, %A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    scf.if %flag {
      "tirx.thread_return"() : () -> ()
    }
    "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @the_hosts_exits_stay
// CHECK:       gpu.terminator
// CHECK:       "tirx.break"
func.func @the_hosts_exits_stay(%i: index, %j: index) {
  %c16 = arith.constant 16 : index
  "tirx.for"(%i, %j, %i) ({
  ^body(%k: index):
    "tirx.launch_thread"(%c16) ({
    ^body(%thread: index):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.break"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_parallel_loop_in_a_kernel_is_serial
// CHECK:       {kind = "serial"}
func.func @a_parallel_loop_in_a_kernel_is_serial(%i: index, %j: index) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.for"(%i, %j, %i) ({
    ^body(%k: index):
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @a_thread_stays_in_its_kernel(%i: index, %j: index) {
  %c16 = arith.constant 16 : index
  "tirx.for"(%i, %j, %i) ({
  ^body(%k: index):
    "tirx.launch_thread"(%c16) ({
    ^body(%thread: index):
      // expected-error @below {{a thread cannot leave a loop of the host}}
      "tirx.break"() : () -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @each_virtual_thread_has_its_own_flag
// CHECK:       "tirx.for"
// CHECK:       "tirx.alloc"
// CHECK:       tirx.virtual_threads
// CHECK-NOT:   tirx.thread_return
func.func @each_virtual_thread_has_its_own_flag(%flag: i1, %A: memref<16xf32>, %x: f32) {
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.launch_thread"(%c2) ({
    ^body(%virtual: index):
      scf.if %flag {
        "tirx.thread_return"() : () -> ()
      }
      "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "vthread"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @a_virtual_thread_stays_in_its_helper() {
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.function_body"() ({
      "tirx.launch_thread"(%c2) ({
      ^body(%virtual: index):
        // expected-error @below {{a virtual thread cannot return from a helper}}
        "tirx.return"() : () -> ()
        "tirx.yield"() : () -> ()
      }) {tag = "vthread"} : (index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
