// RUN: tirx-opt %S/Inputs/every-stage.mlir --tirx-to-core > %t
// RUN: FileCheck %s --check-prefix=CORE < %t
// RUN: FileCheck %s --check-prefix=FAST < %t
// RUN: tirx-opt %S/Inputs/every-stage.mlir '--tirx-to-core=opt-level=0 fma=false' \
// RUN:   | FileCheck %s --check-prefix=PLAIN

// No tirx op or type is left, and there is no entry point yet.
// CORE:     func.func @kernel
// CORE-NOT: {{"tirx\.[a-z_]+"\(|!tirx\.|func @__tvm_ffi}}

// FAST-LABEL: func.func private @scale
// FAST:         math.fma {{.*}} : vector<{{[0-9]+}}xf32>

// PLAIN-LABEL: func.func private @scale
// PLAIN:         arith.mulf {{.*}} : f32
// PLAIN-NEXT:    arith.addf {{.*}} : f32
