// RUN: tirx-opt %s --tirx-form-kernels --tirx-vectorize --tirx-lower-device-accesses --tirx-lower-async-copies | FileCheck %s

// CHECK-LABEL: func.func @a_vector_passes_by_the_cache
// CHECK-NOT:   llvm.load
// CHECK:       "cp.async.cg.shared.global [$0], [$1], 16;"
// CHECK-NOT:   llvm.store
func.func @a_vector_passes_by_the_cache(%A: memref<128xf32>, %H: memref<128xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf32>
    "tirx.async_copy_scope"() ({
      "tirx.for"(%c0, %c4, %c1) ({
      ^body(%v: index):
        %start = arith.muli %t, %c4 : index
        %i = arith.addi %start, %v : index
        %x = "tirx.load"(%A, %i) : (memref<128xf32>, index) -> f32
        "tirx.store"(%S, %x, %i) : (memref<128xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "vectorized"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_padded_fetch_copies_on_one_side
// CHECK:       scf.if
// CHECK:       "cp.async.ca.shared.global [$0], [$1], 4;"
// CHECK:       } else {
// CHECK:       llvm.store
func.func @a_padded_fetch_copies_on_one_side(%A: memref<128xf32>, %H: memref<128xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf32>
    "tirx.async_copy_scope"() ({
      %inside = arith.cmpi slt, %t, %c20 : index
      %padded = scf.if %inside -> f32 {
        %x = "tirx.load"(%A, %t) : (memref<128xf32>, index) -> f32
        scf.yield %x : f32
      } else {
        scf.yield %zero : f32
      }
      "tirx.store"(%S, %padded, %t) : (memref<128xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @two_bytes_are_too_few
// CHECK-NOT:   {{cp.async|async_copy_scope}}
func.func @two_bytes_are_too_few(%A: memref<128xf32>, %H: memref<128xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf16>
    "tirx.async_copy_scope"() ({
      %x = "tirx.load"(%H, %t) : (memref<128xf16>, index) -> f16
      "tirx.store"(%S, %x, %t) : (memref<128xf16>, f16, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_computed_value_is_no_copy
// CHECK-NOT:   {{cp.async|async_copy_scope}}
func.func @a_computed_value_is_no_copy(%A: memref<128xf32>, %H: memref<128xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf32>
    "tirx.async_copy_scope"() ({
      %x = "tirx.load"(%A, %t) : (memref<128xf32>, index) -> f32
      %y = arith.negf %x : f32
      "tirx.store"(%S, %y, %t) : (memref<128xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_source_may_change_first
// CHECK-NOT:   {{cp.async|async_copy_scope}}
func.func @the_source_may_change_first(%A: memref<128xf32>, %H: memref<128xf16>, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    %S = "tirx.alloc"() {scope = "shared"} : () -> memref<128xf32>
    "tirx.async_copy_scope"() ({
      %x = "tirx.load"(%A, %t) : (memref<128xf32>, index) -> f32
      "tirx.store"(%S, %x, %t) : (memref<128xf32>, f32, index) -> ()
      "tirx.store"(%A, %zero, %t) : (memref<128xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @a_wait_covers_the_fewest_that_it_may_be_asked_to_leave
// CHECK:       "cp.async.commit_group;"
// CHECK:       "cp.async.wait_group 1;"
func.func @a_wait_covers_the_fewest_that_it_may_be_asked_to_leave() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  "tirx.for"(%c0, %c32, %c1) ({
  ^body(%t: index):
    "tirx.for"(%c1, %c3, %c1) ({
    ^body(%k: index):
      "tirx.async_commit"() {queue = 0} : () -> ()
      %count = arith.index_cast %k : index to i32
      "tirx.async_wait"(%count) {queue = 0} : (i32) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", annotations = {thread_binding = "threadIdx.x"}} : (index, index, index) -> ()
  return
}
