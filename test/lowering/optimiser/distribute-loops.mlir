// RUN: tirx-opt %s --tirx-explain --tirx-distribute-loops --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @costly_work_leaves_a_recurrence(
// CHECK:       math.exp
// CHECK:       "tirx.for"
// CHECK:       arith.addf
func.func @costly_work_leaves_a_recurrence(%A: memref<64xf32>, %P: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{is distributed over 2 parts}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %power = math.exp %a : f32
    "tirx.store"(%P, %power, %i) : (memref<64xf32>, f32, index) -> ()
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %p = "tirx.load"(%P, %i) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s, %p : f32
    "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_value_that_crosses_gets_a_buffer(
// CHECK:       %[[BUFFER:.+]] = "tirx.alloc"() {{.*}}tirx.scratch
// CHECK:       "tirx.store"(%[[BUFFER]],
// CHECK:       "tirx.for"
// CHECK:       "tirx.load"(%[[BUFFER]],
func.func @a_value_that_crosses_gets_a_buffer(%A: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{is distributed over 2 parts}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %old = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    %power = math.exp %old : f32
    "tirx.store"(%A, %power, %i) : (memref<64xf32>, f32, index) -> ()
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %sum = arith.addf %s, %old : f32
    "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @work_that_needs_the_recurrence_stays(%P: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %power = math.exp %s : f32
    "tirx.store"(%P, %power, %i) : (memref<64xf32>, f32, index) -> ()
    %s2 = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %p = "tirx.load"(%P, %i) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s2, %p : f32
    "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @cheap_work_stays(%A: memref<64xf32>, %P: memref<64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%P, %a, %i) : (memref<64xf32>, f32, index) -> ()
    %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    %p = "tirx.load"(%P, %i) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %s, %p : f32
    "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_contraction_gets_a_loop_of_its_own(%A: memref<64x64xf32>, %B: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{is distributed over 2 parts}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i, %c0) : (memref<64x64xf32>, f32, index, index) -> ()
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      "tirx.store"(%C, %zero, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %c = "tirx.load"(%C, %i, %j) : (memref<64x64xf32>, index, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %b = "tirx.load"(%B, %k, %j) : (memref<64x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        "tirx.store"(%C, %sum, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
