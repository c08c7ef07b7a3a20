// RUN: tirx-opt %s --split-input-file --tirx-inline | FileCheck %s
// RUN: tirx-opt %s --split-input-file --tirx-inline=max-ops=2 | FileCheck %s --check-prefix=SMALL

// CHECK-NOT:   func.func private
// CHECK-LABEL: func.func @callees_with_tirx_ops
// CHECK-SAME:    (%[[X:.+]]: memref<4xf32>, %[[AT:.+]]: index)
// CHECK-NEXT:    %[[RESULT:.+]] = "tirx.function_body"
// CHECK-NEXT:      "tirx.load"(%[[X]], %[[AT]])
// CHECK-NOT:     call
// CHECK:         return %[[RESULT]]
// SMALL:       call @inner
func.func private @inner(%x: memref<4xf32>, %at: index) -> f32 {
  %result = "tirx.function_body"() ({
    %value = "tirx.load"(%x, %at) : (memref<4xf32>, index) -> f32
    "tirx.return"(%value) : (f32) -> ()
    "tirx.yield"(%value) : (f32) -> ()
  }) : () -> f32
  return %result : f32
}
func.func private @outer(%x: memref<4xf32>, %at: index) -> f32 {
  %value = func.call @inner(%x, %at) : (memref<4xf32>, index) -> f32
  return %value : f32
}
func.func @callees_with_tirx_ops(%x: memref<4xf32>, %at: index) -> f32 {
  %value = "tirx.call"() ({
    %called = func.call @outer(%x, %at) : (memref<4xf32>, index) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  return %value : f32
}

// -----

// CHECK-LABEL: func.func @an_annotation_is_not_called
// CHECK-SAME:    (%[[X:.+]]: i32)
// CHECK-NEXT:    return %[[X]]
func.func @an_annotation_is_not_called(%x: i32) -> i32 {
  %value = "tirx.call"() ({
    %called = func.call @twice(%x) : (i32) -> i32
    "tirx.yield"(%called) : (i32) -> ()
  }) {effect = "annotation"} : () -> i32
  return %value : i32
}
func.func private @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}

// -----

// CHECK-LABEL: func.func @calls_that_stay
// CHECK:         call @recursive
// CHECK:         call @marked
// CHECK:         call @with_alloca
// CHECK:         call @extern
// CHECK:         call @with_parallel_loop
func.func @calls_that_stay(%n: i32) {
  func.call @recursive() : () -> ()
  func.call @marked() : () -> ()
  func.call @with_alloca() : () -> ()
  func.call @extern() : () -> ()
  "tirx.parallel_launch"() ({
    func.call @with_parallel_loop(%n) : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}
func.func private @recursive() {
  func.call @recursive() : () -> ()
  return
}
func.func private @marked() attributes {no_inline} {
  return
}
func.func private @with_alloca() {
  %slot = memref.alloca() : memref<f32>
  return
}
func.func private @extern()
func.func private @with_parallel_loop(%n: i32) {
  "tirx.for"(%n, %n, %n) ({
  ^bb0(%i: i32):
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (i32, i32, i32) -> ()
  return
}
