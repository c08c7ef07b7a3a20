// RUN: tirx-opt %s --tirx-protect-wrapping-indices | FileCheck %s
// RUN: tirx-opt %s --tirx-protect-wrapping-indices --tirx-lower-loops | FileCheck %s --check-prefix=HINT

// HINT: #llvm.loop_vectorize<disable = true>

// CHECK-LABEL: func.func @an_index_that_wraps
// CHECK:         name = "i", tirx.no_llvm_vectors}
func.func @an_index_that_wraps(%A: memref<256xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  "tirx.for"(%c0, %c256, %c1) ({
  ^body(%i: index):
    %next = arith.addi %i, %c1 : index
    %at = arith.remui %next, %c256 : index
    "tirx.store"(%A, %x, %at) : (memref<256xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_position_that_a_variable_holds
// CHECK:         name = "i", tirx.no_llvm_vectors}
func.func @a_position_that_a_variable_holds(%A: memref<64xf32>, %x: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %mask = arith.constant 63 : i32
  %position = memref.alloca() : memref<1xi32>
  "tirx.store"(%position, %one, %c0) : (memref<1xi32>, i32, index) -> ()
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    %old = "tirx.load"(%position, %c0) : (memref<1xi32>, index) -> i32
    %at = arith.index_cast %old : i32 to index
    "tirx.store"(%A, %x, %at) : (memref<64xf32>, f32, index) -> ()
    %next = arith.addi %old, %one : i32
    %new = arith.andi %next, %mask : i32
    "tirx.store"(%position, %new, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// A remainder that cannot wrap, one of no power of two, a look-up, and a mask that is only stored.
// CHECK-LABEL: func.func @near_misses
// CHECK-NOT:     tirx.no_llvm_vectors
func.func @near_misses(%A: memref<256xindex>, %B: memref<256xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %c255 = arith.constant 255 : index
  %c256 = arith.constant 256 : index
  "tirx.for"(%c0, %c256, %c1) ({
  ^body(%i: index):
    %same = arith.remui %i, %c256 : index
    %key = "tirx.load"(%A, %same) : (memref<256xindex>, index) -> index
    %slot = arith.andi %key, %c255 : index
    %low = arith.andi %i, %c1 : index
    "tirx.store"(%B, %low, %slot) : (memref<256xindex>, index, index) -> ()
    %odd = arith.remui %i, %c100 : index
    "tirx.store"(%B, %low, %odd) : (memref<256xindex>, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
