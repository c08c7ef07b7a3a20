// RUN: tirx-opt %s --tirx-form-kernels --tirx-gpu-to-cpu=vector-bits=256 --tirx-vectorize-threads --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @threads_become_lanes
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %{{.+}}: f32)
// CHECK:       "tirx.store"(%[[A]], {{.*}} vector<8xf32>
func.func @threads_become_lanes(%A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_warp_is_one_vector
// CHECK:       vector.shuffle {{.*}} [1, 0, 3, 2, {{.*}} 31, 30]
func.func @a_warp_is_one_vector(%long: memref<1024xf32>) {
  %c32 = arith.constant 32 : index
  %c-1_i32 = arith.constant -1 : i32
  %c1_i32 = arith.constant 1 : i32
  %c32_i32 = arith.constant 32 : i32
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %own = "tirx.load"(%long, %thread) : (memref<1024xf32>, index) -> f32
    %swapped = "tirx.warp_shuffle"(%c-1_i32, %own, %c1_i32, %c32_i32) {mode = "xor"} : (i32, f32, i32, i32) -> f32
    "tirx.store"(%long, %swapped, %thread) : (memref<1024xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @threads_that_hold_vectors_run_one_by_one
// CHECK-SAME:  (%[[QUADS:.+]]: memref<8x4xf32>, %[[V:.+]]: vector<4xf32>)
// CHECK:       "tirx.store"(%[[QUADS]], %[[V]],
// CHECK:       {kind = "serial"}
func.func @threads_that_hold_vectors_run_one_by_one(%quads: memref<8x4xf32>, %v: vector<4xf32>) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    "tirx.store"(%quads, %v, %thread) {vector_element} : (memref<8x4xf32>, vector<4xf32>, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_branch_for_one_thread_is_scalar
// CHECK:       scf.if
// CHECK:       "tirx.store"({{.*}}) : (memref<1024xf32>, f32, index) -> ()
// CHECK:       "tirx.masked_store"
func.func @a_branch_for_one_thread_is_scalar(%long: memref<1024xf32>, %x: f32, %chosen: index) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %is_chosen = arith.cmpi eq, %thread, %chosen : index
    scf.if %is_chosen {
      "tirx.store"(%long, %x, %thread) : (memref<1024xf32>, f32, index) -> ()
    }
    %is_other = arith.cmpi ne, %thread, %chosen : index
    scf.if %is_other {
      "tirx.store"(%long, %x, %thread) : (memref<1024xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @warps_run_only_tirx_loops(%all: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.warp_sync"(%all) : (i32) -> ()
    // expected-error @below {{a CPU cannot run 'scf.for' next to warp ops}}
    scf.for %i = %c0 to %c4 step %c1 {
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
