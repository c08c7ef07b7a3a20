// RUN: tirx-opt %s --tirx-vectorize=vector-bits=256 | FileCheck %s

// CHECK-LABEL: func.func @a_short_loop_is_one_vector
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[B:.+]]: memref<16xf32>)
// CHECK-NOT:   "tirx.for"
// CHECK:       %[[LOADED:.+]] = "tirx.load"(%[[A]], {{.*}} -> vector<16xf32>
// CHECK:       %[[NEGATED:.+]] = arith.negf %[[LOADED]]
// CHECK:       "tirx.store"(%[[B]], %[[NEGATED]],
func.func @a_short_loop_is_one_vector(%A: memref<16xf32>, %B: memref<16xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    %r = "tirx.load"(%A, %k) : (memref<16xf32>, index) -> f32
    %negated = arith.negf %r : f32
    "tirx.store"(%B, %negated, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_serial_loop_stays_scalar
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32)
// CHECK:       "tirx.store"(%[[A]], %[[X]],
func.func @a_serial_loop_stays_scalar(%A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_dynamic_loop_has_a_masked_tail
// CHECK:       "tirx.for"
// CHECK:       "tirx.store"{{.*}} vector<8xf32>
// CHECK:       scf.if
// CHECK:       "tirx.masked_store"{{.*}} vector<8xi1>
func.func @a_dynamic_loop_has_a_masked_tail(%i: index, %dynamic: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %i, %c1) ({
  ^body(%k: index):
    "tirx.store"(%dynamic, %x, %k) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @whole_vectors_need_no_tail
// CHECK:       "tirx.store"{{.*}} vector<8xf32>
// CHECK-NOT:   tirx.masked_store
func.func @whole_vectors_need_no_tail(%long: memref<1024xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1024 = arith.constant 1024 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c1024, %c1) ({
  ^body(%k: index):
    "tirx.store"(%long, %x, %k) : (memref<1024xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guard_becomes_a_mask
// CHECK-SAME:  (%{{.+}}: index, %[[A:.+]]: memref<16xf32>, %{{.+}}: f32)
// CHECK:       %[[INSIDE:.+]] = arith.cmpi slt, {{.*}} : vector<16x
// CHECK:       "tirx.masked_store"(%[[A]], {{.*}}, %[[INSIDE]],
func.func @a_guard_becomes_a_mask(%i: index, %A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    %inside = arith.cmpi slt, %k, %i : index
    scf.if %inside {
      "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @tensors_that_may_alias_are_tested
// CHECK:       %[[APART:.+]] = "tirx.disjoint"
// CHECK:       scf.if %[[APART]]
// CHECK:       "tirx.load"{{.*}} -> vector<16xf32>
// CHECK:       } else {
// CHECK:       "tirx.load"{{.*}} -> f32
func.func @tensors_that_may_alias_are_tested(%A: memref<16xf32>, %B: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    %r = "tirx.load"(%A, %k) : (memref<16xf32>, index) -> f32
    "tirx.store"(%B, %r, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_dependence_shortens_the_vectors
// CHECK:       "tirx.load"{{.*}} -> vector<4xf32>
func.func @a_dependence_shortens_the_vectors(%A: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c12 = arith.constant 12 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c12, %c1) ({
  ^body(%k: index):
    %r = "tirx.load"(%A, %k) : (memref<16xf32>, index) -> f32
    %ahead = arith.addi %k, %c4 : index
    "tirx.store"(%A, %r, %ahead) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_dependence_on_the_last_iteration_stays_scalar
// CHECK:       "tirx.load"{{.*}} -> f32
func.func @a_dependence_on_the_last_iteration_stays_scalar(%A: memref<16xf32>) {
  %c0 = arith.constant 0 : index
  %c12 = arith.constant 12 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c12, %c1) ({
  ^body(%k: index):
    %r = "tirx.load"(%A, %k) : (memref<16xf32>, index) -> f32
    %ahead = arith.addi %k, %c1 : index
    "tirx.store"(%A, %r, %ahead) : (memref<16xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_exits_stays_scalar
// CHECK-SAME:  (%[[A:.+]]: memref<16xf32>, %[[X:.+]]: f32)
// CHECK:       "tirx.store"(%[[A]], %[[X]],
func.func @a_loop_that_exits_stays_scalar(%A: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c16, %c1) ({
  ^body(%k: index):
    "tirx.store"(%A, %x, %k) : (memref<16xf32>, f32, index) -> ()
    "tirx.break"() : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @chosen_lanes_need_no_test_for_overlap(
// CHECK-NOT:   "tirx.disjoint"
// CHECK:       "tirx.store"{{.*}} vector<32xf32>
func.func @chosen_lanes_need_no_test_for_overlap(%A: memref<64xf32>, %B: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<64xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<64xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 32} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_repeatable_loop_ends_with_an_overlapping_vector(
// CHECK:       %[[LAST:.+]] = arith.subi %c19, %c8
// CHECK:       arith.minsi %{{.+}}, %[[LAST]]
// CHECK-NOT:   masked
// CHECK:       return
func.func @a_repeatable_loop_ends_with_an_overlapping_vector(%A: memref<19xf32>, %B: memref<19xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c19 = arith.constant 19 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c19, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<19xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) : (memref<19xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8, tirx.repeatable} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @any_other_ends_with_a_mask(
// CHECK:       "tirx.masked_store"
func.func @any_other_ends_with_a_mask(%A: memref<19xf32>, %B: memref<19xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c19 = arith.constant 19 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  "tirx.for"(%c0, %c19, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<19xf32>, index) -> f32
    %product = arith.mulf %a, %two : f32
    "tirx.store"(%B, %product, %i) : (memref<19xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @without_masks_the_rest_is_scalar(
// CHECK-NOT:   masked
// CHECK:       arith.mulf {{.*}} : f32
func.func @without_masks_the_rest_is_scalar(%A: memref<17xf32>, %B: memref<17xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c17 = arith.constant 17 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  "tirx.for"(%c0, %c17, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<17xf32>, index) -> f32
    %product = arith.mulf %a, %two : f32
    "tirx.store"(%B, %product, %i) : (memref<17xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8, tirx.unmasked} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @partial_results_are_joined_after_the_loop(
// CHECK:       "tirx.for"
// CHECK:       arith.addi {{.*}} : vector<8xi32>
// CHECK:       kind = "serial"
// CHECK:       %[[TOTAL:.+]] = vector.reduction <add>
// CHECK:       "tirx.store"(%{{.+}}, %[[TOTAL]],
func.func @partial_results_are_joined_after_the_loop(%A: memref<64xi32>, %S: memref<1xi32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    %s = "tirx.load"(%S, %c0) : (memref<1xi32>, index) -> i32
    %a = "tirx.load"(%A, %i) : (memref<64xi32>, index) -> i32
    %sum = arith.addi %s, %a : i32
    "tirx.store"(%S, %sum, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8, tirx.partial_results} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_marked_store_decides_where_vectors_start(
// CHECK-SAME:  %[[B:[^ ]+]]: memref<256xf32>)
// CHECK:       "tirx.address_of"(%[[B]],
// CHECK:       arith.remui
// CHECK:       "tirx.for"
// CHECK:       arith.maxsi
// CHECK:       arith.minsi
// CHECK-NOT:   masked
// CHECK:       return
func.func @a_marked_store_decides_where_vectors_start(%A: memref<256xf32>, %B: memref<256xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c256, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<256xf32>, index) -> f32
    "tirx.store"(%B, %a, %i) {tirx.aligns} : (memref<256xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized", name = "i", tirx.lanes = 8, tirx.repeatable} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_tail_of_an_update_is_a_shorter_vector(
// CHECK:       arith.mulf {{.*}} : vector<8xf32>
// CHECK-NOT:   xi1>
// CHECK:       arith.mulf {{.*}} : vector<6xf32>
// CHECK-NOT:   xi1>
// CHECK:       return
func.func @the_tail_of_an_update_is_a_shorter_vector(%A: memref<190xf32>) {
  %c0 = arith.constant 0 : index
  %c190 = arith.constant 190 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c190, %c1) ({
  ^body(%i: index):
    %a = "tirx.load"(%A, %i) : (memref<190xf32>, index) -> f32
    %square = arith.mulf %a, %a : f32
    "tirx.store"(%A, %square, %i) : (memref<190xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (index, index, index) -> ()
  return
}
