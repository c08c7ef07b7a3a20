// RUN: tirx-opt %s --tirx-view-expected-shapes | FileCheck %s

// CHECK-LABEL: func.func @only_later_accesses_use_the_view
// CHECK-SAME:  (%[[A:[^:]+]]: memref<?xf32>, %[[N:[^:]+]]: index
// CHECK:       "tirx.store"(%[[A]],
// CHECK:       %[[VIEW:.+]] = "tirx.view"(%{{.+}}, %[[N]])
// CHECK:       "tirx.store"(%[[VIEW]],
func.func @only_later_accesses_use_the_view(%a: memref<?xf32>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "tirx.store"(%a, %x, %c0) : (memref<?xf32>, f32, index) -> ()
  "tirx.expect"(%a, %n) : (memref<?xf32>, index) -> ()
  "tirx.store"(%a, %x, %c1) : (memref<?xf32>, f32, index) -> ()
  return
}
