// RUN: tirx-opt %s --tirx-form-kernels --tirx-gpu-to-cpu=vector-bits=256 --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_barrier_ends_one_loop_over_the_threads
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %{{.+}}: f32, %[[B:.+]]: memref<16xf32>)
// CHECK-NOT:   gpu.
// CHECK:       "tirx.store"(%[[A]],
// CHECK:       {kind = "vectorized", tirx.threads}
// CHECK-NOT:   gpu.
// CHECK:       "tirx.store"(%[[B]],
// CHECK:       {kind = "vectorized", tirx.threads}
// CHECK:       {kind = "parallel", tirx.blocks}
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

// -----

// CHECK-LABEL: func.func @a_loaded_value_is_kept_for_each_thread
// CHECK:       %[[KEPT:.+]] = "tirx.alloc"(){{.*}}tirx.lanes_last
// CHECK:       %[[READ:.+]] = "tirx.load"
// CHECK:       "tirx.store"(%[[KEPT]], %[[READ]],
// CHECK:       tirx.threads
// CHECK:       "tirx.load"(%[[KEPT]],
func.func @a_loaded_value_is_kept_for_each_thread(%A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    %r = "tirx.load"(%A, %thread) : (memref<16xf32>, index) -> f32
    gpu.barrier
    "tirx.store"(%A, %r, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @a_branch_that_all_threads_agree_on_stays_outside_their_loops
// CHECK-SAME:  (%[[FLAG:[^:]+]]: i1
// CHECK-NOT:   tirx.alloc
// CHECK:       scf.if %[[FLAG]]
// CHECK:       "tirx.store"
// CHECK:       tirx.threads
func.func @a_branch_that_all_threads_agree_on_stays_outside_their_loops(%flag: i1, %A: memref<16xf32>, %x: f32) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    scf.if %flag {
      gpu.barrier
      "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @any_other_branch_gets_a_flag_for_each_thread
// CHECK:       %[[FLAGS:.+]] = "tirx.alloc"(){{.*}}xi8>
// CHECK:       "tirx.store"(%[[FLAGS]],
// CHECK:       tirx.threads
// CHECK:       scf.if
// CHECK:       "tirx.load"(%[[FLAGS]],
func.func @any_other_branch_gets_a_flag_for_each_thread(%A: memref<16xf32>, %x: f32) {
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    %few = arith.cmpi slt, %thread, %c4 : index
    scf.if %few {
      gpu.barrier
      "tirx.store"(%A, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @a_division_stays_behind_an_assert
// CHECK-NOT:   arith.divsi
// CHECK:       "tirx.assert"
// CHECK:       arith.divsi
func.func @a_division_stays_behind_an_assert(%n: index, %A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    %some = arith.cmpi ne, %n, %c0 : index
    "tirx.assert"(%some) {kind = "ValueError", message = ["zero"]} : (i1) -> ()
    %at = arith.divsi %c4, %n : index
    "tirx.store"(%A, %x, %at) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @only_tirx_loops_hold_barriers() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    // expected-error @below {{a barrier cannot be inside 'scf.for'}}
    scf.for %i = %c0 to %c4 step %c1 {
      gpu.barrier
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @only_numbers_and_pointers_cross_a_barrier(%x: f32) {
  %c16 = arith.constant 16 : index
  "tirx.launch_thread"(%c16) ({
  ^body(%thread: index):
    %L = memref.alloca() : memref<16xf32>
    gpu.barrier
    // expected-error @below {{a kernel cannot keep a value of type memref<16xf32> here}}
    "tirx.store"(%L, %x, %thread) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
