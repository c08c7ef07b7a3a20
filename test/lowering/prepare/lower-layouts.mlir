// RUN: tirx-opt %s --tirx-lower-layouts --canonicalize --split-input-file --verify-diagnostics | FileCheck %s

// 8 elements as 2 tiles of 4, with strides 100 and 3 and offset 7: element 6 is at 7 + 100 + 2 * 3.
// CHECK-LABEL: func.func @an_index_is_split_into_tile_digits
// CHECK-SAME:  (%[[P:.+]]: !llvm.ptr)
// CHECK:       %[[ADDRESS:.+]] = arith.constant 113 : index
// CHECK:       %[[FLAT:.+]] = "tirx.view"(%[[P]],
// CHECK:       "tirx.load"(%[[FLAT]], %[[ADDRESS]])
func.func @an_index_is_split_into_tile_digits(%p: !llvm.ptr) -> f32 {
  %c8 = arith.constant 8 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c100 = arith.constant 100 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %c6 = arith.constant 6 : index
  %tiles = "tirx.layout"(%p, %c8, %c2, %c4, %c100, %c3, %c7) : (!llvm.ptr, index, index, index, index, index, index) -> !tirx.tiled<memref<8xf32>>
  %r = "tirx.load"(%tiles, %c6) : (!tirx.tiled<memref<8xf32>>, index) -> f32
  return %r : f32
}

// Element (1, 5) of 4 x 6 is at position 11, which is digits (1, 3) over the extents 3 x 8.
// CHECK-LABEL: func.func @tiles_may_straddle_dimensions
// CHECK-SAME:  (%{{.+}}: !llvm.ptr, %[[X:.+]]: f32)
// CHECK:       %[[ADDRESS:.+]] = arith.constant 31 : index
// CHECK:       "tirx.store"({{.*}}, %[[X]], %[[ADDRESS]])
func.func @tiles_may_straddle_dimensions(%p: !llvm.ptr, %x: f32) {
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %tiles = "tirx.layout"(%p, %c4, %c6, %c3, %c8, %c1, %c10, %c0) : (!llvm.ptr, index, index, index, index, index, index, index) -> !tirx.tiled<memref<4x6xf32>>
  "tirx.store"(%tiles, %x, %c1, %c5) : (!tirx.tiled<memref<4x6xf32>>, f32, index, index) -> ()
  return
}

// 0b110001 with bits 4 and 5 exclusive-ored into bits 1 and 2 is 0b110111.
// CHECK-LABEL: func.func @a_swizzle_mixes_high_bits_into_low_ones
// CHECK:       %[[ADDRESS:.+]] = arith.constant 55 : index
// CHECK:       "tirx.address_of"({{.*}}, %[[ADDRESS]])
func.func @a_swizzle_mixes_high_bits_into_low_ones(%p: !llvm.ptr) -> !llvm.ptr {
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %c49 = arith.constant 49 : index
  %tiles = "tirx.layout"(%p, %c64, %c64, %c1, %c0) {swizzle = array<i64: 1, 2, 3, 1>} : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<64xf32>>
  %address = "tirx.address_of"(%tiles, %c49) : (!tirx.tiled<memref<64xf32>>, index) -> !llvm.ptr
  return %address : !llvm.ptr
}

// CHECK-LABEL: func.func @the_data_pointer_ignores_the_offset
// CHECK-SAME:  (%[[P:.+]]: !llvm.ptr)
// CHECK-NEXT:  return %[[P]]
func.func @the_data_pointer_ignores_the_offset(%p: !llvm.ptr) -> !llvm.ptr {
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %tiles = "tirx.layout"(%p, %c8, %c8, %c1, %c7) : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<8xf32>>
  %data = "tirx.data_pointer"(%tiles) : (!tirx.tiled<memref<8xf32>>) -> !llvm.ptr
  return %data : !llvm.ptr
}

// CHECK-LABEL: func.func @a_memref_keeps_its_indices
// CHECK-SAME:  (%[[MATRIX:.+]]: memref<4x8xf32>, %[[I:.+]]: index, %[[J:.+]]: index)
// CHECK-NEXT:  "tirx.load"(%[[MATRIX]], %[[I]], %[[J]])
func.func @a_memref_keeps_its_indices(%matrix: memref<4x8xf32>, %i: index, %j: index) -> f32 {
  %r = "tirx.load"(%matrix, %i, %j) : (memref<4x8xf32>, index, index) -> f32
  return %r : f32
}

// -----

func.func private @a_tiled_tensor_is_no_argument(%tiled: !tirx.tiled<memref<4x8xf32>>, %i: index) {
  // expected-error @below {{a tiled tensor must come straight from 'tirx.layout'}}
  %r = "tirx.load"(%tiled, %i, %i) : (!tirx.tiled<memref<4x8xf32>>, index, index) -> f32
  return
}

// -----

func.func private @a_tiled_tensor_is_no_result(%p: !llvm.ptr) -> !tirx.tiled<memref<8xf32>> {
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %tiles = "tirx.layout"(%p, %c8, %c8, %c1, %c0) : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<8xf32>>
  // expected-error @below {{'func.return' cannot take a tiled tensor}}
  return %tiles : !tirx.tiled<memref<8xf32>>
}
