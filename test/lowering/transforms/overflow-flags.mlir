// RUN: tirx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @constants_that_wrap_lose_the_promise
// CHECK-COUNT-3: arith.{{addi|muli}} {{%.+}}, {{%[^ ]+}} : i32
func.func @constants_that_wrap_lose_the_promise(%x: i32) -> (i32, i32, i32) {
  %least = arith.constant -2147483648 : i32
  %five = arith.constant 5 : i32
  %billion = arith.constant 1000000000 : i32
  %lifted = arith.subi %x, %least overflow<nsw> : i32
  %first = arith.addi %lifted, %five overflow<nsw> : i32
  %once = arith.addi %x, %billion overflow<nsw> : i32
  %twice = arith.addi %billion, %once overflow<nsw> : i32
  %second = arith.addi %twice, %billion overflow<nsw> : i32
  %scaled = arith.muli %x, %five overflow<nsw> : i32
  %third = arith.muli %scaled, %billion overflow<nsw> : i32
  return %first, %second, %third : i32, i32, i32
}

// CHECK-LABEL: func.func @constants_that_fit_keep_it
// CHECK:         %[[SUM:.+]] = arith.constant 2000000000 : i32
// CHECK:         arith.addi {{%.+}}, %[[SUM]] overflow<nsw>
func.func @constants_that_fit_keep_it(%x: i32) -> i32 {
  %billion = arith.constant 1000000000 : i32
  %once = arith.addi %x, %billion overflow<nsw> : i32
  %twice = arith.addi %once, %billion overflow<nsw> : i32
  return %twice : i32
}
