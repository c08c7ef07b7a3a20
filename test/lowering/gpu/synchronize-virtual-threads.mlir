// RUN: tirx-opt %s --tirx-form-kernels --tirx-lower-device-regions --tirx-synchronize-virtual-threads | FileCheck %s

// CHECK-LABEL: func.func @virtual_threads_that_exchange_data_are_cut_at_the_barrier
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %{{.+}}: f32, %[[B:.+]]: memref<16xf32>)
// CHECK:       "tirx.for"
// CHECK:       "tirx.store"(%[[A]],
// CHECK:       }) {kind =
// CHECK-NEXT:  gpu.barrier
// CHECK:       "tirx.for"
// CHECK:       "tirx.store"(%[[B]],
func.func @virtual_threads_that_exchange_data_are_cut_at_the_barrier(%A: memref<16xf32>, %x: f32, %B: memref<16xf32>) attributes {tirx.noalias} {
  %c16 = arith.constant 16 : index
  %c2 = arith.constant 2 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.launch_thread"(%c2) ({
    ^body(%virtual: index):
      "tirx.store"(%A, %x, %virtual) : (memref<16xf32>, f32, index) -> ()
      gpu.barrier
      %r = "tirx.load"(%A, %thread) : (memref<16xf32>, index) -> f32
      "tirx.store"(%B, %r, %virtual) : (memref<16xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "vthread"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @other_virtual_threads_run_one_after_another
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %{{.+}}: f32, %[[B:.+]]: memref<16xf32>)
// CHECK:       "tirx.store"(%[[A]],
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  "tirx.store"(%[[B]],
// CHECK-NEXT:  gpu.barrier
func.func @other_virtual_threads_run_one_after_another(%A: memref<16xf32>, %x: f32, %B: memref<16xf32>) attributes {tirx.noalias} {
  %c16 = arith.constant 16 : index
  %c2 = arith.constant 2 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.launch_thread"(%c2) ({
    ^body(%virtual: index):
      "tirx.store"(%A, %x, %virtual) : (memref<16xf32>, f32, index) -> ()
      gpu.barrier
      "tirx.store"(%B, %x, %virtual) : (memref<16xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "vthread"} : (index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
