// RUN: tirx-opt %s --tirx-lower-accesses --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @scalars_become_memref_accesses
// CHECK-SAME:  (%[[MATRIX:.+]]: memref<4x8xf32>, %[[I:.+]]: index, %[[J:.+]]: index, %[[A:.+]]: memref<16xf32>)
// CHECK:       %[[LOADED:.+]] = memref.load %[[MATRIX]][%[[I]], %[[J]]]
// CHECK:       memref.store %[[LOADED]], %[[A]][%[[I]]]
func.func @scalars_become_memref_accesses(%matrix: memref<4x8xf32>, %i: index, %j: index, %A: memref<16xf32>) {
  %r = "tirx.load"(%matrix, %i, %j) : (memref<4x8xf32>, index, index) -> f32
  "tirx.store"(%A, %r, %i) : (memref<16xf32>, f32, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_stride_that_may_be_negative_goes_through_a_pointer
// CHECK-NOT:   memref.load
// CHECK:       llvm.load
func.func @a_stride_that_may_be_negative_goes_through_a_pointer(%strided: memref<?xf32, strided<[?], offset: ?>>, %i: index) {
  %r = "tirx.load"(%strided, %i) : (memref<?xf32, strided<[?], offset: ?>>, index) -> f32
  return
}

// CHECK-LABEL: func.func @a_masked_scalar_is_a_branch
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32, %[[FLAG:.+]]: i1, %[[I:.+]]: index)
// CHECK:       scf.if %[[FLAG]]
// CHECK-NEXT:  memref.store %[[X]], %[[A]][%[[I]]]
func.func @a_masked_scalar_is_a_branch(%A: memref<16xf32>, %x: f32, %flag: i1, %i: index) {
  "tirx.masked_store"(%A, %x, %flag, %i) : (memref<16xf32>, f32, i1, index) -> ()
  return
}

// CHECK-LABEL: func.func @consecutive_lanes_are_one_access
// CHECK-SAME:  (%[[N:.+]]: i32, %[[A:.+]]: memref<16xf32>, %[[B:.+]]: memref<16xf32>, %[[MASK:.+]]: vector<4xi1>)
// CHECK:       %[[FIRST:.+]] = arith.index_cast %[[N]]
// CHECK:       %[[LOADED:.+]] = vector.load %[[A]][%[[FIRST]]]
// CHECK:       vector.maskedstore %[[B]][{{.*}}], %[[MASK]], %[[LOADED]]
func.func @consecutive_lanes_are_one_access(%n: i32, %A: memref<16xf32>, %B: memref<16xf32>, %mask: vector<4xi1>) {
  %c1_i32 = arith.constant 1 : i32
  %ramp = "tirx.ramp"(%n, %c1_i32) : (i32, i32) -> vector<4xi32>
  %r = "tirx.load"(%A, %ramp) : (memref<16xf32>, vector<4xi32>) -> vector<4xf32>
  "tirx.masked_store"(%B, %r, %mask, %ramp) : (memref<16xf32>, vector<4xf32>, vector<4xi1>, vector<4xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @a_vector_element_is_one_access
// CHECK-SAME:  (%[[QUADS:.+]]: memref<8x4xf32>, %[[I:.+]]: index)
// CHECK:       vector.load %[[QUADS]][%[[I]], {{.*}}] : memref<8x4xf32>, vector<4xf32>
func.func @a_vector_element_is_one_access(%quads: memref<8x4xf32>, %i: index) {
  %r = "tirx.load"(%quads, %i) {vector_element} : (memref<8x4xf32>, index) -> vector<4xf32>
  return
}

// CHECK-LABEL: func.func @clamped_indices_are_tested_for_being_consecutive
// CHECK:       %[[STRAYS:.+]] = vector.reduction <or>
// CHECK-NEXT:  scf.if %[[STRAYS]]
// CHECK-COUNT-8: llvm.load {{.*}} -> f32
// CHECK:       } else {
// CHECK:       vector.load
func.func @clamped_indices_are_tested_for_being_consecutive(%n: i32, %A: memref<64xf32>) {
  %c1_i32 = arith.constant 1 : i32
  %zeros = arith.constant dense<0> : vector<8xi32>
  %ramp = "tirx.ramp"(%n, %c1_i32) : (i32, i32) -> vector<8xi32>
  %clamped = arith.maxsi %ramp, %zeros : vector<8xi32>
  %r = "tirx.load"(%A, %clamped) : (memref<64xf32>, vector<8xi32>) -> vector<8xf32>
  return
}

// CHECK-LABEL: func.func @a_small_stride_is_two_loads_and_a_shuffle
// CHECK:       %[[FRONT:.+]] = llvm.load {{.*}} -> vector<4xf32>
// CHECK:       arith.constant 12 : i64
// CHECK:       %[[BACK:.+]] = llvm.load {{.*}} -> vector<4xf32>
// CHECK-NEXT:  vector.shuffle %[[FRONT]], %[[BACK]] [0, 2, 5, 7]
func.func @a_small_stride_is_two_loads_and_a_shuffle(%n: i32, %A: memref<15xf32>) {
  %c2_i32 = arith.constant 2 : i32
  %ramp = "tirx.ramp"(%n, %c2_i32) : (i32, i32) -> vector<4xi32>
  %r = "tirx.load"(%A, %ramp) : (memref<15xf32>, vector<4xi32>) -> vector<4xf32>
  return
}

// CHECK-LABEL: func.func @in_a_row_of_even_length_whole_pairs_are_loaded
// CHECK:       %[[PAIRS:.+]] = vector.load {{.*}} vector<8xf32>
// CHECK-NEXT:  %[[EVEN:.+]] = vector.shuffle %[[PAIRS]], %[[PAIRS]] [0, 2, 4, 6]
// CHECK-NEXT:  %[[ODD:.+]] = vector.shuffle %[[PAIRS]], %[[PAIRS]] [1, 3, 5, 7]
// CHECK:       arith.select %{{.+}}, %[[EVEN]], %[[ODD]]
func.func @in_a_row_of_even_length_whole_pairs_are_loaded(%n: i32, %A: memref<16xf32>) {
  %c2_i32 = arith.constant 2 : i32
  %ramp = "tirx.ramp"(%n, %c2_i32) : (i32, i32) -> vector<4xi32>
  %r = "tirx.load"(%A, %ramp) : (memref<16xf32>, vector<4xi32>) -> vector<4xf32>
  return
}

// CHECK-LABEL: func.func @a_strided_store_leaves_the_gaps_alone
// CHECK-COUNT-4: llvm.store {{.*}} : f32, !llvm.ptr
func.func @a_strided_store_leaves_the_gaps_alone(%n: i32, %A: memref<16xf32>, %v: vector<4xf32>) {
  %c2_i32 = arith.constant 2 : i32
  %ramp = "tirx.ramp"(%n, %c2_i32) : (i32, i32) -> vector<4xi32>
  "tirx.store"(%A, %v, %ramp) : (memref<16xf32>, vector<4xf32>, vector<4xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @a_backward_store_is_reversed
// CHECK-SAME:  (%{{.+}}: i32, %{{.+}}: memref<16xf32>, %[[V:.+]]: vector<4xf32>)
// CHECK:       %[[REVERSED:.+]] = vector.shuffle %[[V]], %[[V]] [3, 2, 1, 0]
// CHECK-NEXT:  llvm.store %[[REVERSED]]
func.func @a_backward_store_is_reversed(%n: i32, %A: memref<16xf32>, %v: vector<4xf32>) {
  %c-1_i32 = arith.constant -1 : i32
  %ramp = "tirx.ramp"(%n, %c-1_i32) : (i32, i32) -> vector<4xi32>
  "tirx.store"(%A, %v, %ramp) : (memref<16xf32>, vector<4xf32>, vector<4xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @any_other_index_goes_lane_by_lane
// CHECK-COUNT-4: llvm.load {{.*}} -> f32
// CHECK:       vector.from_elements
func.func @any_other_index_goes_lane_by_lane(%A: memref<16xf32>, %lanes: vector<4xi32>) {
  %r = "tirx.load"(%A, %lanes) : (memref<16xf32>, vector<4xi32>) -> vector<4xf32>
  return
}

// CHECK-LABEL: func.func @masked_lanes_gather_and_scatter
// CHECK-SAME:  (%{{.+}}: memref<16xf32>, %[[MASK:.+]]: vector<4xi1>, %[[LANES:.+]]: vector<4xi32>, %{{.+}}: memref<16xf32>)
// CHECK:       %[[DEFINED:.+]] = arith.select %[[MASK]], %[[LANES]],
// CHECK:       %[[LOADED:.+]] = vector.gather {{.*}}[%[[DEFINED]]], %[[MASK]]
// CHECK:       vector.scatter {{.*}}[%[[LANES]]], %[[MASK]], %[[LOADED]]
func.func @masked_lanes_gather_and_scatter(%A: memref<16xf32>, %mask: vector<4xi1>, %lanes: vector<4xi32>, %B: memref<16xf32>) {
  %r = "tirx.masked_load"(%A, %mask, %lanes) : (memref<16xf32>, vector<4xi1>, vector<4xi32>) -> vector<4xf32>
  "tirx.masked_store"(%B, %r, %mask, %lanes) : (memref<16xf32>, vector<4xf32>, vector<4xi1>, vector<4xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @a_masked_load_of_a_small_stride_has_gaps_in_its_mask
// CHECK:       %[[FRONT:.+]] = vector.shuffle {{.*}} [0, 4, 1, 4]
// CHECK:       vector.maskedload {{.*}}, %[[FRONT]],
// CHECK:       %[[BACK:.+]] = vector.shuffle {{.*}} [2, 4, 3, 4]
// CHECK:       vector.maskedload {{.*}}, %[[BACK]],
// CHECK:       vector.shuffle %[[LOADED:.+]], %[[LOADED]] [0, 2, 4, 6]
func.func @a_masked_load_of_a_small_stride_has_gaps_in_its_mask(%A: memref<64xf32>, %mask: vector<4xi1>, %n: i32) {
  %stride = arith.constant 2 : i32
  %ramp = "tirx.ramp"(%n, %stride) : (i32, i32) -> vector<4xi32>
  %r = "tirx.masked_load"(%A, %mask, %ramp) : (memref<64xf32>, vector<4xi1>, vector<4xi32>) -> vector<4xf32>
  return
}

// CHECK-LABEL: func.func @a_masked_load_of_a_large_stride_gathers
// CHECK:       vector.gather
func.func @a_masked_load_of_a_large_stride_gathers(%A: memref<64xf32>, %mask: vector<4xi1>, %n: i32) {
  %stride = arith.constant 9 : i32
  %ramp = "tirx.ramp"(%n, %stride) : (i32, i32) -> vector<4xi32>
  %r = "tirx.masked_load"(%A, %mask, %ramp) : (memref<64xf32>, vector<4xi1>, vector<4xi32>) -> vector<4xf32>
  return
}

// -----

func.func private @layouts_are_lowered_first(%tiled: !tirx.tiled<memref<4x8xf32>>, %i: index) {
  // expected-error @below {{run tirx-lower-layouts first}}
  %r = "tirx.load"(%tiled, %i, %i) : (!tirx.tiled<memref<4x8xf32>>, index, index) -> f32
  return
}
