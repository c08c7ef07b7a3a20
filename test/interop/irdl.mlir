// REQUIRES: stock-mlir
// DEFINE: %{check} = %mlir-opt --irdl-file %S/../../dialect/tirx_dialect/tirx.irdl.mlir
// RUN: %{check} %s --split-input-file --verify-diagnostics

// With a stock terminator after each of ours, every op passes, and calls find their callees.
// RUN: sed -e 's/"tirx.yield".*/& llvm.unreachable/' %S/../dialect/round-trip.mlir | %{check} -o %t

func.func @an_unknown_op() {
  // expected-error @below {{unregistered operation 'tirx.lode' found in dialect ('tirx')}}
  "tirx.lode"() : () -> ()
  return
}

// -----

func.func @a_missing_operand(%a: i32) {
  // expected-error @below {{expects exactly 2 operands, but got 1}}
  %r = "tirx.floormod"(%a) : (i32) -> i32
  return
}

// -----

func.func @types_that_must_agree(%a: i32, %b: i64) {
  // expected-error @below {{expected 'i32' but got 'i64'}}
  %r = "tirx.floormod"(%a, %b) : (i32, i64) -> i32
  return
}

// -----

func.func @a_missing_attribute() {
  // expected-error @below {{attribute "text" is expected but not provided}}
  %r = "tirx.string"() : () -> !llvm.ptr
  return
}

// -----

func.func @an_attribute_of_another_kind() {
  // expected-error @below {{expected base attribute 'builtin.string'}}
  %r = "tirx.string"() {text = 1} : () -> !llvm.ptr
  return
}

// -----

func.func @irdl_cannot_call_our_yield_a_terminator() {
  "tirx.device_scope"() ({
    // expected-error @below {{block with no terminator}}
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @only_our_verifier_counts_indices(%x: memref<4x4xf32>, %i: index) {
  %r = "tirx.load"(%x, %i) : (memref<4x4xf32>, index) -> f32
  return
}
