// RUN: tirx-opt %s --tirx-to-cuda-core | FileCheck %s

// CHECK-LABEL: func.func @copy
// CHECK:       call @tirx_rt_cuda_launch
// CHECK-LABEL: gpu.module @tirx.kernels
// CHECK:       llvm.func @copy_kernel({{.*}}nvvm.kernel
// CHECK:       nvvm.read.ptx.sreg.tid.x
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
