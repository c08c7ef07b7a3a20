// RUN: tirx-opt %s --load-plugin %S/Inputs/plugin.py --transform-interpreter --split-input-file --verify-diagnostics | FileCheck %s

// A script in a file of its own can transform the whole input.
// RUN: tirx-opt %S/../../examples/relu.mlir --transform-preload-library=transform-library-paths=%S/Inputs/script.mlir --transform-interpreter | FileCheck %s --check-prefix=LIBRARY
// LIBRARY-NOT: "tirx.for"
// LIBRARY:     vector.load

// CHECK-LABEL: func.func @chosen
// CHECK-SAME:    test.label = "abab"
// CHECK-NEXT:    return
// CHECK:       func.func @other() {
// CHECK:       transform.apply_registered_pass "test-label" with options
module attributes {transform.with_named_sequence} {
  func.func @chosen(%x: i32) attributes {chosen} {
    // expected-remark @below {{seen}}
    %unused = arith.addi %x, %x : i32
    return
  }
  func.func @other() {
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match attributes {chosen} in %root : (!transform.any_op) -> !transform.any_op
    %two = transform.param.constant 2 -> !transform.any_param
    %labelled = transform.apply_registered_pass "test-label" with options = {"text" = "ab", "times" = %two} to %f
      : (!transform.any_op, !transform.any_param) -> !transform.any_op
    %sum = transform.structured.match ops {["arith.addi"]} in %labelled : (!transform.any_op) -> !transform.any_op
    transform.debug.emit_remark_at %sum, "seen" : !transform.any_op
    %clean = transform.apply_registered_pass "cse" to %labelled : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  func.func @f() {
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops {["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{'tirx-lower-calls' is restricted to 'builtin.module', and cannot run on 'func.func'}}
    %g = transform.apply_registered_pass "tirx-lower-calls" to %f : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    // expected-error @below {{cannot apply transform to itself (or one of its ancestors)}}
    %core = transform.apply_registered_pass "tirx-to-core" to %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
