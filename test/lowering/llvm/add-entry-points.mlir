// RUN: tirx-opt %s --tirx-add-entry-points --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func private @only(
// CHECK-LABEL: func.func @__tvm_ffi_only(
// CHECK-SAME:    !llvm.ptr, %{{.+}}: !llvm.ptr, %{{.+}}: i32, %{{.+}}: !llvm.ptr) -> i32
// CHECK:         %[[REFUSED:.+]] = call @{{.*}}check_arguments
// CHECK:         %[[ACCEPTED:.+]] = arith.cmpi eq, %[[REFUSED]]
// CHECK:         scf.if %[[ACCEPTED]]
// CHECK:         func.call @only
// CHECK:         } else {
// CHECK-NEXT:    arith.constant -1
// CHECK-LABEL: func.func @__tvm_ffi_main(
func.func @only(%A: memref<16xf32>) {
  return
}

// -----

// CHECK-LABEL: func.func private @hidden(
// CHECK-NOT:   @__tvm_ffi_hidden
// CHECK:       func.func @__tvm_ffi_first(
// CHECK:       func.func @__tvm_ffi_renamed(
// CHECK-NOT:   @__tvm_ffi_main
func.func private @hidden() {
  return
}

func.func @first() {
  return
}

func.func @second() attributes {global_symbol = "renamed"} {
  return
}

// -----

func.func @taken() {
  return
}

// expected-error @below {{'taken' cannot name this entry function}}
func.func @again() attributes {global_symbol = "taken"} {
  return
}

// -----

func.func private @__tvm_ffi_clash()

// expected-error @below {{the module already has a symbol named '__tvm_ffi_clash'}}
func.func @clash() {
  return
}

// -----

// expected-error @below {{an entry function returns at most one value}}
func.func @two_results(%n: i32, %m: i32) -> (i32, i32) {
  return %n, %m : i32, i32
}

// -----

// expected-error @below {{an entry function cannot take or return vector<4xf32>}}
func.func @a_vector(%v: vector<4xf32>) {
  return
}

// -----

// expected-error @below {{"float33" names no dtype}}
func.func @an_unknown_dtype(%x: f32 {tirx.dtype = "float33"}) {
  return
}

// -----

// expected-error @below {{the dtype 'uint8' is not held as f32}}
func.func @another_dtype(%x: f32 {tirx.dtype = "uint8"}) {
  return
}

// -----

// expected-error @below {{the last dimension must hold the 4 lanes}}
func.func @missing_lanes(%A: memref<16xf32> {tirx.dtype = "float32x4"}) {
  return
}

// -----

// expected-error @below {{a tensor argument has at most 64 dimensions}}
func.func @too_many_dimensions(%A: memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  return
}
