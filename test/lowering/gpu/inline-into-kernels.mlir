// RUN: tirx-opt %s --tirx-form-kernels --tirx-inline-into-kernels --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-NOT: @only_in_kernels
func.func private @only_in_kernels(%A: memref<16xf32>, %x: f32, %i: index) {
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  return
}

func.func private @on_the_host() {
  return
}

// CHECK-LABEL: func.func @helpers_are_inlined_only_into_kernels
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32)
// CHECK:       call @on_the_host
// CHECK:       %[[THREAD:.+]] = gpu.thread_id x
// CHECK-NEXT:  "tirx.store"(%[[A]], %[[X]], %[[THREAD]])
func.func @helpers_are_inlined_only_into_kernels(%A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  func.call @on_the_host() : () -> ()
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    func.call @only_in_kernels(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func private @again() {
  // expected-error @below {{a kernel cannot call 'again', which is recursive}}
  func.call @again() : () -> ()
  return
}

func.func @a_helper_is_not_recursive() {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    func.call @again() : () -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @a_kernel_has_no_host_ops() {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    // expected-error @below {{'tirx.static_handle' cannot run inside a kernel}}
    %handle = "tirx.static_handle"() : () -> !llvm.ptr
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @the_host_has_no_warps(%n: i32) {
  // expected-error @below {{'tirx.warp_sync' can only run inside a kernel}}
  "tirx.warp_sync"(%n) : (i32) -> ()
  return
}

// -----

func.func private @jumps() {
  cf.br ^next
^next:
  return
}

func.func @a_helper_has_one_block() {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    // expected-error @below {{a kernel cannot call 'jumps', which has several blocks}}
    func.call @jumps() : () -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @no_thread_skips_a_barrier_for_a_later_one() {
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  "tirx.device_entry"() ({
    "tirx.launch_thread"(%c4) ({
    ^body(%thread: index):
      // expected-error @below {{a barrier needs the whole block, but its nest has fewer threads along threadIdx.x}}
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.launch_thread"(%c16) ({
    ^body(%thread: index):
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

// CHECK-LABEL: func.func @threads_that_reach_no_later_barrier_may_skip_one
// CHECK:       gpu.barrier
// CHECK:       scf.if
// CHECK-NEXT:  gpu.barrier
// CHECK-NOT:   tirx.partial_nest
// CHECK-NOT:   @never_called
func.func @threads_that_reach_no_later_barrier_may_skip_one() {
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  "tirx.device_entry"() ({
    "tirx.launch_thread"(%c16) ({
    ^body(%thread: index):
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.launch_thread"(%c4) ({
    ^body(%thread: index):
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

func.func private @never_called() {
  gpu.barrier
  return
}
