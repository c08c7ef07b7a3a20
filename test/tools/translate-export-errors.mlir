// RUN: tirx-translate --export-tvm %s --split-input-file --verify-diagnostics

func.func @an_unknown_op(%x: f32) -> f32 {
  // expected-error @below {{'math.cbrt' has no TIRx counterpart}}
  %root = math.cbrt %x : f32
  return %root : f32
}

// -----

// expected-error @below {{'memref.global' has no TIRx counterpart}}
memref.global @table : memref<4xi32>

// -----

func.func @branches() {
  // expected-error @below {{'cf.br' has no TIRx counterpart}}
  cf.br ^next
^next:
  return
}

// -----

// expected-error @below {{the type i4 has no TIRx counterpart}}
func.func @an_odd_width(%x: i4) {
  return
}

// -----

func.func @a_vector_of_two_dimensions(%x: f32) -> f32 {
  // expected-error @below {{the type vector<2x2xf32> has no TIRx counterpart}}
  %square = vector.broadcast %x : f32 to vector<2x2xf32>
  %corner = vector.extract %square[1, 1] : f32 from vector<2x2xf32>
  return %corner : f32
}

// -----

// expected-error @below {{a function with several results has no TIRx counterpart}}
func.func private @pair(%x: i32) -> (i32, i32) {
  return %x, %x : i32, i32
}

// -----

func.func @a_choice_of_tensors(%c: i1, %a: memref<f32>, %b: memref<f32>) -> f32 {
  // expected-error @below {{the type memref<f32> has no TIRx counterpart}}
  %chosen = arith.select %c, %a, %b : memref<f32>
  %x = memref.load %chosen[] : memref<f32>
  return %x : f32
}

// -----

// expected-error @below {{the dtype 'float32' is not held as memref<4xi32>}}
func.func @a_false_label(%a: memref<4xi32> {tirx.dtype = "float32"}) {
  return
}

// -----

func.func @another_atomic(%p: !llvm.ptr, %x: i32) {
  // expected-error @below {{an atomic operation other than addition has no TIRx counterpart}}
  %old = llvm.atomicrmw max %p, %x monotonic : !llvm.ptr, i32
  return
}

// -----

func.func @assembly() {
  // expected-error @below {{assembly text other than one PTX instruction has no TIRx counterpart}}
  llvm.inline_asm has_side_effects "nop", "" : () -> ()
  return
}

// -----

func.func @implicit_barriers() attributes {tirx.s_tir} {
  // expected-error @below {{a shared tensor whose barriers are left to the compiler has no TIRx counterpart}}
  %tile = "tirx.alloc"() {scope = "shared"} : () -> memref<32xf32>
  return
}

// -----

// expected-error @below {{a function that is defined by LLVM IR has no TIRx counterpart}}
func.func private @imported() attributes {tirx.imported_llvm = ["define void @imported() { ret void }"]}
