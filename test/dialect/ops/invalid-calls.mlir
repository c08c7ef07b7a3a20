// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func private @f()
func.func @the_effect_is_known() {
  // expected-error @below {{has unknown effect 'opaque'; expected one of annotation, pure, read_state, update_state}}
  "tirx.call"() ({
    func.call @f() : () -> ()
    "tirx.yield"() : () -> ()
  }) {effect = "opaque"} : () -> ()
  return
}

// -----

func.func @the_body_holds_a_call() {
  // expected-error @below {{expects a body of one call, whose results it yields}}
  "tirx.call"() ({
    "tirx.yield"() : () -> ()
  }) {effect = "pure"} : () -> ()
  return
}

// -----

func.func private @f() -> f32
func.func @the_result_is_the_calls(%x: f32) {
  // expected-error @below {{expects a body of one call, whose results it yields}}
  %r = "tirx.call"() ({
    %called = func.call @f() : () -> f32
    "tirx.yield"(%x) : (f32) -> ()
  }) {effect = "pure"} : () -> f32
  return
}

// -----

func.func private @f(i32) -> f32
func.func @an_annotation_gives_its_operand(%n: i32) {
  // expected-error @below {{expects an annotation's results of types (i32), got (f32)}}
  %r = "tirx.call"() ({
    %called = func.call @f(%n) : (i32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "annotation"} : () -> f32
  return
}

// -----

func.func @a_packed_result_is_a_whole_payload(%p: !llvm.ptr, %word: i64) {
  // expected-error @below {{expects an i64, f64 or pointer result, got i32}}
  %r = "tirx.call_packed"(%p, %word) {callee = "f"} : (!llvm.ptr, i64) -> i32
  return
}

// -----

func.func @a_spawn_takes_a_range(%word: i64, %flag: i1) {
  // expected-error @below {{expects body parameters of types (i64, i64), got (i64)}}
  %r = "tirx.spawn"(%word) ({
  ^body(%first: i64):
    "tirx.yield"(%flag) : (i1) -> ()
  }) : (i64) -> i1
  return
}
