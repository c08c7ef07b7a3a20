// RUN: tirx-opt %s --tirx-carry-bfloat16-as-integers | FileCheck %s

// CHECK-LABEL: func.func @moves_become_integer_moves
// CHECK-SAME:    (%[[A:.+]]: memref<4xi16>, %[[C:.+]]: i1, %{{.+}}: index) -> i16
// CHECK:         %[[ONE:.+]] = arith.bitcast %{{.+}} : bf16 to i16
// CHECK:         %[[X:.+]] = memref.load %[[A]]
// CHECK:         arith.select %[[C]], %[[X]], %[[ONE]] : i16
func.func @moves_become_integer_moves(%a: memref<4xbf16>, %c: i1, %i: index) -> bf16 {
  %one = arith.constant 1.0 : bf16
  %x = memref.load %a[%i] : memref<4xbf16>
  %y = arith.select %c, %x, %one : bf16
  return %y : bf16
}

llvm.func @foreign(bf16) -> bf16

// CHECK-LABEL: func.func @other_code_gets_the_real_type
// CHECK-SAME:    (%[[X:.+]]: i16, %{{.+}}: f16)
// CHECK:         %[[REAL:.+]] = arith.bitcast %[[X]] : i16 to bf16
// CHECK:         %[[RESULT:.+]] = llvm.call @foreign(%[[REAL]]) : (bf16) -> bf16
// CHECK:         arith.bitcast %[[RESULT]] : bf16 to i16
func.func @other_code_gets_the_real_type(%x: bf16, %half: f16) -> bf16 {
  %y = llvm.call @foreign(%x) : (bf16) -> bf16
  return %y : bf16
}
