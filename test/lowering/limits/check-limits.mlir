// RUN: tirx-opt %s --tirx-check-limits --split-input-file --verify-diagnostics

func.func @at_the_limits(%wide: vector<64x64xf32>, %long: i1024) attributes {note = "i9999"} {
  return
}

// -----

// expected-error @below {{a vector has at most 4096 elements, unlike vector<64x65xf32>}}
func.func @too_wide(%tensor: memref<2xvector<64x65xf32>>) {
  return
}

// -----

func.func @too_long(%x: i32) {
  // expected-error @below {{an integer has at most 1024 bits, unlike i1025}}
  %long = arith.extsi %x : i32 to i1025
  return
}

// -----

// expected-error @below {{a global has at most 67108864 elements}}
memref.global "private" @ones : memref<10000000000xf32> = dense<1.0>
