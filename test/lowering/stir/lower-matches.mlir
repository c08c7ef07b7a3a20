// RUN: tirx-opt %s --tirx-lower-matches --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @accesses_go_to_the_source_through_any_number_of_matches
// CHECK-SAME:  (%[[A:.+]]: memref<8x8xf32>, %[[X:.+]]: f32, %[[I:.+]]: index, %[[J:.+]]: index)
// CHECK-NOT:   tirx.view
// CHECK:       %[[INNER:.+]] = arith.addi %[[J]], %c1
// CHECK:       %[[COLUMN:.+]] = arith.addi %[[INNER]], %c4
// CHECK-NEXT:  "tirx.store"(%[[A]], %[[X]], %[[I]], %[[COLUMN]])
func.func @accesses_go_to_the_source_through_any_number_of_matches(%a: memref<8x8xf32>, %x: f32, %i: index, %j: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %row = "stir.match"(%a, %i, %c4, %c1, %c4) : (memref<8x8xf32>, index, index, index, index) -> memref<4xf32, strided<[?], offset: ?>>
  %pair = "stir.match"(%row, %c1, %c2) : (memref<4xf32, strided<[?], offset: ?>>, index, index) -> memref<2xf32, strided<[?], offset: ?>>
  "tirx.store"(%pair, %x, %j) : (memref<2xf32, strided<[?], offset: ?>>, f32, index) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @its_pointer_strides_and_offset_are_the_sources
// CHECK:       %[[OFFSET:.+]] = arith.muli %arg1, %c8
// CHECK:       %[[DATA:.+]] = "tirx.data_pointer"(%arg0)
// CHECK:       %[[STRIDE:.+]] = arith.constant 8 : index
// CHECK:       return %[[DATA]], %[[OFFSET]], %[[STRIDE]]
func.func @its_pointer_strides_and_offset_are_the_sources(%a: memref<8x8xf32>, %i: index) -> (!llvm.ptr, index, index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %box = "stir.match"(%a, %i, %c0, %c2, %c2) : (memref<8x8xf32>, index, index, index, index) -> memref<2x2xf32, strided<[?, ?], offset: ?>>
  %data = "tirx.data_pointer"(%box) : (memref<2x2xf32, strided<[?, ?], offset: ?>>) -> !llvm.ptr
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %box
    : memref<2x2xf32, strided<[?, ?], offset: ?>> -> memref<f32>, index, index, index, index, index
  return %data, %offset, %strides#0 : !llvm.ptr, index, index
}

// -----

func.func private @takes(memref<2xf32, strided<[1], offset: ?>>)

// CHECK-LABEL: func.func @any_other_use_gets_a_view
// CHECK:       %[[VIEW:.+]] = "tirx.view"(%{{.+}}, %arg1)
// CHECK:       call @takes(%[[VIEW]])
func.func @any_other_use_gets_a_view(%a: memref<8xf32>, %i: index) {
  %c2 = arith.constant 2 : index
  %box = "stir.match"(%a, %i, %c2) : (memref<8xf32>, index, index) -> memref<2xf32, strided<[1], offset: ?>>
  func.call @takes(%box) : (memref<2xf32, strided<[1], offset: ?>>) -> ()
  return
}

// -----

func.func @a_pointer_needs_the_strides_that_it_expects(%a: memref<8x8xf32>) -> !llvm.ptr {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  // expected-error @+1 {{expects a stride of 2, which its source does not have}}
  %box = "stir.match"(%a, %c0, %c0, %c2, %c2) : (memref<8x8xf32>, index, index, index, index) -> memref<2x2xf32, strided<[2, 1], offset: ?>>
  %data = "tirx.data_pointer"(%box) : (memref<2x2xf32, strided<[2, 1], offset: ?>>) -> !llvm.ptr
  return %data : !llvm.ptr
}
