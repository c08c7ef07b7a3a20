// RUN: tirx-opt %s --tirx-form-kernels --tirx-keep-branches-apart | FileCheck %s

// CHECK-LABEL: func.func @only_a_second_equality_is_hidden
// CHECK:       %[[FIRST:.+]] = arith.cmpi eq
// CHECK:       %[[LAST:.+]] = arith.cmpi eq
// CHECK:       %[[LOW:.+]] = arith.cmpi slt
// CHECK:       scf.if %[[FIRST]]
// CHECK:       %[[HIDDEN:.+]] = llvm.inline_asm {{.*}} %[[LAST]]
// CHECK:       scf.if %[[HIDDEN]]
// CHECK:       scf.if %[[LOW]]
func.func @only_a_second_equality_is_hidden(%a: memref<128xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %first = arith.cmpi eq, %thread, %c0 : index
    %last = arith.cmpi eq, %thread, %c31 : index
    %low = arith.cmpi slt, %thread, %c4 : index
    scf.if %first {
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    }
    scf.if %last {
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    }
    scf.if %low {
      "tirx.store"(%a, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
