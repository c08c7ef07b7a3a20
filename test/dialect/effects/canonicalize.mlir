// RUN: tirx-opt %s --canonicalize | FileCheck %s

func.func private @f(f32) -> f32

// CHECK-LABEL: func.func @unused_values_go
// CHECK-NEXT:  return
func.func @unused_values_go(%A: memref<16xf32>, %i: index, %n: i32, %m: i32, %x: f32) {
  %loaded = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
  %local = "tirx.alloc"() : () -> memref<4xf32>
  %rest = "tirx.floormod"(%n, %m) : (i32, i32) -> i32
  %address = "tirx.address_of"(%A, %i) : (memref<16xf32>, index) -> !llvm.ptr
  %noted = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "annotation"} : () -> f32
  %computed = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "pure"} : () -> f32
  %read = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  return
}

// CHECK-LABEL: func.func @effects_stay_though_nothing_uses_them
// CHECK:       "tirx.store"
// CHECK:       func.call @f
// CHECK:       "tirx.call_packed"
// CHECK:       "tirx.symbol"
// CHECK:       "tirx.expect"
// CHECK:       "tirx.assert"
func.func @effects_stay_though_nothing_uses_them(%A: memref<16xf32>, %x: f32, %i: index, %p: !llvm.ptr, %word: i64, %dynamic: memref<?xf32>, %flag: i1) {
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  %updated = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "update_state"} : () -> f32
  %packed = "tirx.call_packed"(%p, %word) {callee = "g"} : (!llvm.ptr, i64) -> i64
  %size = "tirx.symbol"(%dynamic, %word) {label = "n"} : (memref<?xf32>, i64) -> i32
  "tirx.expect"(%dynamic, %i) : (memref<?xf32>, index) -> ()
  "tirx.assert"(%flag) {kind = "ValueError", message = []} : (i1) -> ()
  return
}

// CHECK-LABEL: func.func @a_branch_that_only_exits_stays
// CHECK-SAME:  (%{{.+}}: i32, %{{.+}}: i32, %[[FLAG:.+]]: i1, %{{.+}}: memref<16xf32>, %{{.+}}: f32, %{{.+}}: index)
// CHECK:       scf.if %[[FLAG]]
// CHECK-NEXT:  "tirx.break"
// CHECK-NOT:   "tirx.continue"
// CHECK:       "tirx.store"
func.func @a_branch_that_only_exits_stays(%n: i32, %m: i32, %flag: i1, %A: memref<16xf32>, %x: f32, %i: index) {
  %false = arith.constant false
  "tirx.for"(%n, %m, %n) ({
  ^body(%k: i32):
    scf.if %flag {
      "tirx.break"() : () -> ()
    }
    scf.if %false {
      "tirx.continue"() : () -> ()
    }
    "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i32, i32, i32) -> ()
  return
}
