// RUN: tirx-opt %s --cse | FileCheck %s

func.func private @f(f32) -> f32

// CHECK-LABEL: func.func @loads_merge_but_not_across_a_store
// CHECK:       %[[BEFORE:.+]] = "tirx.load"
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  %[[AFTER:.+]] = "tirx.load"
// CHECK-NEXT:  return %[[BEFORE]], %[[BEFORE]], %[[AFTER]]
func.func @loads_merge_but_not_across_a_store(%A: memref<16xf32>, %i: index, %B: memref<16xf32>, %x: f32) -> (f32, f32, f32) {
  %first = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
  %second = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
  "tirx.store"(%B, %x, %i) : (memref<16xf32>, f32, index) -> ()
  %third = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
  return %first, %second, %third : f32, f32, f32
}

// CHECK-LABEL: func.func @masked_loads_merge_but_not_across_a_masked_store
// CHECK:       %[[BEFORE:.+]] = "tirx.masked_load"
// CHECK:       %[[AFTER:.+]] = "tirx.masked_load"
// CHECK-NEXT:  return %[[BEFORE]], %[[BEFORE]], %[[AFTER]]
func.func @masked_loads_merge_but_not_across_a_masked_store(%A: memref<16xf32>, %flag: i1, %i: index, %x: f32) -> (f32, f32, f32) {
  %first = "tirx.masked_load"(%A, %flag, %i) : (memref<16xf32>, i1, index) -> f32
  %second = "tirx.masked_load"(%A, %flag, %i) : (memref<16xf32>, i1, index) -> f32
  "tirx.masked_store"(%A, %x, %flag, %i) : (memref<16xf32>, f32, i1, index) -> ()
  %third = "tirx.masked_load"(%A, %flag, %i) : (memref<16xf32>, i1, index) -> f32
  return %first, %second, %third : f32, f32, f32
}

// CHECK-LABEL: func.func @loads_do_not_merge_across_a_barrier
// CHECK:       "tirx.load"
// CHECK-NEXT:  "tirx.cpu_parallel_barrier"
// CHECK-NEXT:  "tirx.load"
func.func @loads_do_not_merge_across_a_barrier(%A: memref<16xf32>, %i: index, %B: memref<16xf32>, %j: index) {
  "tirx.parallel_launch"() ({
    %before = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
    "tirx.cpu_parallel_barrier"() : () -> ()
    %after = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
    "tirx.store"(%B, %before, %i) : (memref<16xf32>, f32, index) -> ()
    "tirx.store"(%B, %after, %j) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @views_merge_but_allocations_and_handles_do_not
// CHECK-COUNT-1: "tirx.view"
// CHECK-NOT:   "tirx.view"
// CHECK-COUNT-2: "tirx.alloc"
// CHECK-COUNT-2: "tirx.static_handle"
func.func @views_merge_but_allocations_and_handles_do_not(%p: !llvm.ptr) -> (memref<4xf32>, memref<4xf32>, memref<4xf32>, memref<4xf32>, !llvm.ptr, !llvm.ptr) {
  %view = "tirx.view"(%p) : (!llvm.ptr) -> memref<4xf32>
  %same = "tirx.view"(%p) : (!llvm.ptr) -> memref<4xf32>
  %first = "tirx.alloc"() : () -> memref<4xf32>
  %second = "tirx.alloc"() : () -> memref<4xf32>
  %handle = "tirx.static_handle"() : () -> !llvm.ptr
  %another = "tirx.static_handle"() : () -> !llvm.ptr
  return %view, %same, %first, %second, %handle, %another : memref<4xf32>, memref<4xf32>, memref<4xf32>, memref<4xf32>, !llvm.ptr, !llvm.ptr
}

// CHECK-LABEL: func.func @pure_calls_merge_even_across_a_store
// CHECK:       %[[ONCE:.+]] = "tirx.call"
// CHECK:       return %[[ONCE]], %[[ONCE]]
func.func @pure_calls_merge_even_across_a_store(%x: f32, %A: memref<16xf32>, %i: index) -> (f32, f32) {
  %first = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "pure"} : () -> f32
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  %second = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "pure"} : () -> f32
  return %first, %second : f32, f32
}

// CHECK-LABEL: func.func @reading_calls_merge_but_not_across_a_store
// CHECK:       %[[BEFORE:.+]] = "tirx.call"
// CHECK:       "tirx.store"
// CHECK-NEXT:  %[[AFTER:.+]] = "tirx.call"
// CHECK:       return %[[BEFORE]], %[[BEFORE]], %[[AFTER]]
func.func @reading_calls_merge_but_not_across_a_store(%x: f32, %A: memref<16xf32>, %i: index) -> (f32, f32, f32) {
  %first = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  %second = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  "tirx.store"(%A, %x, %i) : (memref<16xf32>, f32, index) -> ()
  %third = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  return %first, %second, %third : f32, f32, f32
}

// CHECK-LABEL: func.func @updating_calls_neither_merge_nor_let_loads_merge
// CHECK:       "tirx.load"
// CHECK-COUNT-2: "tirx.call"
// CHECK:       "tirx.load"
func.func @updating_calls_neither_merge_nor_let_loads_merge(%A: memref<16xf32>, %i: index, %x: f32) -> (f32, f32, f32, f32) {
  %before = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
  %first = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "update_state"} : () -> f32
  %second = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "update_state"} : () -> f32
  %after = "tirx.load"(%A, %i) : (memref<16xf32>, index) -> f32
  return %before, %first, %second, %after : f32, f32, f32, f32
}
