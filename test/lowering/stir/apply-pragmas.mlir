// RUN: tirx-opt %s --tirx-apply-pragmas | FileCheck %s

// CHECK-LABEL: func.func @inner_loops_unroll_up_to_the_limit
// CHECK:       kind = "unrolled", name = "k"
// CHECK:       kind = "unrolled", name = "j"
// CHECK:       kind = "serial", name = "i"
func.func @inner_loops_unroll_up_to_the_limit(%a: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%j: index):
      "tirx.for"(%c0, %c4, %c1) ({
      ^bb0(%k: index):
        "tirx.store"(%a, %x, %k) : (memref<4xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i", annotations = {pragma_auto_unroll_max_step = 16}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_stays_keeps_those_around_it
// CHECK-NOT:   unrolled
func.func @a_loop_that_stays_keeps_those_around_it(%a: memref<4xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %n, %c1) ({
    ^bb0(%j: index):
      "tirx.store"(%a, %x, %j) : (memref<4xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i", annotations = {pragma_auto_unroll_max_step = 512}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @implicit_unrolling_is_only_done_in_kernels
// CHECK:       kind = "serial", name = "host"
// CHECK:       kind = "unrolled", name = "device"
func.func @implicit_unrolling_is_only_done_in_kernels(%a: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%host: index):
    "tirx.store"(%a, %x, %host) : (memref<4xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "host", annotations = {pragma_auto_unroll_max_step = 16, pragma_unroll_explicit = 0}} : (index, index, index) -> ()
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%t: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%device: index):
      "tirx.store"(%a, %x, %t) : (memref<4xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "device", annotations = {pragma_auto_unroll_max_step = 16, pragma_unroll_explicit = 0}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_pragma_changes_only_a_serial_loop
// CHECK:       kind = "vectorized", name = "j"
// CHECK:       kind = "parallel", name = "i"
func.func @a_pragma_changes_only_a_serial_loop(%a: memref<4x4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "tirx.for"(%c0, %c4, %c1) ({
    ^bb0(%j: index):
      "tirx.store"(%a, %x, %i, %j) : (memref<4x4xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j", annotations = {pragma_vectorize = 1}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", name = "i", annotations = {pragma_unroll = 1}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @only_the_stride_of_rows_is_padded
// CHECK:       "stir.alloc"() {row_padding = array<i64: 16, 8>}
// CHECK-NEXT:  "stir.alloc"() : ()
func.func @only_the_stride_of_rows_is_padded() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = "stir.alloc"() : () -> memref<4x4xf32>
  %planes = "stir.alloc"() : () -> memref<4x4x4xf32>
  "stir.block"() ({
    "stir.footprint"() ({
      "stir.writes"(%rows, %c0, %c0, %c1, %c1) : (memref<4x4xf32>, index, index, index, index) -> ()
      "stir.writes"(%planes, %c0, %c0, %c0, %c1, %c1, %c1) : (memref<4x4x4xf32>, index, index, index, index, index, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "stir.end"() : () -> ()
  }) {annotations = {buffer_dim_align = [[0, 0, 16, 8], [1, 0, 16, 8], "nonsense"]}} : () -> ()
  return
}
