// RUN: tirx-opt %s --tirx-form-kernels --tirx-outline-kernels --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @apart
// CHECK:       gpu.launch_func @tirx.kernels::@apart_kernel
func.func @apart(%a: memref<128xf32>, %b: memref<128xf32>) attributes {tirx.noalias} {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %x = "tirx.load"(%a, %thread) : (memref<128xf32>, index) -> f32
    "tirx.store"(%b, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

func.func @meeting(%a: memref<128xf32>, %b: memref<128xf32>) attributes {tirx.noalias} {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %x = "tirx.load"(%a, %thread) : (memref<128xf32>, index) -> f32
    "tirx.store"(%b, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    gpu.barrier
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

func.func @aliased(%a: memref<128xf32>, %b: memref<128xf32>) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %x = "tirx.load"(%a, %thread) : (memref<128xf32>, index) -> f32
    "tirx.store"(%b, %x, %thread) : (memref<128xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

func.func @dynamic(%a: memref<?xf32>, %x: f32, %n: index) {
  "tirx.launch_thread"(%n) ({
  ^body(%thread: index):
    "tirx.store"(%a, %x, %thread) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: gpu.func @apart_kernel
// CHECK-SAME:  !llvm.ptr {llvm.noalias, llvm.readonly}, %{{.+}}: !llvm.ptr {llvm.noalias})
// CHECK-SAME:  nvvm.maxntid = array<i32: 32, 1, 1>
// CHECK:       gpu.thread_id x upper_bound 32
// CHECK-LABEL: gpu.func @meeting_kernel
// CHECK-SAME:  !llvm.ptr {llvm.noalias, llvm.readonly}, %{{.+}}: !llvm.ptr)
// CHECK-LABEL: gpu.func @aliased_kernel
// CHECK-SAME:  !llvm.ptr {llvm.readonly}, %{{.+}}: !llvm.ptr)
// CHECK-LABEL: gpu.func @dynamic_kernel
// CHECK-SAME:  !llvm.ptr {llvm.noalias}, %{{.+}}: i64, %{{.+}}: f32)
// CHECK-SAME:  nvvm.maxntid = array<i32: 1024, 1, 1>

// -----

// expected-error @below {{write kernels as 'gpu.launch'}}
gpu.module @written_by_hand {
}
