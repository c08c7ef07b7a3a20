// RUN: tirx-opt %S/Inputs/every-stage.mlir --tirx-to-llvm > %t
// RUN: FileCheck %s --check-prefix=ENTRY < %t
// RUN: FileCheck %s --check-prefix=ONLY-LLVM < %t

// ENTRY: llvm.func @__tvm_ffi_kernel(

// ONLY-LLVM:     module
// ONLY-LLVM-NOT: {{ (arith|cf|func|math|memref|scf|ub|vector|builtin)\.|"tirx\.[a-z_]+"\(}}

// The pipeline is its two halves, which can meet in text.
// RUN: tirx-opt %S/Inputs/every-stage.mlir --tirx-to-core | tirx-opt --tirx-core-to-llvm | diff - %t
