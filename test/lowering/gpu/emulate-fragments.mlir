// RUN: tirx-opt %s --tirx-form-kernels --tirx-emulate-fragments --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @each_warp_has_plain_matrices_of_the_summed_type
// CHECK:       "tirx.alloc"() {scope = "shared"} : () -> memref<2x2x16x16xf32>
// CHECK-NOT:   wmma
// CHECK:       "tirx.warp_sync"
// CHECK:       gpu.lane_id
// CHECK:       arith.extf {{.*}} : vector<16xf16> to vector<16xf32>
// CHECK-COUNT-16: math.fma {{.*}} : vector<16xf32>
// CHECK-NOT:   {{math.fma|tirx.fragment}}
// CHECK:       return
func.func @each_warp_has_plain_matrices_of_the_summed_type(%X: memref<16x16xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%t: index):
    %a = "tirx.alloc"() {scope = "wmma.matrix_a"} : () -> memref<2x16x16xf16>
    %b = "tirx.alloc"() {scope = "wmma.matrix_b"} : () -> memref<16x16xf16>
    %d = "tirx.alloc"() {scope = "wmma.accumulator"} : () -> memref<16x16xf32>
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<16x16xf32>
    %left = "tirx.data_pointer"(%a) : (memref<2x16x16xf16>) -> !llvm.ptr
    %right = "tirx.data_pointer"(%b) : (memref<16x16xf16>) -> !llvm.ptr
    %sums = "tirx.data_pointer"(%d) : (memref<16x16xf32>) -> !llvm.ptr
    %from = "tirx.data_pointer"(%X) : (memref<16x16xf16>) -> !llvm.ptr
    %to = "tirx.data_pointer"(%S) : (memref<16x16xf32>) -> !llvm.ptr
    "tirx.fragment_fill"(%sums, %c0, %zero) {shape = [16, 16, 16]} : (!llvm.ptr, index, f32) -> ()
    "tirx.fragment_load"(%left, %c0, %from, %c16) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.fragment_load"(%right, %c0, %from, %c16) {shape = [16, 16, 16], layout = "col_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.fragment_mma"(%sums, %c0, %left, %c0, %right, %c0, %sums, %c0) : (!llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.fragment_store"(%sums, %c0, %to, %c16) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_filling_has_the_tensors_dtype(%X: memref<16x16xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %a = "tirx.alloc"() {scope = "wmma.matrix_a"} : () -> memref<16x16xf16>
    %left = "tirx.data_pointer"(%a) : (memref<16x16xf16>) -> !llvm.ptr
    // expected-error @below {{a fragment of float16 is filled with that dtype}}
    "tirx.fragment_fill"(%left, %c0, %zero) {shape = [16, 16, 16]} : (!llvm.ptr, index, f32) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_product_needs_the_shape_of_its_operands(%X: memref<16x16xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %a = "tirx.alloc"() {scope = "wmma.matrix_a"} : () -> memref<16x16xf16>
    %left = "tirx.data_pointer"(%a) : (memref<16x16xf16>) -> !llvm.ptr
    // expected-error @below {{must be loaded or filled somewhere}}
    "tirx.fragment_mma"(%left, %c0, %left, %c0, %left, %c0, %left, %c0) : (!llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_fragment_has_no_address(%X: memref<16x16xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %a = "tirx.alloc"() {scope = "wmma.matrix_a"} : () -> memref<16x16xf16>
    %left = "tirx.data_pointer"(%a) : (memref<16x16xf16>) -> !llvm.ptr
    %from = "tirx.data_pointer"(%X) : (memref<16x16xf16>) -> !llvm.ptr
    %moved = llvm.getelementptr %left[512] : (!llvm.ptr) -> !llvm.ptr, i8
    // expected-error @below {{chosen by its number, not by a byte offset}}
    "tirx.fragment_load"(%moved, %c0, %from, %c16) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
