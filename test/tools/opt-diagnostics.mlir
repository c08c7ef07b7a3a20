// RUN: tirx-opt %s --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not tirx-opt %s -split-input-file 2>&1 >/dev/null | FileCheck %s --check-prefix=PLAIN

func.func @same_line() {
  // PLAIN: opt-diagnostics.mlir:[[# @LINE + 1]]:10: error: use of undeclared SSA value name
  return %missing : i32 // expected-error {{undeclared SSA value}}
}

// -----

func.func @offsets_and_notes() {
  // expected-note @+1 {{previously defined here}}
  %x = arith.constant 0 : i32
  // PLAIN: opt-diagnostics.mlir:[[# @LINE + 1]]:3: error: redefinition
  %x = arith.constant 1 : i32
  // expected-error @-1 {{redefinition of SSA value '%x'}}
  return
}

// -----

func.func @a_regular_expression() -> i32 {
  // expected-error-re @below {{has {{[0-9]+}} {{[[:alpha:]]+}}, but {{.*}} returns 1}}
  return
}

// -----

func.func @above_skips_other_expectations() {
  %x = arith.constant 0 : i32 %x = arith.constant 1 : i32
  // expected-error @above {{redefinition}}
  // expected-note @above {{previously defined}}
  return
}

// -----

// CHECK-LABEL: func.func @a_valid_part_is_printed
func.func @a_valid_part_is_printed() {
  return
}
