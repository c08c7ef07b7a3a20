// RUN: tirx-opt %s --tirx-form-kernels --tirx-lower-device-accesses | FileCheck %s

// CHECK-LABEL: func.func @a_proved_alignment_is_used_and_checked
// CHECK:       "tirx.assert"{{.*}}must be aligned to 16 bytes
// CHECK:       llvm.load %{{.+}} {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
func.func @a_proved_alignment_is_used_and_checked(%a: memref<128xf32>) {
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %base = arith.muli %thread, %c4 : index
    %start = arith.index_cast %base : index to i64
    %one = arith.constant 1 : i64
    %lanes = "tirx.ramp"(%start, %one) : (i64, i64) -> vector<4xi64>
    %x = "tirx.load"(%a, %lanes) : (memref<128xf32>, vector<4xi64>) -> vector<4xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @an_odd_start_needs_only_elements
// CHECK-NOT:   "tirx.assert"
// CHECK:       llvm.load %{{.+}} {alignment = 4 : i64} : !llvm.ptr -> vector<4xf32>
func.func @an_odd_start_needs_only_elements(%a: memref<128xf32>) {
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %base = arith.muli %thread, %c3 : index
    %start = arith.index_cast %base : index to i64
    %one = arith.constant 1 : i64
    %lanes = "tirx.ramp"(%start, %one) : (i64, i64) -> vector<4xi64>
    %x = "tirx.load"(%a, %lanes) : (memref<128xf32>, vector<4xi64>) -> vector<4xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_adds_its_own_offset
// CHECK:       %[[OWN:.+]] = llvm.getelementptr %{{.+}} : (!llvm.ptr, i32)
// CHECK:       %[[MOVED:.+]] = llvm.getelementptr %[[OWN]]{{.+}} : (!llvm.ptr, i32)
// CHECK:       llvm.load %[[MOVED]]
func.func @a_loop_adds_its_own_offset(%a: memref<128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^loop(%i: index):
      %at = arith.addi %i, %thread : index
      %x = "tirx.load"(%a, %at) : (memref<128xf32>, index) -> f32
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_dynamic_shape_has_wide_offsets
// CHECK:       llvm.getelementptr %{{.+}} : (!llvm.ptr, i64)
func.func @a_dynamic_shape_has_wide_offsets(%a: memref<?xf32>) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %x = "tirx.load"(%a, %thread) : (memref<?xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
