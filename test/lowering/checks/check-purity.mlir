// RUN: tirx-opt %s --tirx-check-purity=function=main --split-input-file --verify-diagnostics

func.func @main(%a: memref<8xf32>, %x: f32, %i: index) {
  %own = "tirx.alloc"() : () -> memref<8xf32>
  "tirx.store"(%own, %x, %i) : (memref<8xf32>, f32, index) -> ()
  // expected-error @+1 {{'main' is impure: it stores to its argument 0}}
  "tirx.store"(%a, %x, %i) : (memref<8xf32>, f32, index) -> ()
  "tirx.store"(%a, %x, %i) : (memref<8xf32>, f32, index) -> ()
  return
}

// -----

func.func @main(%x: i32) {
  %slot = "tirx.static_handle"() : () -> !llvm.ptr
  // expected-error @+1 {{'main' is impure: it stores to memory that it did not allocate}}
  llvm.store %x, %slot : i32, !llvm.ptr
  return
}

// -----

func.func private @puts()

func.func private @greet() {
  // expected-note @+1 {{'greet' is impure: it calls 'puts', whose effects are unknown}}
  func.call @puts() : () -> ()
  return
}

func.func @main() {
  // expected-error @+1 {{'main' is impure: it calls 'greet'}}
  func.call @greet() : () -> ()
  return
}

// -----

func.func @main(%arguments: !llvm.ptr, %count: i64) {
  // expected-error @+1 {{'main' is impure: it calls the packed function 'log'}}
  %r = "tirx.call_packed"(%arguments, %count) {callee = "log"} : (!llvm.ptr, i64) -> i64
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{'main' is impure: 'llvm.call_intrinsic' may update state}}
  llvm.call_intrinsic "llvm.debugtrap"() : () -> ()
  return
}

// -----

// expected-error @+1 {{the module defines no function 'main'; did you mean 'mains'?}}
module {
  func.func @mains() {
    return
  }
}
