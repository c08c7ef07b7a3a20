// RUN: tirx-opt %s --tirx-form-kernels --tirx-place-device-memory --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @only_what_a_kernel_uses_is_scratch
// CHECK-SAME:  tirx.on_device
// CHECK:       "tirx.alloc"() {scope = "global", tirx.on_device}
// CHECK-NEXT:  "tirx.alloc"() {scope = "global"} :
func.func @only_what_a_kernel_uses_is_scratch(%x: f32) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %scratch = "tirx.alloc"() {scope = "global"} : () -> memref<128xf32>
  %hosts = "tirx.alloc"() {scope = "global"} : () -> memref<128xf32>
  "tirx.store"(%hosts, %x, %c0) : (memref<128xf32>, f32, index) -> ()
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.store"(%scratch, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_host_function_keeps_its_tensors
// CHECK-NOT:   tirx.on_device
// CHECK:       return
func.func @a_host_function_keeps_its_tensors(%a: memref<128xf32>, %x: f32) attributes {tirx.attrs = {tirx.is_host_func = true}} {
  %c0 = arith.constant 0 : index
  "tirx.store"(%a, %x, %c0) : (memref<128xf32>, f32, index) -> ()
  return
}

// -----

func.func @the_host_cannot_reach_an_argument(%a: memref<128xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  // expected-error @below {{host code cannot touch 'arg0', which is on the CUDA device}}
  "tirx.store"(%a, %x, %c0) : (memref<128xf32>, f32, index) -> ()
  return
}

// -----

func.func @a_kernel_cannot_reach_the_stack(%x: f32) {
  %c32 = arith.constant 32 : index
  %stack = memref.alloca() : memref<128xf32>
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    // expected-error @below {{which is in the host's memory}}
    "tirx.store"(%stack, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @shared_memory_ends_with_its_kernel(%x: f32) {
  %c32 = arith.constant 32 : index
  %a = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf32>
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    // expected-error @below {{has the scope 'shared' outside the kernel}}
    "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @a_team_cannot_launch() {
  %c32 = arith.constant 32 : index
  // expected-error @below {{a team of CPU threads cannot launch kernels}}
  "tirx.parallel_launch"() ({
    "tirx.launch_thread"(%c32) ({
    ^body(%thread: index):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}
