// RUN: tirx-opt %s --tirx-form-kernels --tirx-hoist-positions | FileCheck %s

// CHECK-LABEL: func.func @only_positions_leave_a_branch
// CHECK:       gpu.launch
// CHECK:       gpu.lane_id
// CHECK:       scf.if
// CHECK-NEXT:  "tirx.active_mask"
func.func @only_positions_leave_a_branch(%flag: i1) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    scf.if %flag {
      %lane = gpu.lane_id
      %active = "tirx.active_mask"() : () -> i32
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
