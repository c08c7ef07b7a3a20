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
