// RUN: tirx-opt %s --tirx-hoist-conditions | FileCheck %s
// RUN: tirx-opt %s --tirx-hoist-conditions=max-ops=4 | FileCheck %s --check-prefix=SMALL
// SMALL-NOT: scf.if
// SMALL:     "tirx.for"

// CHECK-LABEL: func.func @each_branch_gets_a_loop
// CHECK-NOT:     "tirx.for"
// CHECK:         scf.if
// CHECK-NEXT:      "tirx.for"
// CHECK-NEXT:      ^bb0
// CHECK-NEXT:        "tirx.store"
// CHECK:         } else {
// CHECK-NEXT:      "tirx.for"
// CHECK-NEXT:      ^bb0
// CHECK-NEXT:        "tirx.break"
func.func @each_branch_gets_a_loop(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    scf.if %p {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    } else {
      "tirx.break"() : () -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_load_runs_only_if_the_loop_does
// CHECK:         %[[RUNS:.+]] = arith.cmpi slt
// CHECK-NEXT:    scf.if %[[RUNS]]
// CHECK-NEXT:      "tirx.load"
// CHECK-NEXT:      %[[C:.+]] = arith.cmpi eq
// CHECK-NEXT:      scf.if %[[C]]
// CHECK-NEXT:        "tirx.for"
// CHECK-NOT:     "tirx.for"
func.func @a_load_runs_only_if_the_loop_does(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    %v = "tirx.load"(%x, %zero) : (memref<?xindex>, index) -> index
    %c = arith.cmpi eq, %v, %one : index
    scf.if %c {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @so_does_a_division
// CHECK:         %[[RUNS:.+]] = arith.cmpi slt
// CHECK-NEXT:    scf.if %[[RUNS]]
// CHECK-NEXT:      arith.divsi
// CHECK-NEXT:      %[[C:.+]] = arith.cmpi eq
// CHECK-NEXT:      scf.if %[[C]]
// CHECK-NEXT:        "tirx.for"
// CHECK-NOT:     "tirx.for"
func.func @so_does_a_division(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    %v = arith.divsi %one, %n : index
    %c = arith.cmpi eq, %v, %one : index
    scf.if %c {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_varying_condition_stays
// CHECK-NOT:     scf.if
// CHECK:         "tirx.for"
// CHECK:           arith.cmpi eq
// CHECK-NEXT:      scf.if
func.func @a_varying_condition_stays(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    %v = arith.addi %i, %n : index
    %c = arith.cmpi eq, %v, %one : index
    scf.if %c {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_load_that_a_store_may_change_stays
// CHECK-NOT:     scf.if
// CHECK:         "tirx.for"
// CHECK:           arith.cmpi eq
// CHECK-NEXT:      scf.if
func.func @a_load_that_a_store_may_change_stays(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    %v = "tirx.load"(%x, %zero) : (memref<?xindex>, index) -> index
    %c = arith.cmpi eq, %v, %one : index
    scf.if %c {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_load_after_an_assert_stays
// CHECK-NOT:     scf.if
// CHECK:         "tirx.for"
// CHECK:           arith.cmpi eq
// CHECK-NEXT:      scf.if
func.func @a_load_after_an_assert_stays(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    "tirx.assert"(%p) {kind = "ValueError", message = ["no"]} : (i1) -> ()
    %v = "tirx.load"(%x, %zero) : (memref<?xindex>, index) -> index
    %c = arith.cmpi eq, %v, %one : index
    scf.if %c {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_load_that_a_call_may_change_stays
// CHECK-NOT:     scf.if
// CHECK:         "tirx.for"
// CHECK:           arith.cmpi eq
// CHECK-NEXT:      scf.if
func.func @a_load_that_a_call_may_change_stays(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: index):
    %v = "tirx.load"(%x, %zero) : (memref<?xindex>, index) -> index
    %c = arith.cmpi eq, %v, %one : index
    scf.if %c {
      "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
    }
    func.call @extern() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}
func.func private @extern()

// CHECK-LABEL: func.func @a_barrier_is_not_copied
// CHECK-NOT:     scf.if
// CHECK:         "tirx.for"
// CHECK:           arith.cmpi eq
// CHECK-NEXT:      scf.if
func.func @a_barrier_is_not_copied(%x: memref<?xindex>, %y: memref<?xindex>, %n: index, %p: i1) attributes {tirx.noalias} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  "tirx.launch_thread"(%n) ({
  ^bb0(%thread: index):
    "tirx.for"(%zero, %n, %one) ({
    ^bb0(%i: index):
      %v = arith.addi %thread, %n : index
      %c = arith.cmpi eq, %v, %one : index
      scf.if %c {
        "tirx.store"(%y, %n, %i) : (memref<?xindex>, index, index) -> ()
      }
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_does_not_run_gives_its_initial_values
// CHECK-SAME:    %[[START:[a-z0-9]+]]: i32)
// CHECK:         %[[RESULT:.+]] = scf.if
// CHECK:           arith.divsi
// CHECK-COUNT-2:   scf.for
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %[[START]]
// CHECK:         return %[[RESULT]]
func.func @a_loop_that_does_not_run_gives_its_initial_values(%a: i32, %b: i32, %start: i32) -> i32 {
  %one = arith.constant 1 : i32
  %total = scf.for %i = %a to %b step %one iter_args(%sum = %start) -> i32 : i32 {
    %quotient = arith.divsi %a, %b : i32
    %c = arith.cmpi eq, %quotient, %one : i32
    %term = scf.if %c -> i32 {
      scf.yield %i : i32
    } else {
      scf.yield %one : i32
    }
    %next = arith.addi %sum, %term : i32
    scf.yield %next : i32
  }
  return %total : i32
}
