// RUN: tirx-opt %s --tirx-explain --tirx-optimize-loops --verify-diagnostics=only-expected
// RUN: tirx-opt %s '--tirx-optimize-loops=vector-bits=128 vector-registers=32' | FileCheck %s
// CHECK: tirx.lanes

// RUN: tirx-opt %s --tirx-explain --tirx-to-core=opt-level=1 -o %t 2>&1 | FileCheck %s --check-prefix=LOW --allow-empty
// LOW-NOT: remark

func.func @a_product_and_its_epilogue_run_in_one_tile(%A: memref<64x64xf32>, %B: memref<64x64xf32>, %C: memref<64x64xf32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{shrinks to 0 of its 2 dimensions}}
  %P = "tirx.alloc"() {name = "P"} : () -> memref<64x64xf32>
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      // expected-remark @below {{has what only its first iteration does moved before it}}
      // expected-remark @below {{runs in register tiles}}
      "tirx.for"(%c0, %c64, %c1) ({
      ^body(%k: index):
        %holds = arith.cmpi eq, %k, %c0 : index
        scf.if %holds {
          "tirx.store"(%P, %zero, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
        }
        %p = "tirx.load"(%P, %i, %j) : (memref<64x64xf32>, index, index) -> f32
        %a = "tirx.load"(%A, %i, %k) : (memref<64x64xf32>, index, index) -> f32
        %b = "tirx.load"(%B, %k, %j) : (memref<64x64xf32>, index, index) -> f32
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %p, %product : f32
        "tirx.store"(%P, %sum, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "serial", name = "k"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  // expected-remark @below {{is optimised for arguments that do not overlap}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    // expected-remark @below {{is fused with the loop before it}}
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      %p = "tirx.load"(%P, %i, %j) : (memref<64x64xf32>, index, index) -> f32
      %power = math.exp %p : f32
      "tirx.store"(%C, %power, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
