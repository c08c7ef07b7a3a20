// RUN: tirx-opt %s --tirx-lower-thread-reductions --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @a_warp_shuffles_and_its_first_thread_writes
// CHECK-SAME:  (%{{.+}}: memref<4x64xf32>, %[[B:.+]]: memref<4xf32>)
// CHECK:       %[[OWN:.+]] = "tirx.alloc"() {name = "own", scope = "local"}
// CHECK-NOT:   stir.init
// CHECK:       arith.addf
// CHECK-NEXT:  "tirx.store"(%[[OWN]],
// CHECK-COUNT-5: "tirx.warp_shuffle"{{.*}}"down"
// CHECK:       %[[FIRST:.+]] = arith.cmpi eq
// CHECK:       "stir.block"(%[[FIRST]])
// CHECK:       "tirx.store"(%[[B]],
func.func @a_warp_shuffles_and_its_first_thread_writes(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%B, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.addf %old, %x : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @every_thread_keeps_a_local_result
// CHECK:       gpu.barrier
// CHECK:       "stir.block"() ({
func.func @every_thread_keeps_a_local_result(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    %L = "tirx.alloc"() {scope = "local"} : () -> memref<4xf32>
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%L, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%L, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.addf %old, %x : f32
        "tirx.store"(%L, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @with_no_init_the_old_value_counts
// CHECK-SAME:  (%{{.+}}: memref<4x64xf32>, %[[B:.+]]: memref<4xf32>)
// CHECK:       arith.constant 0xFF800000 : f32
// CHECK:       "tirx.warp_shuffle"
// CHECK:       %[[OLD:.+]] = "tirx.load"(%[[B]],
// CHECK-NEXT:  arith.maximumf %[[OLD]],
func.func @with_no_init_the_old_value_counts(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.maximumf %old, %x : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_serial_reduction_is_left
// CHECK:       stir.init
// CHECK-NOT:   warp_shuffle
// CHECK:       return
func.func @a_serial_reduction_is_left(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%B, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.addf %old, %x : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// -----

func.func @blocks_cannot_reduce(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      // expected-error @below {{can be spread only over threadIdx}}
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%B, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.addf %old, %x : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "blockIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_difference_has_an_order(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      // expected-error @below {{it must be a sum, a product, a minimum, a maximum or a selection}}
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%B, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.subf %old, %x : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_step_gives_a_value(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      // expected-error @below {{each step must give one value for each accumulator}}
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%B, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.addf %old, %old : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_step_builds_on_the_last(%A: memref<4x64xf32>, %B: memref<4xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c4, %c1) ({
  ^body(%b: index):
    "tirx.for"(%c0, %c32, %c1) ({
    ^body(%t: index):
      // expected-error @below {{from its old value}}
      "stir.block"() ({
        %i = "stir.axis"(%b, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "tirx.store"(%B, %zero, %i) : (memref<4xf32>, f32, index) -> ()
          "stir.end"() : () -> ()
        }) : () -> ()
        %old = "tirx.load"(%B, %i) : (memref<4xf32>, index) -> f32
        %x = "tirx.load"(%A, %i, %k) : (memref<4x64xf32>, index, index) -> f32
        %new = arith.addf %x, %x : f32
        "tirx.store"(%B, %new, %i) : (memref<4xf32>, f32, index) -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "blockIdx.y"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_loop_is_spatial_or_it_reduces(%A: memref<64xf32>, %B: memref<2xf32>) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%t: index):
    %row = arith.floordivsi %t, %c32 : index
    %column = "tirx.floormod"(%t, %c32) : (index, index) -> index
    // expected-error @below {{cannot share a loop with a spatial axis}}
    "stir.block"() ({
      %i = "stir.axis"(%row, %c0, %c2) {kind = "spatial"} : (index, index, index) -> index
      %k = "stir.axis"(%column, %c0, %c32) {kind = "reduce"} : (index, index, index) -> index
      "stir.init"() ({
        "stir.end"() : () -> ()
      }) : () -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @every_thread_must_get_there(%flag: i1) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%t: index):
    scf.if %flag {
      // expected-error @below {{cannot have a condition among its loops}}
      "stir.block"() ({
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "stir.end"() : () -> ()
        }) : () -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// -----

func.func @a_thread_has_a_constant_number_of_results(%n: index) attributes {tirx.s_tir} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c0, %n, %c1) ({
    ^body(%j: index):
      // expected-error @below {{can hold only loops of constant extent}}
      "stir.block"() ({
        %i = "stir.axis"(%j, %c0, %n) {kind = "spatial"} : (index, index, index) -> index
        %k = "stir.axis"(%t, %c0, %c64) {kind = "reduce"} : (index, index, index) -> index
        "stir.init"() ({
          "stir.end"() : () -> ()
        }) : () -> ()
        "stir.end"() : () -> ()
      }) : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
