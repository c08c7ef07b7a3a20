// RUN: tirx-opt %s --tirx-forward-scalars | FileCheck %s

// CHECK-LABEL: func.func @one_store_reaches_later_loads_at_any_depth
// CHECK-SAME:    (%[[X:.+]]: i32,
// CHECK-NOT:     tirx.
// CHECK:         scf.yield %[[X]]
// CHECK-NOT:     tirx.
// CHECK:         return
func.func @one_store_reaches_later_loads_at_any_depth(%x: i32, %c: i1) -> i32 {
  %zero = arith.constant 0 : index
  %cell = "tirx.alloc"() : () -> memref<1xi32>
  "tirx.store"(%cell, %x, %zero) : (memref<1xi32>, i32, index) -> ()
  %result = scf.if %c -> i32 {
    %loaded = "tirx.load"(%cell, %zero) : (memref<1xi32>, index) -> i32
    scf.yield %loaded : i32
  } else {
    %one = arith.constant 1 : i32
    scf.yield %one : i32
  }
  return %result : i32
}

// CHECK-LABEL: func.func @a_guarded_store_stays
// CHECK:         %[[LOADED:.+]] = "tirx.load"
// CHECK:         return %[[LOADED]]
func.func @a_guarded_store_stays(%x: i32, %c: i1) -> i32 {
  %zero = arith.constant 0 : index
  %cell = "tirx.alloc"() : () -> memref<1xi32>
  scf.if %c {
    "tirx.store"(%cell, %x, %zero) : (memref<1xi32>, i32, index) -> ()
  }
  %loaded = "tirx.load"(%cell, %zero) : (memref<1xi32>, index) -> i32
  return %loaded : i32
}

// CHECK-LABEL: func.func @a_second_store_stays
// CHECK:         %[[LOADED:.+]] = "tirx.load"
// CHECK:         return %[[LOADED]]
func.func @a_second_store_stays(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : index
  %cell = "tirx.alloc"() : () -> memref<1xi32>
  "tirx.store"(%cell, %x, %zero) : (memref<1xi32>, i32, index) -> ()
  "tirx.store"(%cell, %y, %zero) : (memref<1xi32>, i32, index) -> ()
  %loaded = "tirx.load"(%cell, %zero) : (memref<1xi32>, index) -> i32
  return %loaded : i32
}

// CHECK-LABEL: func.func @a_cell_whose_address_is_taken_stays
// CHECK:         %[[LOADED:.+]] = "tirx.load"
// CHECK:         return %[[LOADED]]
func.func @a_cell_whose_address_is_taken_stays(%x: i32, %y: i32) -> i32 {
  %zero = arith.constant 0 : index
  %cell = "tirx.alloc"() : () -> memref<1xi32>
  "tirx.store"(%cell, %x, %zero) : (memref<1xi32>, i32, index) -> ()
  %pointer = "tirx.data_pointer"(%cell) : (memref<1xi32>) -> !llvm.ptr
  llvm.store %y, %pointer : i32, !llvm.ptr
  %loaded = "tirx.load"(%cell, %zero) : (memref<1xi32>, index) -> i32
  return %loaded : i32
}
