// RUN: tirx-opt %s --tirx-explain --tirx-merge-tiles --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_tile_joins_its_loop(
// CHECK:       "tirx.for"(%c1, %c31, %c1)
// CHECK:       "tirx.for"(%c0, %c32{{.*}}, %c1)
// CHECK-NOT:   name = "io"
// CHECK:       return
func.func @a_tile_joins_its_loop(%A: memref<32x32xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%io: index):
    "tirx.for"(%c1, %c31, %c1) ({
    ^body(%j: index):
      // expected-remark @below {{is merged with loop 'io'}}
      "tirx.for"(%c0, %c8, %c1) ({
      ^body(%ii: index):
        %first = arith.muli %io, %c8 : index
        %i = arith.addi %first, %ii : index
        "tirx.store"(%A, %x, %i, %j) : (memref<32x32xf32>, f32, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "ii"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "io"} : (index, index, index) -> ()
  return
}

func.func @one_part_is_used_alone(%A: memref<32x32xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%io: index):
    "tirx.for"(%c1, %c31, %c1) ({
    ^body(%j: index):
      "tirx.for"(%c0, %c8, %c1) ({
      ^body(%ii: index):
        %first = arith.muli %io, %c8 : index
        %i = arith.addi %first, %ii : index
        "tirx.store"(%A, %x, %i, %io) : (memref<32x32xf32>, f32, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "ii"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "io"} : (index, index, index) -> ()
  return
}

func.func @the_loop_between_must_keep_its_place(%A: memref<32x32xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%io: index):
    "tirx.for"(%c1, %c31, %c1) ({
    ^body(%j: index):
      "tirx.for"(%c0, %c8, %c1) ({
      ^body(%ii: index):
        %first = arith.muli %io, %c8 : index
        %i = arith.addi %first, %ii : index
        %next = arith.addi %i, %c1 : index
        %left = arith.subi %j, %c1 : index
        %x = "tirx.load"(%A, %next, %left) : (memref<32x32xf32>, index, index) -> f32
        "tirx.store"(%A, %x, %i, %j) : (memref<32x32xf32>, f32, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "ii"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "io"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_window_counts_from_zero(
// CHECK:       ^bb0(%[[I:.+]]: index):
// CHECK:       "tirx.for"(%c0{{.*}}, %c4{{.*}}, %c1{{.*}})
// CHECK:       arith.addi %[[I]],
func.func @a_window_counts_from_zero(%A: memref<32x32xf32>, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    %end = arith.addi %i, %c4 : index
    "tirx.for"(%i, %end, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %x, %i, %j) : (memref<32x32xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_end_that_may_wrap_stays(
// CHECK:       "tirx.for"(%arg2,
func.func @an_end_that_may_wrap_stays(%A: memref<32x32xf32>, %x: f32, %i: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %end = arith.addi %i, %c4 : index
  "tirx.for"(%i, %end, %c1) ({
  ^body(%j: index):
    "tirx.store"(%A, %x, %c0, %j) : (memref<32x32xf32>, f32, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}
