// RUN: tirx-opt %s --tirx-explain --tirx-interchange-loops --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @the_contiguous_loop_goes_inside(
// CHECK:       name = "j"
// CHECK:       name = "i"
func.func @the_contiguous_loop_goes_inside(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{becomes the innermost}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%i: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_sum_goes_inside_the_loops_of_its_results(
// CHECK:       name = "k"
// CHECK:       name = "j"
// CHECK:       name = "i"
func.func @a_sum_goes_inside_the_loops_of_its_results(%A: memref<64x64xf32>, %B: memref<64x64xf32>, %C: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  // expected-remark @below {{becomes the innermost}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%i: index):
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%j: index):
        %c = "tirx.load"(%C, %i, %j) : (memref<64x64xf32>, index, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %b = "tirx.load"(%B, %k, %j) : (memref<64x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        "tirx.store"(%C, %sum, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "j"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_short_loop_that_shares_a_function_goes_inside(%A: memref<8x64xf32>, %B: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  // expected-remark @below {{loop 'i' becomes the innermost}}
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<8x64xf32>, index, index) -> f32
      %b = "tirx.load"(%B, %j) : (memref<64xf32>, index) -> f32
      %power = math.exp %b : f32
      %product = arith.mulf %a, %power : f32
      "tirx.store"(%A, %product, %i, %j) : (memref<8x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @one_that_shares_none_stays_outside(%A: memref<8x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<8x64xf32>, index, index) -> f32
      %power = math.exp %a : f32
      "tirx.store"(%A, %power, %i, %j) : (memref<8x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_long_sum_that_streams_stays_outside(%A: memref<512x256xf32>, %S: memref<256xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  "tirx.for"(%c0, %c512, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c256, %c1) ({
    ^body(%j: index):
      %s = "tirx.load"(%S, %j) : (memref<256xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %j) : (memref<512x256xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %j) : (memref<256xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}

func.func @a_diagonal_dependence_keeps_the_order(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c63 = arith.constant 63 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c63, %c1) ({
  ^body(%j: index):
    "tirx.for"(%c0, %c63, %c1) ({
    ^body(%i: index):
      %at = arith.addi %i, %c1 : index
      %a = "tirx.load"(%A, %at, %j) : (memref<64x64xf32>, index, index) -> f32
      %at2 = arith.addi %j, %c1 : index
      "tirx.store"(%A, %a, %i, %at2) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @one_sum_over_two_loops_keeps_its_order(%A: memref<64x64xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%i: index):
      %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %j) : (memref<64x64xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @a_triangle_keeps_its_order(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    "tirx.for"(%c0, %j, %c1) ({
    ^body(%i: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "i"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @a_short_row_of_results_goes_outside(%A: memref<512x64xf32>, %S: memref<64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  // expected-remark @below {{loop 'k' becomes the innermost}}
  "tirx.for"(%c0, %c512, %c1) ({
  ^body(%k: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %s = "tirx.load"(%S, %j) : (memref<64xf32>, index) -> f32
      %a = "tirx.load"(%A, %k, %j) : (memref<512x64xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %j) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "k"} : (index, index, index) -> ()
  return
}
