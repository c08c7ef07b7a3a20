// RUN: tirx-opt %s --tirx-explain --tirx-peel-guards --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @the_interior_loses_its_test(
// CHECK:       arith.cmpi
// CHECK:       tirx.settled
// CHECK:       %[[TRUE:.+]] = arith.constant true
// CHECK:       scf.if %[[TRUE]]
func.func @the_interior_loses_its_test(%A: memref<1000xf32>, %B: memref<1000xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1000 = arith.constant 1000 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{runs from 2 to 1000 with no test for the edges}}
  "tirx.for"(%c0, %c1000, %c1) ({
  ^body(%i: index):
    %holds = arith.cmpi sge, %i, %c2 : index
    %chosen = scf.if %holds -> f32 {
      %at = arith.subi %i, %c2 : index
      %a = "tirx.load"(%A, %at) : (memref<1000xf32>, index) -> f32
      scf.yield %a : f32
    } else {
      scf.yield %zero : f32
    }
    "tirx.store"(%B, %chosen, %i) : (memref<1000xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @an_edge_allows_for_every_inner_iteration(%A: memref<1000xf32>, %B: memref<1000xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1000 = arith.constant 1000 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  // expected-remark @below {{runs from 0 to 998 with no test}}
  "tirx.for"(%c0, %c1000, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c3, %c1) ({
    ^body(%k: index):
      %at = arith.addi %i, %k : index
      %holds = arith.cmpi slt, %at, %c1000 : index
      scf.if %holds {
        %b = "tirx.load"(%B, %i) : (memref<1000xf32>, index) -> f32
        %a = "tirx.load"(%A, %at) : (memref<1000xf32>, index) -> f32
        %sum = arith.addf %b, %a : f32
        "tirx.store"(%B, %sum, %i) : (memref<1000xf32>, f32, index) -> ()
      }
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "k"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @it_loses_a_clamp_too(
// CHECK:       %[[CLAMPED:.+]] = arith.minsi
// CHECK-NOT:   %[[CLAMPED]]
// CHECK:       name = "i"}
func.func @it_loses_a_clamp_too(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  // expected-remark @below {{runs from 0 to 63 with no test}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %at = arith.addi %i, %c1 : index
    %clamped = arith.minsi %at, %c63 : index
    %a = "tirx.load"(%A, %clamped) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_test_that_often_fails_stays(%A: memref<1000xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1000 = arith.constant 1000 : index
  %c1 = arith.constant 1 : index
  %c500 = arith.constant 500 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c1000, %c1) ({
  ^body(%i: index):
    %holds = arith.cmpi slt, %i, %c500 : index
    scf.if %holds {
      "tirx.store"(%A, %zero, %i) : (memref<1000xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @an_unknown_edge_stays(%A: memref<1000xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1000 = arith.constant 1000 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c1000, %c1) ({
  ^body(%i: index):
    %holds = arith.cmpi slt, %i, %n : index
    scf.if %holds {
      "tirx.store"(%A, %zero, %i) : (memref<1000xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_loop_that_will_stay_scalar_is_not_split(%A: memref<1000xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1000 = arith.constant 1000 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c1000, %c1) ({
  ^body(%i: index):
    %holds = arith.cmpi sge, %i, %c1 : index
    %chosen = scf.if %holds -> f32 {
      %at = arith.subi %i, %c1 : index
      %a = "tirx.load"(%A, %at) : (memref<1000xf32>, index) -> f32
      scf.yield %a : f32
    } else {
      scf.yield %zero : f32
    }
    "tirx.store"(%A, %chosen, %i) : (memref<1000xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
