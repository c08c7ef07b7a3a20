// RUN: tirx-opt %s --tirx-probe-operations --tirx-form-kernels --tirx-probe-memory | FileCheck %s

// CHECK-LABEL: func.func @elements_that_each_thread_owns_need_no_probe
// CHECK-NOT:   call @
// CHECK:       return
func.func @elements_that_each_thread_owns_need_no_probe(%X: memref<8xf32>, %Y: memref<8xf32>)
    attributes {tirx.noalias} {
  %n = arith.constant 8 : i32
  %first = arith.constant 0 : index
  "tirx.launch_thread"(%n) ({
  ^bb0(%tx: i32):
    %i = arith.index_cast %tx : i32 to index
    %x = "tirx.load"(%X, %first) : (memref<8xf32>, index) -> f32
    "tirx.store"(%Y, %x, %i) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}

// CHECK-LABEL: func.func @arguments_that_may_overlap_do
// CHECK:       call @tirx.probe{{.*}}kind = "read"
// CHECK:       call @tirx.probe{{.*}}kind = "write"
func.func @arguments_that_may_overlap_do(%X: memref<8xf32>, %Y: memref<8xf32>) {
  %n = arith.constant 8 : i32
  "tirx.launch_thread"(%n) ({
  ^bb0(%tx: i32):
    %i = arith.index_cast %tx : i32 to index
    %x = "tirx.load"(%X, %i) : (memref<8xf32>, index) -> f32
    "tirx.store"(%Y, %x, %i) : (memref<8xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}

// CHECK-LABEL: func.func @a_shared_read_in_a_phase_without_writes_only_peeks
// CHECK:       "tirx.alloc"() {{.*}}tirx.tracked = true
// CHECK:       call @tirx.probe{{.*}}kind = "write"
// CHECK:       call @tirx.probe{{.*}}kind = "read"
// CHECK:       gpu.barrier
// CHECK:       call @tirx.probe{{.*}}kind = "peek"
func.func @a_shared_read_in_a_phase_without_writes_only_peeks(%x: f32) {
  %n = arith.constant 8 : i32
  "tirx.launch_thread"(%n) ({
  ^bb0(%tx: i32):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<8xf32>
    %i = arith.index_cast %tx : i32 to index
    "tirx.store"(%S, %x, %i) : (memref<8xf32>, f32, index) -> ()
    %before = "tirx.load"(%S, %i) : (memref<8xf32>, index) -> f32
    gpu.barrier
    %after = "tirx.load"(%S, %i) : (memref<8xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}
