// RUN: tirx-opt %s --tirx-lower-device-regions | FileCheck %s

// CHECK-LABEL: func.func @markers_leave_only_their_bodies
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  return
func.func @markers_leave_only_their_bodies(%n: i32, %m: i32, %A: memref<16xf32>, %x: f32, %i: index) {
  "tirx.device_context"(%n, %m) ({
    "tirx.device_scope"() ({
      "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) : (i32, i32) -> ()
  return
}

// CHECK-LABEL: func.func @virtual_threads_become_a_serial_loop
// CHECK-SAME:  (%[[I:.+]]: index, %[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32)
// CHECK-DAG:   %[[ZERO:.+]] = arith.constant 0
// CHECK-DAG:   %[[ONE:.+]] = arith.constant 1
// CHECK:       "tirx.for"(%[[ZERO]], %[[I]], %[[ONE]])
// CHECK-NEXT:  ^{{.*}}(%[[THREAD:.+]]: index):
// CHECK-NEXT:  "tirx.store"(%[[A]], %[[X]], %[[THREAD]])
// CHECK:       {kind = "serial"}
func.func @virtual_threads_become_a_serial_loop(%i: index, %A: memref<16xf32>, %x: f32) {
  "tirx.launch_thread"(%i) ({
  ^body(%thread: index):
    "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "vthread.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @cpu_regions_stay
// CHECK-NEXT:  "tirx.parallel_launch"
// CHECK-NEXT:  "tirx.compute_scope"
func.func @cpu_regions_stay() {
  "tirx.parallel_launch"() ({
    "tirx.compute_scope"() ({
      "tirx.yield"() : () -> ()
    }) {label = "helper"} : () -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}
