// RUN: tirx-opt %s --tirx-annotate-purity | FileCheck %s
// RUN: tirx-opt %s --tirx-annotate-purity --cse --canonicalize | FileCheck %s --check-prefix=KEPT

func.func private @sinf(f32) -> f32

// CHECK: func.func @reads_and_asserts{{.*}} {tirx.pure = true}
func.func @reads_and_asserts(%a: memref<8xf32>, %i: index, %holds: i1) -> f32 {
  "tirx.assert"(%holds) {kind = "ValueError", message = ["no"]} : (i1) -> ()
  %x = "tirx.load"(%a, %i) : (memref<8xf32>, index) -> f32
  return %x : f32
}

// CHECK: func.func @calls_a_pure_function_twice{{.*}} {tirx.pure = true}
// KEPT-LABEL:   func.func @calls_a_pure_function_twice
// KEPT-COUNT-2: call @reads_and_asserts
func.func @calls_a_pure_function_twice(%a: memref<8xf32>, %i: index, %holds: i1) {
  %x = func.call @reads_and_asserts(%a, %i, %holds) : (memref<8xf32>, index, i1) -> f32
  %y = func.call @reads_and_asserts(%a, %i, %holds) : (memref<8xf32>, index, i1) -> f32
  return
}

// CHECK: func.func @calls_an_extern_that_only_reads{{.*}} {tirx.pure = true}
func.func @calls_an_extern_that_only_reads(%x: f32) -> f32 {
  %y = "tirx.call"() ({
    %z = func.call @sinf(%x) : (f32) -> f32
    "tirx.yield"(%z) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  return %y : f32
}

// CHECK: func.func @stores_to_either_of_its_own{{.*}} {tirx.pure = true}
func.func @stores_to_either_of_its_own(%which: i1, %x: f32, %i: index) {
  %first = "tirx.alloc"() : () -> memref<8xf32>
  %second = memref.alloca() : memref<8xf32>
  %either = arith.select %which, %first, %second : memref<8xf32>
  %data = "tirx.data_pointer"(%either) : (memref<8xf32>) -> !llvm.ptr
  %view = "tirx.view"(%data) : (!llvm.ptr) -> memref<2xf32>
  memref.store %x, %view[%i] : memref<2xf32>
  return
}

// CHECK: func.func @may_store_to_its_argument{{.*}} {tirx.pure = false}
func.func @may_store_to_its_argument(%a: memref<8xf32>, %which: i1, %x: f32) {
  %own = "tirx.alloc"() : () -> memref<8xf32>
  %either = scf.if %which -> memref<8xf32> {
    scf.yield %own : memref<8xf32>
  } else {
    scf.yield %a : memref<8xf32>
  }
  linalg.fill ins(%x : f32) outs(%either : memref<8xf32>)
  return
}

// CHECK: func.func @copies_from_its_argument{{.*}} {tirx.pure = true}
func.func @copies_from_its_argument(%a: memref<8xf32>) {
  %own = "tirx.alloc"() : () -> memref<8xf32>
  memref.copy %a, %own : memref<8xf32> to memref<8xf32>
  return
}

// CHECK: func.func @recurses{{.*}} {tirx.pure = true}
func.func @recurses() {
  func.call @recurses() : () -> ()
  return
}

// CHECK: func.func @starts_an_impure_cycle{{.*}} {tirx.pure = false}
func.func @starts_an_impure_cycle(%x: f32) {
  func.call @closes_the_cycle(%x) : (f32) -> ()
  return
}

// CHECK: func.func @closes_the_cycle{{.*}} {tirx.pure = false}
func.func @closes_the_cycle(%x: f32) {
  func.call @starts_an_impure_cycle(%x) : (f32) -> ()
  %y = func.call @sinf(%x) : (f32) -> f32
  return
}
