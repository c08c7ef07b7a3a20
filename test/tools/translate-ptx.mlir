// REQUIRES: cuda-extra
// RUN: tirx-translate %s --mlir-to-ptx | FileCheck %s --check-prefixes=CHECK,DEFAULT
// RUN: tirx-translate %s --mlir-to-ptx --target cuda:sm_90 | FileCheck %s --check-prefixes=CHECK,NAMED
// RUN: tirx-opt %s --tirx-to-nvvm=arch=sm_90 | tirx-translate --mlir-to-ptx | FileCheck %s --check-prefixes=CHECK,NAMED
// RUN: tirx-translate %s --mlir-to-llvmir --target cuda | FileCheck %s --check-prefix=HOST
// RUN: not tirx-translate %s --mlir-to-ptx --target cpu 2>&1 | FileCheck %s --check-prefix=CPU

// DEFAULT: .target sm_80
// NAMED:   .target sm_90
// CHECK:   .visible .entry copy_kernel
// HOST:    cuLaunchKernel
// CPU:     the program has no CUDA kernel, or the target is not cuda
func.func @copy(%a: memref<128xf32>, %b: memref<128xf32>) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %x = "tirx.load"(%a, %thread) : (memref<128xf32>, index) -> f32
    "tirx.store"(%b, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
