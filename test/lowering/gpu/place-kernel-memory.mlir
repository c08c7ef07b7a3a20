// RUN: tirx-opt %s --tirx-form-kernels --tirx-place-kernel-memory --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @only_shared_tensors_move_to_the_top
// CHECK:       gpu.launch
// CHECK:       "tirx.alloc"() {scope = "shared"}
// CHECK:       scf.if
// CHECK-NEXT:  "tirx.alloc"() {scope = "local"}
func.func @only_shared_tensors_move_to_the_top(%flag: i1) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    scf.if %flag {
      %own = "tirx.alloc"() {scope = "local"} : () -> memref<4xf32>
      %common = "tirx.alloc"() {scope = "shared"} : () -> memref<4xf32>
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_global_tensor_stays_outside
// CHECK:       {scope = "global"}
// CHECK:       gpu.launch
// CHECK:       {scope = "local"}
func.func @a_global_tensor_stays_outside(%x: f32) {
  %c16 = arith.constant 16 : index
  %own = "tirx.alloc"() {scope = "local"} : () -> memref<16xf32>
  %everyones = "tirx.alloc"() {scope = "global"} : () -> memref<16xf32>
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%own, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.store"(%everyones, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @the_host_knows_each_size() {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    // expected-error @below {{a kernel's tensor needs a size that is known before it starts}}
    %common = "tirx.alloc"(%thread) {scope = "shared"} : (index) -> memref<?xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @no_tensor_belongs_to_a_warp() {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    // expected-error @below {{a kernel cannot have a tensor of scope 'warp'}}
    %common = "tirx.alloc"() {scope = "warp"} : () -> memref<4xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @each_kernel_gets_a_copy_of_the_hosts_shared_tensor
// CHECK-NOT:   tirx.alloc
// CHECK:       gpu.launch
// CHECK-NEXT:  "tirx.alloc"
// CHECK:       gpu.launch
// CHECK-NEXT:  "tirx.alloc"
func.func @each_kernel_gets_a_copy_of_the_hosts_shared_tensor(%x: f32) {
  %c16 = arith.constant 16 : index
  %S = "tirx.alloc"() {scope = "shared"} : () -> memref<16xf32>
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%S, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%S, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @the_host_keeps_its_own_tensors(%x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %L = "tirx.alloc"() {scope = "local"} : () -> memref<16xf32>
  "tirx.store"(%L, %x, %c0) : (memref<16xf32>, f32, index) -> ()
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    // expected-error @below {{a kernel cannot share a 'local' tensor with the host or another kernel}}
    "tirx.store"(%L, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
