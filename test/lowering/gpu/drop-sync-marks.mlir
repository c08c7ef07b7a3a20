// RUN: tirx-opt %s --tirx-form-kernels --tirx-drop-sync-marks | FileCheck %s
// RUN: tirx-opt %s --tirx-form-kernels --tirx-drop-sync-marks=async-kernels | FileCheck %s --check-prefix=ASYNC

// CHECK-NOT:   {{"tirx.(async|manual)}}
// CHECK:       "tirx.store"
// CHECK-NOT:   {{"tirx.(async|manual)}}

// ASYNC-NOT:   "tirx.async
// ASYNC:       gpu.launch
// ASYNC-NOT:   "tirx.manual_sync"
// ASYNC:       "tirx.async_copy_scope"
// ASYNC:       "tirx.async_commit"
// ASYNC-NEXT:  "tirx.async_wait"
func.func @marks(%A: memref<32xf32>, %x: f32, %n: i32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.async_commit"() {queue = 0} : () -> ()
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.manual_sync"() ({
      "tirx.async_copy_scope"() ({
        "tirx.store"(%A, %x, %t) : (memref<32xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) : () -> ()
      "tirx.async_commit"() {queue = 0} : () -> ()
      "tirx.async_wait"(%n) {queue = 0} : (i32) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
