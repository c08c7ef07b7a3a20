// RUN: tirx-opt %s --tirx-form-kernels --tirx-insert-barriers --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_read_waits_for_the_write_of_another_thread
// CHECK-NOT:   gpu.barrier
// CHECK:       "tirx.store"
// CHECK:       gpu.barrier
// CHECK-NEXT:  "tirx.load"
// CHECK-NOT:   gpu.barrier
func.func @a_read_waits_for_the_write_of_another_thread(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
    %mirror = arith.subi %c31, %t : index
    %y = "tirx.load"(%S, %mirror) : (memref<32xf32>, index) -> f32
    %z = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @other_functions_write_their_own
// CHECK-NOT:   gpu.barrier
func.func @other_functions_write_their_own(%x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
    %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @threads_that_keep_to_their_own_elements_need_none
// CHECK-NOT:   gpu.barrier
func.func @threads_that_keep_to_their_own_elements_need_none(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<8x16xf32>
    "tirx.for"(%c0, %c4, %c1) ({
    ^body(%i: index):
      %start = arith.muli %i, %c32 : index
      %flat = arith.addi %start, %t : index
      %row = arith.floordivsi %flat, %c16 : index
      %column = "tirx.floormod"(%flat, %c16) : (index, index) -> index
      "tirx.store"(%S, %x, %row, %column) : (memref<8x16xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    %row = arith.floordivsi %t, %c16 : index
    %column = "tirx.floormod"(%t, %c16) : (index, index) -> index
    %y = "tirx.load"(%S, %row, %column) : (memref<8x16xf32>, index, index) -> f32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_second_axis_makes_an_element_two_threads
// CHECK:       gpu.barrier
func.func @a_second_axis_makes_an_element_two_threads(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c2, %c1) ({
  ^body(%u: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
      %is_first = arith.cmpi eq, %u, %c0 : index
      scf.if %is_first {
        "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      }
      %y = "tirx.load"(%S, %t) : (memref<32xf32>, index) -> f32
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.y"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @one_thread_needs_none_with_itself
// CHECK-NOT:   gpu.barrier
func.func @one_thread_needs_none_with_itself(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<1xf32>
    %is_first = arith.cmpi eq, %t, %c0 : index
    scf.if %is_first {
      "tirx.store"(%S, %x, %c0) : (memref<1xf32>, f32, index) -> ()
      %y = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
    }
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_write_waits_for_the_write_that_it_replaces
// CHECK:       "tirx.store"
// CHECK:       gpu.barrier
// CHECK-NEXT:  "tirx.store"
func.func @a_write_waits_for_the_write_that_it_replaces(%x: f32, %y: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<33xf32>
    "tirx.store"(%S, %x, %t) : (memref<33xf32>, f32, index) -> ()
    %next = arith.addi %t, %c1 : index
    "tirx.store"(%S, %y, %next) : (memref<33xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_next_round_waits_for_the_reads_of_this_one
// CHECK:       "tirx.for"
// CHECK:       gpu.barrier
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  "tirx.for"
// CHECK-NOT:   gpu.barrier
func.func @the_next_round_waits_for_the_reads_of_this_one(%x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %n, %c1) ({
    ^body(%k: index):
      %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
      "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.for"(%c0, %c32, %c1) ({
      ^body(%i: index):
        %y = "tirx.load"(%S, %i) : (memref<32xf32>, index) -> f32
        "tirx.yield"() : () -> ()
      }) {kind = "serial"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @two_buffers_in_turn_need_one_barrier_a_round
// CHECK-NOT:   gpu.barrier
// CHECK:       "tirx.store"
// CHECK-NEXT:  gpu.barrier
// CHECK-NOT:   gpu.barrier
func.func @two_buffers_in_turn_need_one_barrier_a_round(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c100 = arith.constant 100 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<2x32xf32>
    "tirx.for"(%c0, %c100, %c1) ({
    ^body(%k: index):
      %side = "tirx.floormod"(%k, %c2) : (index, index) -> index
      "tirx.store"(%S, %x, %side, %t) : (memref<2x32xf32>, f32, index, index) -> ()
      %y = "tirx.load"(%S, %side, %c0) : (memref<2x32xf32>, index, index) -> f32
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_that_may_not_run_separates_nothing
// CHECK:       gpu.barrier
// CHECK:       }) {kind = "serial"}
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  "tirx.load"
func.func @a_loop_that_may_not_run_separates_nothing(%x: f32, %n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
    "tirx.for"(%c0, %n, %c1) ({
    ^body(%k: index):
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @none_goes_inside_manual_sync
// CHECK-NOT:   gpu.barrier
// CHECK:       }) : () -> ()
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  "tirx.load"
func.func @none_goes_inside_manual_sync(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.manual_sync"() ({
      "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
      "tirx.yield"() : () -> ()
    }) : () -> ()
    %z = "tirx.load"(%S, %c1) : (memref<32xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @copies_arrive_at_the_wait
// CHECK:       "tirx.async_wait"
// CHECK-NEXT:  gpu.barrier
func.func @copies_arrive_at_the_wait(%x: f32, %none: i32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.async_copy_scope"() ({
      "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.async_commit"() {queue = 0} : () -> ()
    gpu.barrier
    "tirx.async_wait"(%none) {queue = 0} : (i32) -> ()
    %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_branch_of_the_whole_block_may_hold_one
// CHECK:       scf.if
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  gpu.barrier
func.func @a_branch_of_the_whole_block_may_hold_one(%x: f32, %flag: i1) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    scf.if %flag {
      "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
    }
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_branch_of_some_threads_is_cut
// CHECK:       %[[SOME:.+]] = arith.cmpi slt
// CHECK:       scf.if %[[SOME]] {
// CHECK-NEXT:  "tirx.store"
// CHECK-NEXT:  }
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  scf.if %[[SOME]] {
// CHECK-NEXT:  "tirx.load"
func.func @a_branch_of_some_threads_is_cut(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    %some = arith.cmpi slt, %t, %c20 : index
    scf.if %some {
      "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
    }
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_of_uneven_length_may_update_its_own_elements
// CHECK-NOT:   gpu.barrier
// CHECK:       return
func.func @a_loop_of_uneven_length_may_update_its_own_elements() attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<1024xf32>
    "tirx.for"(%c0, %t, %c1) ({
    ^body(%k: index):
      %start = arith.muli %t, %c32 : index
      %i = arith.addi %start, %k : index
      %y = "tirx.load"(%S, %i) : (memref<1024xf32>, index) -> f32
      "tirx.store"(%S, %y, %i) : (memref<1024xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_loop_of_uneven_length_cannot_hold_one(%x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    "tirx.for"(%c0, %t, %c1) ({
    ^body(%k: index):
      "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
      // expected-error @below {{the threads run its loop different numbers of times}}
      %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_bound_that_only_some_threads_load_cannot_decide_on_one(%x: f32, %N: memref<1xi32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
    %some = arith.cmpi slt, %t, %c20 : index
    scf.if %some {
      %count = "tirx.load"(%N, %c0) : (memref<1xi32>, index) -> i32
      %n = arith.index_cast %count : i32 to index
      // expected-error @below {{this needs a barrier, which only some threads would reach}}
      "tirx.for"(%c0, %n, %c1) ({
      ^body(%k: index):
        "tirx.store"(%S, %x, %t) : (memref<32xf32>, f32, index) -> ()
        %y = "tirx.load"(%S, %c0) : (memref<32xf32>, index) -> f32
        "tirx.yield"() : () -> ()
      }) {kind = "serial"} : (index, index, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
