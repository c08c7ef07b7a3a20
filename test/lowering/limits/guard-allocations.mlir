// RUN: tirx-opt %s --tirx-guard-allocations | FileCheck %s

// CHECK-LABEL: func.func @a_heap_allocation_is_tested
// CHECK:       %[[TENSOR:.+]] = memref.alloc(
// CHECK:       memref.extract_aligned_pointer_as_index %[[TENSOR]]
// CHECK:       "tirx.assert"{{.*}}kind = "MemoryError"
func.func @a_heap_allocation_is_tested(%n: index) -> memref<?xf32> {
  %tensor = memref.alloc(%n) : memref<?xf32>
  return %tensor : memref<?xf32>
}

// CHECK-LABEL: func.func @a_stack_allocation_may_go_on_the_heap
// CHECK-NEXT:  "tirx.alloc"(%arg0) {alignment = 128 : i64}
func.func @a_stack_allocation_may_go_on_the_heap(%n: index) {
  %tensor = memref.alloca(%n) {alignment = 128} : memref<?xf32>
  return
}

// CHECK-LABEL: func.func @unless_it_outlives_its_block
// CHECK-NOT:   tirx.alloc
// CHECK:       return
func.func @unless_it_outlives_its_block(%fresh: i1, %old: memref<4xf32>) {
  %chosen = scf.if %fresh -> memref<4xf32> {
    %tensor = memref.alloca() : memref<4xf32>
    scf.yield %tensor : memref<4xf32>
  } else {
    scf.yield %old : memref<4xf32>
  }
  return
}
