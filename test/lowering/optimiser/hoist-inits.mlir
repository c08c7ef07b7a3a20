// RUN: tirx-opt %s --tirx-explain --tirx-hoist-inits --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @the_first_iterations_store_moves_out(
// CHECK:       "tirx.store"
// CHECK:       "tirx.for"
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @the_first_iterations_store_moves_out(%A: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{has what only its first iteration does moved before it}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %holds = arith.cmpi eq, %k, %c0 : index
    scf.if %holds {
      "tirx.store"(%S, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s, %a : f32
    "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_may_not_run_is_tested_first(
// CHECK-SAME:  %[[M:[^ ]+]]: index, %[[N:[^ ]+]]: index)
// CHECK:       %[[RUNS:.+]] = arith.cmpi slt, %[[M]], %[[N]]
// CHECK:       scf.if %[[RUNS]]
// CHECK:       "tirx.store"
// CHECK:       "tirx.for"
func.func @a_loop_that_may_not_run_is_tested_first(%S: memref<1xf32>, %m: index, %n: index) attributes {tirx.noalias} {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  // expected-remark @below {{moved before it}}
  "tirx.for"(%m, %n, %c1) ({
  ^body(%k: index):
    %holds = arith.cmpi eq, %k, %m : index
    scf.if %holds {
      "tirx.store"(%S, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_store_after_a_load_of_its_tensor_stays(%A: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %before = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %holds = arith.cmpi eq, %k, %c0 : index
    scf.if %holds {
      "tirx.store"(%S, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.store"(%A, %before, %k) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @another_iteration_is_not_the_first(%S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %holds = arith.cmpi eq, %k, %c1 : index
    scf.if %holds {
      "tirx.store"(%S, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_store_after_another_stays(%A: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %a = "tirx.load"(%A, %k) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s, %a : f32
    "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    %holds = arith.cmpi eq, %k, %c0 : index
    scf.if %holds {
      "tirx.store"(%S, %zero, %c0) : (memref<1xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_independent_loop_is_copied_around_it(
// CHECK:       "tirx.for"
// CHECK-NEXT:  ^bb0(%[[J:.+]]: index):
// CHECK-NEXT:  "tirx.store"(%{{.+}}, %{{.+}}, %[[J]])
// CHECK:       name = "j"
// CHECK-NOT:   scf.if
// CHECK:       name = "k"
func.func @an_independent_loop_is_copied_around_it(%A: memref<64x8xf32>, %S: memref<8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{moved before it}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%j: index):
      %holds = arith.cmpi eq, %k, %c0 : index
      scf.if %holds {
        "tirx.store"(%S, %zero, %j) : (memref<8xf32>, f32, index) -> ()
      }
      %s = "tirx.load"(%S, %j) : (memref<8xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %j) : (memref<64x8xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %j) : (memref<8xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_loop_whose_iterations_meet_keeps_it(%A: memref<64x8xf32>, %S: memref<8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%j: index):
      %holds = arith.cmpi eq, %k, %c0 : index
      scf.if %holds {
        "tirx.store"(%S, %zero, %j) : (memref<8xf32>, f32, index) -> ()
      }
      %s = "tirx.load"(%S, %c1) : (memref<8xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %j) : (memref<64x8xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %j) : (memref<8xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}
