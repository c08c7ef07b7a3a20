// RUN: tirx-opt %s --tirx-normalize-indices=bits=32 --split-input-file --verify-diagnostics

func.func @an_operand(%n: i64) -> index {
  %large = arith.constant 2147483648 : i64
  // expected-error @+1 {{the constant 2147483648 does not fit in int32}}
  %sum = arith.addi %n, %large overflow<nsw> : i64
  %at = arith.index_cast %sum : i64 to index
  return %at : index
}

// -----

func.func @a_whole_index(%a: memref<?xi8>) -> i8 {
  %at = arith.constant 4294967296 : index
  // expected-error @+1 {{the constant 4294967296 does not fit in int32}}
  %x = "tirx.load"(%a, %at) : (memref<?xi8>, index) -> i8
  return %x : i8
}

// -----

// expected-error @+1 {{the size 2147483648 does not fit in int32}}
func.func @a_shape(%a: memref<2147483648xi8>) {
  return
}

// -----

func.func @data_may_be_large(%n: i64) -> i64 {
  %large = arith.constant 2147483648 : i64
  %sum = arith.addi %n, %large overflow<nsw> : i64
  return %sum : i64
}
