// RUN: tirx-opt %s --tirx-to-nvvm | FileCheck %s
// RUN: not tirx-opt %s --tirx-to-nvvm=arch=sm_35 2>&1 | FileCheck %s --check-prefix=OLD

// OLD: unknown CUDA architecture 'sm_35'

// CHECK-LABEL: gpu.module @tirx.kernels
// CHECK:       nvvm.read.ptx.sreg.tid.x
// CHECK-LABEL: llvm.func @__tvm_ffi_copy
// CHECK:       llvm.mlir.addressof @tirx_rt_cuda_{{leave|enter|load_driver}}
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
