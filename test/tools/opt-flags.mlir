// Passes run in the order of their flags, which take one dash or two, and options.
// RUN: tirx-opt %s -cse --canonicalize | FileCheck %s --check-prefix=FOLDED
// RUN: tirx-opt --canonicalize="max-iterations=5 top-down=true" < %s | FileCheck %s --check-prefix=FOLDED
// RUN: tirx-opt %s --pass-pipeline="builtin.module(func.func(cse,canonicalize))" | FileCheck %s --check-prefix=FOLDED
// FOLDED: arith.constant 5 : i32
// FOLDED-NOT: arith.addi

// RUN: tirx-opt %S/../../examples/relu.mlir --tirx-vectorize=vector-bits=128 | FileCheck %s --check-prefix=VECTOR
// RUN: tirx-opt %S/../../examples/relu.mlir --tirx-to-core="opt-level=0 fma=false" | FileCheck %s --check-prefix=SCALAR
// VECTOR: arith.maximumf {{.*}} vector<
// SCALAR-NOT: vector<
// SCALAR: scf.for
// SCALAR-NOT: vector<

// Passes on functions, and on the function interface, are nested for the user.
// RUN: tirx-opt %s --llvm-request-c-wrappers --tosa-to-linalg | FileCheck %s --check-prefix=NESTED
// NESTED: llvm.emit_c_interface

// RUN: tirx-opt %s --mlir-print-op-generic | FileCheck %s --check-prefix=GENERIC
// GENERIC: "arith.addi"

// RUN: tirx-opt %s --emit-bytecode -o %t.mlirbc
// RUN: tirx-opt %t.mlirbc --mlir-print-debuginfo | FileCheck %s --check-prefix=LOCATED

// RUN: echo '"other.op"() : () -> ()' > %t.mlir
// RUN: not tirx-opt %t.mlir
// RUN: tirx-opt %t.mlir --allow-unregistered-dialect | FileCheck %s --check-prefix=OTHER
// OTHER: "other.op"

// RUN: tirx-opt %S/../dialect/round-trip.mlir --verify-roundtrip -o %t.out

// RUN: tirx-opt %s -mlir-print-debuginfo=1 -mlir-print-local-scope -mlir-print-op-generic=false | FileCheck %s --check-prefix=LOCAL
// LOCAL: arith.addi {{.*}} loc("{{.*}}opt-flags.mlir":

// RUN: tirx-opt -help | FileCheck %s --check-prefix=HELP
// HELP: --tirx-to-core[="opt-level=3
// HELP: --tirx-vectorize

// RUN: tirx-opt --version | FileCheck %s --check-prefix=VERSION
// VERSION: tirx-opt {{[0-9]+}}.

// LOCATED: opt-flags.mlir":[[# @LINE + 1]]:1
func.func @five() -> i32 {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %sum = arith.addi %two, %three : i32
  return %sum : i32
}
