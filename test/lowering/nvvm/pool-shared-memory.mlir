// RUN: tirx-opt %s --tirx-form-kernels --tirx-pool-shared-memory --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @what_passes_48_kb_becomes_dynamic
// CHECK:       %[[BYTES:.+]] = arith.constant 40512 : index
// CHECK:       "tirx.alloc"(%[[BYTES]]) {alignment = 64 : i64, scope = "shared.dyn"}
// CHECK:       "tirx.alloc"() {scope = "shared"} : () -> memref<10000xf32>
// CHECK-NOT:   "tirx.alloc"
// CHECK:       return
func.func @what_passes_48_kb_becomes_dynamic() {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %a = "tirx.alloc"() {scope = "shared"} : () -> memref<10000xf32>
    %b = "tirx.alloc"() {scope = "shared"} : () -> memref<10000xf32>
    %c = "tirx.alloc"() {scope = "shared.dyn"} : () -> memref<128xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @the_host_checks_a_run_time_size
// CHECK:       "tirx.assert"{{.*}}a block on sm_80 can have 166912
// CHECK:       gpu.launch
func.func @the_host_checks_a_run_time_size(%n: index) {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %a = "tirx.alloc"(%n) {scope = "shared"} : (index) -> memref<?xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// CHECK-LABEL: func.func @a_pooled_tensor_is_aligned_for_vector_accesses
// CHECK:       arith.constant 528 : index
func.func @a_pooled_tensor_is_aligned_for_vector_accesses() {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    %a = "tirx.alloc"() {scope = "shared.dyn", alignment = 1} : () -> memref<3xi8>
    %b = "tirx.alloc"() {scope = "shared.dyn", alignment = 4} : () -> memref<128xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}

// -----

func.func @too_much() {
  %c32 = arith.constant 32 : index
  "tirx.launch_thread"(%c32) ({
  ^body(%thread: index):
    // expected-error @below {{needs 200000 bytes of shared memory}}
    %a = "tirx.alloc"() {scope = "shared"} : () -> memref<50000xf32>
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (index) -> ()
  return
}
