// RUN: tirx-opt %s --tirx-form-kernels --tirx-pool-shared-memory --tirx-outline-kernels --tirx-lower-kernel-allocations --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: gpu.func @each_scope_kernel
// CHECK:       llvm.alloca %{{.+}} x !llvm.array<128 x f32>
// CHECK:       llvm.mlir.global external @dynamic_shared() {addr_space = 3 : i32, alignment = 64 : i64} : !llvm.array<0 x i8>
// CHECK:       llvm.mlir.global internal @shared() {addr_space = 3 : i32, alignment = 64 : i64} : !llvm.array<512 x i8>
func.func @each_scope() {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %a = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf32>
    %b = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<128xf32>
    %c = "tirx.alloc"() {scope = "local"} : () -> memref<128xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @run_time_size(%n: index) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    // expected-error @below {{needs a constant size on a GPU}}
    %a = "tirx.alloc"(%n) {scope = "local"} : (index) -> memref<?xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @too_aligned() {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    // expected-error @below {{aligned to at most 1024 bytes}}
    %a = "tirx.alloc"() {alignment = 2048, scope = "shared"} : () -> memref<128xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
