// RUN: tirx-opt %s --split-input-file --verify-diagnostics --tirx-emulate-ptx | FileCheck %s

// CHECK-LABEL: func.func @a_guarded_result_keeps_its_tied_input
// CHECK-SAME:    (%[[X:.+]]: f32, %[[OLD:.+]]: f32, %[[GUARD:.+]]: i32)
// CHECK:         %[[RUNS:.+]] = arith.cmpi ne, %[[GUARD]]
// CHECK:         %[[NEW:.+]] = scf.if %[[RUNS]]
// CHECK:           math.sqrt %[[X]]
// CHECK:         else
// CHECK:           scf.yield %[[OLD]]
// CHECK:         return %[[NEW]]
func.func @a_guarded_result_keeps_its_tied_input(%x: f32, %old: f32, %guard: i32) -> f32 {
  %new = llvm.inline_asm {tirx.ptx = "sqrt.rn.f32"}
    "{ .reg .pred t0; setp.ne.b32 t0, $2, 0; @t0 sqrt.rn.f32 $0, $1; }", "=f,f,r,0"
    %x, %guard, %old : (f32, i32, f32) -> f32
  return %new : f32
}

// -----

// CHECK-LABEL: func.func @mma_becomes_shuffles_and_multiply_adds
// CHECK:         gpu.lane_id
// CHECK:         "tirx.warp_shuffle"
// CHECK-COUNT-32: math.fma
// CHECK-NOT:     {{math.fma|llvm}}
func.func @mma_becomes_shuffles_and_multiply_adds(%a: i32, %b: i32, %c: f32) -> f32 {
  %d = llvm.inline_asm {tirx.ptx = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"}
    "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {$0, $1, $2, $3}, {$4, $4}, {$5}, {$6, $6, $6, $6};",
    "=f,=f,=f,=f,r,r,f" %a, %b, %c : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
  %last = llvm.extractvalue %d[3] : !llvm.struct<(f32, f32, f32, f32)>
  return %last : f32
}

// -----

// CHECK-LABEL: func.func @a_shared_address_finds_its_tensor_again
// CHECK-SAME:    (%[[TILE:.+]]: !llvm.ptr,
// CHECK-NOT:     addrspacecast
// CHECK:         %[[PLACE:.+]] = llvm.getelementptr %[[TILE]]
// CHECK:         llvm.load
func.func @a_shared_address_finds_its_tensor_again(%tile: !llvm.ptr, %offset: i32) -> i32 {
  %shared = llvm.addrspacecast %tile : !llvm.ptr to !llvm.ptr<3>
  %start = llvm.ptrtoint %shared : !llvm.ptr<3> to i32
  %address = arith.addi %start, %offset : i32
  %word = llvm.inline_asm {tirx.ptx = "ld.shared.u32"} "ld.shared.u32 $0, [$1];", "=r,r" %address : (i32) -> i32
  return %word : i32
}

// -----

// CHECK-LABEL: func.func @other_assembly_stays
// CHECK:         llvm.inline_asm "nop"
func.func @other_assembly_stays() {
  llvm.inline_asm "nop", "" : () -> ()
  return
}

// -----

func.func @an_unknown_modifier_is_not_overlooked(%x: f32) -> f32 {
  // expected-error @below {{the PTX instruction 'sqrt.rz.f32' cannot run on a CPU}}
  %root = llvm.inline_asm {tirx.ptx = "sqrt.rz.f32"} "sqrt.rz.f32 $0, $1;", "=f,f" %x : (f32) -> f32
  return %root : f32
}

// -----

func.func @a_shared_address_needs_a_tensor(%address: i32) {
  // expected-error @below {{a shared address must derive from one visible tensor}}
  llvm.inline_asm {tirx.ptx = "st.shared.u32"} "st.shared.u32 [$0], $0;", "r" %address : (i32) -> ()
  return
}
