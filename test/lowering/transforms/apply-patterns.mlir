// RUN: tirx-opt %s --load-plugin %S/Inputs/patterns.py --tirx-apply-patterns --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @what_a_pattern_builds_is_offered_too
// CHECK-SAME:    (%[[X:.+]]: i32, %[[Y:.+]]: i32)
// CHECK-NEXT:    %[[OR:.+]] = arith.ori %[[X]], %[[X]]
// CHECK-NEXT:    %[[KEPT:.+]] = arith.maxsi %[[X]], %[[Y]]
// CHECK-NEXT:    return %[[OR]], %[[KEPT]]
func.func @what_a_pattern_builds_is_offered_too(%x: i32, %y: i32) -> (i32, i32) {
  %same = arith.maxsi %x, %x : i32
  %different = arith.maxsi %x, %y : i32
  return %same, %different : i32, i32
}

// -----

func.func @endless(%x: i32) -> i32 {
  // expected-error @below {{a pattern still matches here after 10 rounds}}
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}

// -----

func.func @too_few_values(%x: i32) -> i32 {
  // expected-error @below {{the rewrite of 'arith.muli' gave 0 values for its 1 results}}
  %product = arith.muli %x, %x : i32
  return %product : i32
}
