// RUN: tirx-opt %s --tirx-split-long-blocks="size=2 as-scopes" | FileCheck %s
// RUN: tirx-opt %s --tirx-split-long-blocks=size=2 | FileCheck %s --check-prefix=OUTLINED

// OUTLINED:      arith.negf
// OUTLINED-NEXT: call @piece
// OUTLINED-NEXT: call @piece
// OUTLINED-NEXT: call @piece
// OUTLINED:      func.func private @piece{{.*}}no_inline

// CHECK-LABEL: func.func @shared_values_stay_outside_the_pieces
// CHECK-NEXT:  memref.load
// CHECK-NEXT:  arith.negf
// CHECK-NEXT:  "tirx.compute_scope"
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    "tirx.yield"
// CHECK:       "tirx.compute_scope"
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    "tirx.yield"
func.func @shared_values_stay_outside_the_pieces(%A: memref<f32>, %B: memref<f32>) {
  %x = memref.load %A[] : memref<f32>
  %y = arith.negf %x : f32
  memref.store %x, %B[] : memref<f32>
  memref.store %y, %B[] : memref<f32>
  memref.store %x, %B[] : memref<f32>
  memref.store %y, %A[] : memref<f32>
  memref.store %x, %A[] : memref<f32>
  memref.store %y, %B[] : memref<f32>
  return
}

// CHECK-LABEL: func.func @a_chain_goes_through_a_variable
// CHECK:       %[[CELL:.+]] = "tirx.alloc"
// CHECK:       "tirx.compute_scope"
// CHECK:         "tirx.store"(%[[CELL]],
// CHECK:       "tirx.compute_scope"
// CHECK:         "tirx.load"(%[[CELL]],
// CHECK:         memref.store
func.func @a_chain_goes_through_a_variable(%A: memref<f32>, %x: f32) {
  %first = arith.mulf %x, %x : f32
  %second = arith.mulf %first, %x : f32
  %third = arith.mulf %second, %x : f32
  %fourth = arith.mulf %third, %x : f32
  memref.store %fourth, %A[] : memref<f32>
  return
}

// CHECK-LABEL: func.func @an_exit_is_in_no_piece
// CHECK:       label = "piece"
// CHECK-NEXT:  scf.if
// CHECK-NEXT:  "tirx.return"
func.func @an_exit_is_in_no_piece(%A: memref<f32>, %x: f32, %done: i1) {
  "tirx.function_body"() ({
    memref.store %x, %A[] : memref<f32>
    scf.if %done {
      "tirx.return"() : () -> ()
    }
    memref.store %x, %A[] : memref<f32>
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @a_short_block_stays
// CHECK-NOT:   compute_scope
func.func @a_short_block_stays(%A: memref<f32>, %x: f32) {
  memref.store %x, %A[] : memref<f32>
  return
}
