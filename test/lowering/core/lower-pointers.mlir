// RUN: tirx-opt %s --tirx-lower-pointers --canonicalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_view_takes_its_geometry_from_its_operands
// CHECK-SAME:  (%[[P:.+]]: !llvm.ptr, %[[I:.+]]: index, %[[J:.+]]: index)
// CHECK:       llvm.insertvalue %[[P]]
// CHECK:       memref.reinterpret_cast {{.*}} to offset: [2], sizes: [%[[I]]], strides: [%[[J]]]
func.func @a_view_takes_its_geometry_from_its_operands(%p: !llvm.ptr, %i: index, %j: index) -> memref<?xf32, strided<[?], offset: 2>> {
  %view = "tirx.view"(%p, %i, %j) : (!llvm.ptr, index, index) -> memref<?xf32, strided<[?], offset: 2>>
  return %view : memref<?xf32, strided<[?], offset: 2>>
}

// CHECK-LABEL: func.func @an_address_counts_bytes
// CHECK:       llvm.getelementptr {{.*}}[76] {{.*}} i8
func.func @an_address_counts_bytes(%matrix: memref<4x8xf32>) -> !llvm.ptr {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %address = "tirx.address_of"(%matrix, %c2, %c3) : (memref<4x8xf32>, index, index) -> !llvm.ptr
  return %address : !llvm.ptr
}

// CHECK-LABEL: func.func @a_data_pointer_has_no_offset
// CHECK:       %[[DATA:.+]] = llvm.extractvalue {{.*}}[1]
// CHECK-NEXT:  return %[[DATA]]
func.func @a_data_pointer_has_no_offset(%strided: memref<?xf32, strided<[?], offset: ?>>) -> !llvm.ptr {
  %data = "tirx.data_pointer"(%strided) : (memref<?xf32, strided<[?], offset: ?>>) -> !llvm.ptr
  return %data : !llvm.ptr
}

// CHECK-LABEL: func.func @ranges_that_only_touch_are_disjoint
// CHECK:       arith.constant 64
// CHECK-COUNT-2: arith.cmpi ule
// CHECK-NEXT:  arith.ori
func.func @ranges_that_only_touch_are_disjoint(%A: memref<16xf32>, %B: memref<16xf32>) -> i1 {
  %apart = "tirx.disjoint"(%A, %B) : (memref<16xf32>, memref<16xf32>) -> i1
  return %apart : i1
}

// CHECK-LABEL: func.func @each_handle_has_its_own_slot
// CHECK:       llvm.mlir.global private constant @{{.*}}("hi\00")
// CHECK-COUNT-2: llvm.mlir.global private @{{.*}}(0 : i64)
func.func @each_handle_has_its_own_slot() -> (!llvm.ptr, !llvm.ptr, !llvm.ptr) {
  %text = "tirx.string"() {text = "hi"} : () -> !llvm.ptr
  %first = "tirx.static_handle"() : () -> !llvm.ptr
  %second = "tirx.static_handle"() : () -> !llvm.ptr
  return %text, %first, %second : !llvm.ptr, !llvm.ptr, !llvm.ptr
}

// -----

func.func private @layouts_are_lowered_first(%tiled: !tirx.tiled<memref<4x8xf32>>) {
  // expected-error @below {{run tirx-lower-layouts first}}
  %r = "tirx.data_pointer"(%tiled) : (!tirx.tiled<memref<4x8xf32>>) -> !llvm.ptr
  return
}
