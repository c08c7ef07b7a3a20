// RUN: tirx-opt %s --tirx-form-kernels --tirx-outline-kernels --tirx-lower-device-intrinsics --split-input-file --verify-diagnostics | FileCheck %s

func.func private @__logf(f32) -> f32

// CHECK-LABEL: gpu.func @intrinsics_kernel
// CHECK-COUNT-2: nvvm.shfl.sync bfly
// CHECK:       nvvm.vote.sync ballot
// CHECK:       nvvm.bar.warp.sync
// CHECK:       cf.assert %{{.+}}, "ValueError: bad"
// CHECK:       llvm.call @__nv_fast_logf
func.func @intrinsics(%all: i32, %d: f64, %x: f32, %p: i1) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %moved = "tirx.warp_shuffle"(%all, %d, %all, %all) {mode = "xor"} : (i32, f64, i32, i32) -> f64
    %votes = "tirx.warp_ballot"(%all, %p) : (i32, i1) -> i32
    "tirx.warp_sync"(%all) : (i32) -> ()
    "tirx.assert"(%p) {kind = "ValueError", message = ["bad"]} : (i1) -> ()
    %log = func.call @__logf(%x) : (f32) -> f32
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func private @printf(!llvm.ptr)
func.func @computed_format(%p: !llvm.ptr) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    // expected-error @below {{needs a literal format}}
    func.call @printf(%p) : (!llvm.ptr) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
