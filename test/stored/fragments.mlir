// One more than X times its transpose. The rows of X pass through shared memory.
func.func @gram(%X: memref<16x16xf16>, %Y: memref<16x16xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %none = arith.constant 0 : i32
  %one = arith.constant 1.0 : f32
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<16x16xf16>
    %a = "tirx.alloc"() {scope = "wmma.matrix_a"} : () -> memref<16x16xf16>
    %b = "tirx.alloc"() {scope = "wmma.matrix_b"} : () -> memref<16x16xf16>
    %d = "tirx.alloc"() {scope = "wmma.accumulator"} : () -> memref<16x16xf32>
    "tirx.manual_sync"() ({
      "tirx.async_copy_scope"() ({
        %row = arith.floordivsi %t, %c2 : index
        %side = "tirx.floormod"(%t, %c2) : (index, index) -> index
        %start = arith.muli %side, %c8 : index
        "tirx.for"(%c0, %c8, %c1) ({
        ^body(%v: index):
          %column = arith.addi %start, %v : index
          %x = "tirx.load"(%X, %row, %column) : (memref<16x16xf16>, index, index) -> f16
          "tirx.store"(%S, %x, %row, %column) : (memref<16x16xf16>, f16, index, index) -> ()
          "tirx.yield"() : () -> ()
        }) {kind = "vectorized"} : (index, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) : () -> ()
      "tirx.async_commit"() {queue = 0} : () -> ()
      "tirx.async_wait"(%none) {queue = 0} : (i32) -> ()
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) : () -> ()
    %left = "tirx.data_pointer"(%a) : (memref<16x16xf16>) -> !llvm.ptr
    %right = "tirx.data_pointer"(%b) : (memref<16x16xf16>) -> !llvm.ptr
    %sums = "tirx.data_pointer"(%d) : (memref<16x16xf32>) -> !llvm.ptr
    %from = "tirx.data_pointer"(%S) : (memref<16x16xf16>) -> !llvm.ptr
    %to = "tirx.data_pointer"(%Y) : (memref<16x16xf32>) -> !llvm.ptr
    "tirx.fragment_fill"(%sums, %c0, %one) {shape = [16, 16, 16]} : (!llvm.ptr, index, f32) -> ()
    "tirx.fragment_load"(%left, %c0, %from, %c16) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.fragment_load"(%right, %c0, %from, %c16) {shape = [16, 16, 16], layout = "col_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.fragment_mma"(%sums, %c0, %left, %c0, %right, %c0, %sums, %c0) : (!llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.fragment_store"(%sums, %c0, %to, %c16) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
