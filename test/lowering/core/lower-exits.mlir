// RUN: tirx-opt %s --tirx-lower-exits --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @break_guards_the_rest_and_stops_the_loop
// CHECK-SAME:  (%{{.+}}: index, %{{.+}}: index, %[[FLAG:.+]]: i1, %{{.+}}: memref<16xf32>, %{{.+}}: f32)
// CHECK:       %[[BROKEN:.+]] = memref.alloca() : memref<i1>
// CHECK:       scf.while
// CHECK:       memref.load %[[BROKEN]]
// CHECK:       scf.condition
// CHECK:       scf.if %[[FLAG]]
// CHECK:       memref.store %true{{.*}}, %[[BROKEN]]
// CHECK:       %[[SKIP:.+]] = memref.load %[[BROKEN]]
// CHECK-NEXT:  scf.if %[[SKIP]]
// CHECK-NEXT:  } else {
// CHECK-NEXT:  "tirx.store"
func.func @break_guards_the_rest_and_stops_the_loop(%i: index, %j: index, %flag: i1, %A: memref<16xf32>, %x: f32) {
  %c1 = arith.constant 1 : index
  "tirx.for"(%i, %j, %c1) ({
  ^body(%k: index):
    scf.if %flag {
      "tirx.break"() : () -> ()
    }
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @continue_keeps_the_counted_loop
// CHECK-SAME:  (%{{.+}}: index, %{{.+}}: index, %[[FLAG:.+]]: i1, %{{.+}}: memref<16xf32>, %{{.+}}: f32)
// CHECK:       %[[SKIPPED:.+]] = memref.alloca() : memref<i1>
// CHECK:       "tirx.for"
// CHECK:       memref.store %false{{.*}}, %[[SKIPPED]]
// CHECK:       scf.if %[[FLAG]]
// CHECK:       } else {
// CHECK-NEXT:  "tirx.store"
func.func @continue_keeps_the_counted_loop(%i: index, %j: index, %flag: i1, %A: memref<16xf32>, %x: f32) {
  %c1 = arith.constant 1 : index
  "tirx.for"(%i, %j, %c1) ({
  ^body(%k: index):
    scf.if %flag {
      "tirx.continue"() : () -> ()
    }
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @break_leaves_the_outer_loop_alone
// CHECK:       "tirx.for"
// CHECK:       "tirx.while"
// CHECK:       }) : () -> ()
// CHECK-NEXT:  "tirx.store"
func.func @break_leaves_the_outer_loop_alone(%i: index, %j: index, %flag: i1, %A: memref<16xf32>, %x: f32) {
  %c1 = arith.constant 1 : index
  "tirx.for"(%i, %j, %c1) ({
  ^body(%k: index):
    "tirx.while"() ({
      "tirx.yield"(%flag) : (i1) -> ()
    }, {
      "tirx.break"() : () -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @both_returns_fill_one_slot
// CHECK-SAME:  (%{{.+}}: i1, %[[N:.+]]: i32, %[[M:.+]]: i32)
// CHECK:       %[[SLOT:.+]] = memref.alloca() : memref<i32>
// CHECK:       memref.store %[[N]], %[[SLOT]]
// CHECK:       } else {
// CHECK-NEXT:  memref.store %[[M]], %[[SLOT]]
// CHECK:       %[[RESULT:.+]] = memref.load %[[SLOT]]
// CHECK-NEXT:  return %[[RESULT]]
func.func @both_returns_fill_one_slot(%flag: i1, %n: i32, %m: i32) -> i32 {
  %r = "tirx.function_body"() ({
    scf.if %flag {
      "tirx.return"(%n) : (i32) -> ()
    }
    "tirx.yield"(%m) : (i32) -> ()
  }) : () -> i32
  return %r : i32
}

// CHECK-LABEL: func.func private @fails
// CHECK-SAME:  -> i1 attributes {tirx.can_fail}
func.func private @fails(%flag: i1) {
  scf.if %flag {
    "tirx.rethrow"() : () -> ()
  }
  return
}

// CHECK-LABEL: func.func @a_caller_fails_too_but_frees_its_memory
// CHECK-SAME:  -> i1 attributes {tirx.can_fail}
// CHECK:       %[[FAILED:.+]] = call @fails
// CHECK-NEXT:  scf.if %[[FAILED]]
// CHECK:       } else {
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  }
// CHECK-NEXT:  call @{{.*}}release
func.func @a_caller_fails_too_but_frees_its_memory(%word: i64, %flag: i1, %A: memref<16xf32>, %x: f32, %i: index) {
  %block = llvm.inttoptr %word : i64 to !llvm.ptr
  func.call @fails(%flag) : (i1) -> ()
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  "tirx.release"(%block) : (!llvm.ptr) -> ()
  return
}

// CHECK-LABEL: func.func @a_function_that_cannot_fail_is_unchanged
// CHECK-NOT:   tirx.can_fail
// CHECK:       "tirx.store"
// CHECK-NEXT:  return
func.func @a_function_that_cannot_fail_is_unchanged(%A: memref<16xf32>, %x: f32, %i: index) {
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  return
}

// -----

func.func @an_exit_leaves_only_known_regions() {
  scf.execute_region {
    // expected-error @below {{an exit or a failure cannot leave 'scf.execute_region'}}
    "tirx.rethrow"() : () -> ()
    scf.yield
  }
  return
}

// -----

func.func @a_failing_function_has_one_block() {
  cf.br ^next
^next:
  // expected-error @below {{only a function of one block can fail}}
  "tirx.rethrow"() : () -> ()
  return
}
