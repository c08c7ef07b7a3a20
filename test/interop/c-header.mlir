// RUN: tirx-translate --mlir-to-c-header %s | FileCheck %s
// RUN: sed -e 's/"count"/"a b"/' %s | not tirx-translate --mlir-to-c-header 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: echo "" | not tirx-translate --mlir-to-c-header 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: error: the program has no public function

// CHECK:      int __tvm_ffi_count(
// CHECK:      // count(X: Tensor([4], float32), int: uint8, a\n#error */: float16, int: bool)
// CHECK-NEXT: static inline int kernel_count(const DLTensor* arg_X, uint8_t arg1, float arg_a_error_, bool arg3, uint32_t* result) {
// NAME: error: C cannot spell the name 'a b'; set another as 'global_symbol'
func.func @f(%x: memref<4xf32> {tirx.name = "X"}, %a: i8 {tirx.dtype = "uint8", tirx.name = "int"},
             %b: f16 {tirx.name = "a\0A#error */"}, %c: i1 {tirx.name = "int"})
    -> (i32 {tirx.dtype = "uint32"}) attributes {global_symbol = "count"} {
  %one = arith.constant 1 : i32
  return %one : i32
}

// CHECK-NOT: hidden
func.func private @hidden() {
  return
}
