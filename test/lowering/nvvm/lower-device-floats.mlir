// RUN: tirx-opt %s --tirx-form-kernels --tirx-outline-kernels --tirx-lower-device-floats | FileCheck %s

// CHECK-LABEL: func.func @floats
// CHECK:       math.exp
// CHECK-LABEL: gpu.func @floats_kernel
// CHECK:       llvm.fadd %{{.+}} : bf16
// CHECK:       %[[WIDE:.+]] = llvm.fpext %{{.+}} : bf16 to f32
// CHECK:       %[[EXP:.+]] = func.call @expf(%[[WIDE]])
// CHECK:       llvm.fptrunc %[[EXP]] : f32 to bf16
// CHECK:       llvm.call @llvm.sqrt.f64
func.func @floats(%h: bf16, %x: f32, %d: f64) {
  %c32 = arith.constant 32 : index
  %on_host = math.exp %x : f32
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %sum = arith.addf %h, %h : bf16
    %exp = math.exp %h : bf16
    %root = math.sqrt %d : f64
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
