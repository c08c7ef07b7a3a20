// RUN: tirx-opt %s --tirx-form-kernels --tirx-place-device-memory --tirx-outline-kernels --tirx-lower-launches | FileCheck %s

// CHECK-LABEL: func.func @scratch_outlives_the_launch
// CHECK:       %[[SCRATCH:.+]] = call @tirx_rt_cuda_allocate
// CHECK:       "tirx.rethrow"
// CHECK:       "tirx.string"() {text = "scratch_outlives_the_launch_kernel"}
// CHECK:       llvm.store %{{.+}} : f32, !llvm.ptr
// CHECK:       call @tirx_rt_cuda_launch
// CHECK:       "tirx.rethrow"
// CHECK:       "tirx.release"(%[[SCRATCH]]) {routine = "tirx_rt_cuda_release"}
func.func @scratch_outlives_the_launch(%x: f32) {
  %c32 = arith.constant 32 : index
  %a = "tirx.alloc"() {scope = "global"} : () -> memref<128xf32>
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
