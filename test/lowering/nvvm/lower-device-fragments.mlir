// RUN: tirx-opt %s --tirx-form-kernels --tirx-lower-device-fragments --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @fragments_become_rows_of_registers
// CHECK:       "tirx.alloc"() {scope = "local"} : () -> memref<2x8xi32>
// CHECK:       "tirx.alloc"() {scope = "local"} : () -> memref<1x8xf32>
// CHECK:       "wmma.load.a.sync.aligned.row.m16n16k16.global.f16 {$0, $1, $2, $3, $4, $5, $6, $7}, [$8], $9;"
// CHECK:       "wmma.load.b.sync.aligned.col.m16n16k16.global.f16
// CHECK:       "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {$0,
// CHECK:       "wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [$0], {$1, $2, $3, $4, $5, $6, $7, $8}, $9;"
func.func @fragments_become_rows_of_registers(%X: memref<16x16xf16>, %zero: f32) {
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

func.func @rows_are_aligned(%X: memref<16x16xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %a = "tirx.alloc"() {scope = "wmma.matrix_a"} : () -> memref<16x16xf16>
    %left = "tirx.data_pointer"(%a) : (memref<16x16xf16>) -> !llvm.ptr
    %from = "tirx.data_pointer"(%X) : (memref<16x16xf16>) -> !llvm.ptr
    // expected-error @below {{a fragment's stride must be a multiple of 16 bytes}}
    "tirx.fragment_load"(%left, %c0, %from, %c20) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
