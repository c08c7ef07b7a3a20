// RUN: tirx-opt %s --tirx-form-kernels --tirx-plan-kernel-unrolling | FileCheck %s

// CHECK-LABEL: func.func @copies_follow_the_count
// CHECK:       tirx.pragma_unroll = 24
// CHECK:       tirx.pragma_unroll = 25
// CHECK:       tirx.pragma_unroll = 4
func.func @copies_follow_the_count(%a: memref<128xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c24 = arith.constant 24 : index
  %c32 = arith.constant 32 : index
  %c125 = arith.constant 125 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.for"(%c0, %c24, %c1) ({
    ^loop(%i: index):
      %x = "tirx.load"(%a, %i) : (memref<128xf32>, index) -> f32
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.for"(%c0, %c125, %c1) ({
    ^loop(%i: index):
      %x = "tirx.load"(%a, %i) : (memref<128xf32>, index) -> f32
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.for"(%c0, %n, %c1) ({
    ^loop(%i: index):
      %x = "tirx.load"(%a, %i) : (memref<128xf32>, index) -> f32
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_barrier_keeps_a_loop
// CHECK-NOT:   unroll
// CHECK:       return
func.func @a_barrier_keeps_a_loop(%a: memref<128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    "tirx.for"(%c0, %c8, %c1) ({
    ^loop(%i: index):
      %x = "tirx.load"(%a, %i) : (memref<128xf32>, index) -> f32
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @an_index_of_registers_becomes_constant
// CHECK:       kind = "unrolled"
func.func @an_index_of_registers_becomes_constant() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c100 = arith.constant 100 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %a = "tirx.alloc"() {scope = "local"} : () -> memref<128xf32>
    "tirx.for"(%c0, %c100, %c1) ({
    ^loop(%i: index):
      %x = "tirx.load"(%a, %i) : (memref<128xf32>, index) -> f32
      gpu.barrier
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
