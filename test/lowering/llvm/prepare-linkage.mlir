// RUN: tirx-opt %s --tirx-prepare-linkage --split-input-file --verify-diagnostics | FileCheck %s

func.func private @cosine(f32) -> f32 attributes {tirx.symbol = "cosf"}

// CHECK-LABEL: func.func private @tirx.fn.memset
// CHECK-SAME:    llvm.linkage = #llvm.linkage<internal>
func.func private @memset() {
  return
}

// CHECK-LABEL: func.func @a_private_function_cannot_capture_a_c_name
// CHECK-NOT:   internal
// CHECK:       call @tirx.fn.memset()
func.func @a_private_function_cannot_capture_a_c_name() {
  func.call @memset() : () -> ()
  return
}

// CHECK-LABEL: func.func @only_a_call_with_an_effect_kind_gets_promises
// CHECK:       llvm.mlir.addressof @cosf
// CHECK-NEXT:  llvm.call {{.*}}memory_effects<other = none
// CHECK:       llvm.mlir.addressof @cosf
// CHECK-NOT:   memory_effects
// CHECK:       llvm.func @cosf({{.*}}"nobuiltin"
func.func @only_a_call_with_an_effect_kind_gets_promises(%x: f32) {
  %pure = func.call @cosine(%x) {tirx.effect = "pure"} : (f32) -> f32
  %plain = func.call @cosine(%x) : (f32) -> f32
  return
}

// -----

func.func private @takes_memref(memref<16xf32>)
func.func @an_extern_has_a_c_type(%A: memref<16xf32>) {
  // expected-error @below {{the extern function has the type (memref<16xf32>) -> (), which C has not}}
  func.call @takes_memref(%A) : (memref<16xf32>) -> ()
  return
}

// -----

func.func private @reserved() attributes {tirx.symbol = "llvm.trap"}
func.func @an_extern_is_no_intrinsic() {
  // expected-error @below {{'llvm.trap' cannot name an extern function}}
  func.call @reserved() : () -> ()
  return
}

// -----

func.func private @alias() attributes {tirx.symbol = "kernel"}
func.func @kernel() {
  // expected-error @below {{the extern function 'kernel' is an entry point of this module}}
  func.call @alias() : () -> ()
  return
}

// -----

func.func @an_intrinsic_has_a_plain_name() {
  // expected-error @below {{'llvm.no such' cannot name an LLVM intrinsic}}
  llvm.call_intrinsic "llvm.no such"() : () -> ()
  return
}
