// RUN: tirx-opt %s --tirx-settle-idle-threads | FileCheck %s

// CHECK-LABEL: func.func @only_the_first_thread_updates_in_place
// CHECK-NOT:   scf.if
// CHECK:       gpu.thread_id x
// CHECK:       scf.if
// CHECK-NEXT:  "stir.block"
func.func @only_the_first_thread_updates_in_place(%A: memref<4xf32>, %B: memref<32xf32>, %x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %old = "tirx.load"(%B, %t) : (memref<32xf32>, index) -> f32
        "tirx.store"(%B, %old, %t) : (memref<32xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "stir.block"() ({
      %old = "tirx.load"(%A, %b) : (memref<4xf32>, index) -> f32
      %new = arith.addf %old, %x : f32
      "tirx.store"(%A, %new, %b) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @all_may_store_the_same_value
// CHECK-NOT:   scf.if
func.func @all_may_store_the_same_value(%A: memref<4xf32>, %B: memref<32xf32>, %x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %old = "tirx.load"(%B, %t) : (memref<32xf32>, index) -> f32
        "tirx.store"(%B, %old, %t) : (memref<32xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "stir.block"() ({
      "tirx.store"(%A, %x, %b) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @each_updates_its_own_tensor
// CHECK-NOT:   scf.if
func.func @each_updates_its_own_tensor(%A: memref<4xf32>, %B: memref<32xf32>, %x: f32) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    %L = "tirx.alloc"() {scope = "local"} : () -> memref<1xf32>
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %old = "tirx.load"(%B, %t) : (memref<32xf32>, index) -> f32
        "tirx.store"(%B, %old, %t) : (memref<32xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "stir.block"() ({
      %old = "tirx.load"(%L, %c0) : (memref<1xf32>, index) -> f32
      "tirx.store"(%L, %old, %c0) : (memref<1xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @warp_execution_binds_a_warp
// CHECK:       %[[WARP:.+]] = arith.constant 32 : i32
// CHECK:       "tirx.for"(%{{.+}}, %[[WARP]],
// CHECK:       "stir.block"
// CHECK:       thread_binding = "threadIdx.x"
func.func @warp_execution_binds_a_warp() attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "stir.block"() ({
      "stir.end"() : () -> ()
    }) {annotations = {warp_execution = 1}} : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
  return
}
