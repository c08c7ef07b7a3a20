// RUN: tirx-opt %s --tirx-form-kernels --tirx-probe-threads | FileCheck %s

// CHECK-LABEL: func.func @barriers_and_warp_syncs_are_probed_but_not_shuffles
// CHECK:       call @tirx.probe{{.*}}"launch"
// CHECK-NEXT:  gpu.launch
// CHECK:       %[[THREAD:.+]] = arith.index_cast %{{.+}} : index to i64
// CHECK:       call @tirx.probe{{.*}}(%[[THREAD]], {{.*}}"arrive"
// CHECK-NEXT:  gpu.barrier
// CHECK:       call @tirx.probe{{.*}}(%[[THREAD]], {{.*}}"depart"
// CHECK-NEXT:  "tirx.warp_shuffle"
// CHECK:       call @tirx.probe{{.*}}"sync_warp"
// CHECK-NEXT:  "tirx.warp_sync"
func.func @barriers_and_warp_syncs_are_probed_but_not_shuffles(%n: i32) {
  "tirx.launch_thread"(%n) ({
  ^bb0(%tx: i32):
    gpu.barrier
    %got = "tirx.warp_shuffle"(%n, %tx, %n, %n) {mode = "xor"} : (i32, i32, i32, i32) -> i32
    "tirx.warp_sync"(%n) : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}
