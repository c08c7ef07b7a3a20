// RUN: tirx-opt %s --split-input-file --verify-diagnostics --load-plugin %S/../../examples/vendor_region.py

// Neither tirx.load in a comment nor one in a string is the fault.
func.func @ours(%a: i32 {tirx.name = "tirx.load"}) -> i32 attributes {tirx.noalias} {
  %b = arith.addi %a, %a : i32
  // expected-error@+1 {{'tirx.floormod' has no custom form; write it in the generic one}}
  %c = tirx.floormod %a, %b : i32
  return %c : i32
}

// -----

func.func @a_plugins(%a: memref<4xf32>) {
  // expected-error@+1 {{'acme.stream' has no custom form}}
  acme.stream %a {}
  return
}
