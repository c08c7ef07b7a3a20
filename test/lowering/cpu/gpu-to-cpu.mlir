// RUN: tirx-opt %s --tirx-form-kernels --tirx-gpu-to-cpu=vector-bits=256 --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_barrier_ends_one_loop_over_the_threads
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %{{.+}}: f32, %[[B:.+]]: memref<16xf32>)
// CHECK-NOT:   gpu.
// CHECK:       "tirx.store"(%[[A]],
// CHECK:       {kind = "vectorized", tirx.threads}
// CHECK-NOT:   gpu.
// CHECK:       "tirx.store"(%[[B]],
// CHECK:       {kind = "vectorized", tirx.threads}
// CHECK:       {kind = "parallel"}
func.func @a_barrier_ends_one_loop_over_the_threads(%A: memref<16xf32>, %x: f32, %B: memref<16xf32>) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    gpu.barrier
    "tirx.store"(%B, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @with_no_barrier_there_is_one_loop
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %{{.+}}: f32, %[[B:.+]]: memref<16xf32>)
// CHECK:       "tirx.store"(%[[A]],
// CHECK-NOT:   tirx.threads
// CHECK:       "tirx.store"(%[[B]],
func.func @with_no_barrier_there_is_one_loop(%A: memref<16xf32>, %x: f32, %B: memref<16xf32>) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.store"(%B, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @a_launch_has_no_attributions(%one: index) {
  // expected-error @below {{a CPU runs only a plain 'gpu.launch' of one block}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one)
             private(%own : memref<4xf32, #gpu.address_space<private>>) {
    gpu.terminator
  }
  return
}
