// RUN: tirx-opt %s --tirx-lower-calls | FileCheck %s

func.func private @f(f32) -> f32

// CHECK-LABEL: func.func @a_message_is_never_a_format
// CHECK-SAME:  (%[[FLAG:.+]]: i1, %[[WORD:.+]]: i64)
// CHECK:       %[[FAILS:.+]] = arith.xori %[[FLAG]]
// CHECK-NEXT:  scf.if %[[FAILS]]
// CHECK:       %[[KIND:.+]] = "tirx.string"() {text = "ValueError"}
// CHECK:       %[[TEXT:.+]] = "tirx.string"() {text = "100%% of %lld items"}
// CHECK:       func.call @{{.*}}raise(%[[KIND]], %[[TEXT]], %[[WORD]],
// CHECK-NEXT:  "tirx.rethrow"
func.func @a_message_is_never_a_format(%flag: i1, %word: i64) {
  "tirx.assert"(%flag, %word) {kind = "ValueError", message = ["100% of ", " items"]} : (i1, i64) -> ()
  return
}

// CHECK-LABEL: func.func @an_annotation_is_not_called
// CHECK-SAME:  (%[[X:.+]]: f32)
// CHECK-NEXT:  return %[[X]]
func.func @an_annotation_is_not_called(%x: f32) -> f32 {
  %noted = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "annotation"} : () -> f32
  return %noted : f32
}

// CHECK-LABEL: func.func @other_calls_keep_their_effect
// CHECK-SAME:  (%[[X:.+]]: f32)
// CHECK-NEXT:  %[[CALLED:.+]] = call @f(%[[X]]) {tirx.effect = "read_state"}
// CHECK-NEXT:  return %[[CALLED]]
func.func @other_calls_keep_their_effect(%x: f32) -> f32 {
  %read = "tirx.call"() ({
    %called = func.call @f(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  return %read : f32
}

// CHECK-LABEL: func.func @a_packed_callee_is_looked_up_by_name
// CHECK-SAME:  (%[[P:.+]]: !llvm.ptr, %[[WORD:.+]]: i64)
// CHECK:       %[[NAME:.+]] = "tirx.string"() {text = "my.function"}
// CHECK:       call @{{.*}}(%[[NAME]], %[[P]], %[[WORD]],
// CHECK:       "tirx.rethrow"
// CHECK:       llvm.load {{.*}} -> f64
func.func @a_packed_callee_is_looked_up_by_name(%p: !llvm.ptr, %word: i64) -> f64 {
  %r = "tirx.call_packed"(%p, %word) {callee = "my.function"} : (!llvm.ptr, i64) -> f64
  return %r : f64
}

// CHECK-LABEL: func.func @a_linked_callee_is_called_directly
// CHECK-SAME:  (%[[P:.+]]: !llvm.ptr, %{{.+}}: i64)
// CHECK:       call @__tvm_ffi_kernel({{.*}}, %[[P]],
// CHECK:       "tirx.rethrow"
func.func @a_linked_callee_is_called_directly(%p: !llvm.ptr, %word: i64) {
  %r = "tirx.call_packed"(%p, %word) {callee = "kernel", linked} : (!llvm.ptr, i64) -> i64
  return
}
