// RUN: tirx-opt %s --tirx-simplify-kernel-indices | FileCheck %s

// CHECK-LABEL: func.func @the_digits_of_an_index_join_up
// CHECK:       %[[FLAT:.+]] = "tirx.view"{{.*}} -> memref<?xf32>
// CHECK-NOT:   floor
// CHECK:       "tirx.store"(%[[FLAT]],
func.func @the_digits_of_an_index_join_up(%A: memref<?x3x7xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c9 = arith.constant 9 : index
  %c21 = arith.constant 21 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      %plane = arith.floordivsi %i, %c21 : index
      %within = "tirx.floormod"(%i, %c21) : (index, index) -> index
      %row = arith.floordivsi %within, %c7 : index
      %column = "tirx.floormod"(%i, %c7) : (index, index) -> index
      "tirx.store"(%A, %x, %plane, %row, %column) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @one_digit_is_left
// CHECK-NOT:   tirx.view
// CHECK:       floor
func.func @one_digit_is_left(%A: memref<?x3x7xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c9 = arith.constant 9 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      %high = arith.floordivsi %i, %c7 : index
      "tirx.store"(%A, %x, %high, %c0, %c0) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @other_functions_are_left
// CHECK-NOT:   tirx.view
// CHECK:       floor
func.func @other_functions_are_left(%A: memref<?x3x7xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c9 = arith.constant 9 : index
  %c21 = arith.constant 21 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      %plane = arith.floordivsi %i, %c21 : index
      %within = "tirx.floormod"(%i, %c21) : (index, index) -> index
      %row = arith.floordivsi %within, %c7 : index
      %column = "tirx.floormod"(%i, %c7) : (index, index) -> index
      "tirx.store"(%A, %x, %plane, %row, %column) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guard_makes_a_remainder_needless
// CHECK-NOT:   floormod
// CHECK:       return
func.func @a_guard_makes_a_remainder_needless(%A: memref<?x3x7xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      %inside = arith.cmpi slt, %i, %n : index
      scf.if %inside {
        %j = "tirx.floormod"(%i, %n) : (index, index) -> index
        "tirx.store"(%A, %x, %j, %c0, %c0) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
      }
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @with_no_guard_it_stays
// CHECK:       floormod
func.func @with_no_guard_it_stays(%A: memref<?x3x7xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      %j = "tirx.floormod"(%i, %n) : (index, index) -> index
      "tirx.store"(%A, %x, %j, %c0, %c0) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @whole_vectors_pass_a_guard_together
// CHECK:       %[[VECTORS:.+]] = arith.constant 25 : i32
// CHECK-NEXT:  arith.cmpi slt, %{{.+}}, %[[VECTORS]]
func.func @whole_vectors_pass_a_guard_together(%A: memref<?x3x7xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %c32 = arith.constant 32 : index
  %c100 = arith.constant 100 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      "tirx.for"(%c0, %c4, %c1) ({
      ^body(%v: index):
        %first = arith.muli %t, %c4 : index
        %j = arith.addi %first, %v : index
        %inside = arith.cmpi slt, %j, %c100 : index
        scf.if %inside {
          "tirx.store"(%A, %x, %j, %c0, %c0) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
        }
        "tirx.yield"() : () -> ()
      }) {kind = "vectorized"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_guard_may_cut_a_vector
// CHECK:       arith.cmpi slt, %{{.+}}, %c101 : index
func.func @a_guard_may_cut_a_vector(%A: memref<?x3x7xf32>, %x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %c32 = arith.constant 32 : index
  %c101 = arith.constant 101 : index
  "tirx.for"(%c0, %c9, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %start = arith.muli %b, %c32 : index
      %i = arith.addi %start, %t : index
      "tirx.for"(%c0, %c4, %c1) ({
      ^body(%v: index):
        %first = arith.muli %t, %c4 : index
        %j = arith.addi %first, %v : index
        %inside = arith.cmpi slt, %j, %c101 : index
        scf.if %inside {
          "tirx.store"(%A, %x, %j, %c0, %c0) : (memref<?x3x7xf32>, f32, index, index, index) -> ()
        }
        "tirx.yield"() : () -> ()
      }) {kind = "vectorized"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}
