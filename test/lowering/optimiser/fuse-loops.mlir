// RUN: tirx-opt %s --tirx-explain --tirx-fuse-loops --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_consumer_joins_its_producer(
// CHECK:       "tirx.for"
// CHECK-NOT:   "tirx.for"
// CHECK:       return
func.func @a_consumer_joins_its_producer(%A: memref<?xf32>, %B: memref<?xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  // expected-remark @below {{is fused with the loop before it}}
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<?xf32>, index) -> f32
    "tirx.store"(%B, %a, %j) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @nests_fuse_only_as_deep_as_they_may(
// CHECK-COUNT-3: "tirx.for"
// CHECK-NOT:   "tirx.for"
// CHECK:       return
func.func @nests_fuse_only_as_deep_as_they_may(%A: memref<8x9xf32>, %B: memref<8x8xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %one, %i, %j) : (memref<8x9xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  // expected-remark @below {{loop 'i' is fused}}
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%j: index):
      %at = arith.addi %j, %c1 : index
      %a = "tirx.load"(%A, %i, %at) : (memref<8x9xf32>, index, index) -> f32
      "tirx.store"(%B, %a, %i, %j) : (memref<8x8xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_consumer_that_reads_ahead_stays_apart(%A: memref<65xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<65xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %at = arith.addi %j, %c1 : index
    %a = "tirx.load"(%A, %at) : (memref<65xf32>, index) -> f32
    "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @other_bounds_stay_apart(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %c63 = arith.constant 63 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c63, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @a_load_between_keeps_them_apart(%A: memref<64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %c63 = arith.constant 63 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  %last = "tirx.load"(%A, %c63) : (memref<64xf32>, index) -> f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
    %sum = arith.addf %a, %last : f32
    "tirx.store"(%B, %sum, %j) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @arguments_that_may_overlap_stay_apart(%A: memref<64xf32>, %B: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.store"(%A, %one, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %j) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}
