// RUN: tirx-opt %s --tirx-to-gpu | FileCheck %s

func.func private @helper(%A: memref<16xf32>, %x: f32, %i: index) {
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_host_stays_tirx_around_a_self_contained_launch
// CHECK:       "tirx.assert"
// CHECK:       gpu.launch
// CHECK-NOT:   {{launch_thread|call}}
// CHECK:       "tirx.store"
func.func @the_host_stays_tirx_around_a_self_contained_launch(%flag: i1, %A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  "tirx.assert"(%flag) {kind = "ValueError", message = []} : (i1) -> ()
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    func.call @helper(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
