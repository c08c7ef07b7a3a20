// RUN: tirx-opt %s --tirx-check-lowerable --split-input-file --verify-diagnostics
// RUN: tirx-opt %s --tirx-to-llvm --split-input-file --verify-diagnostics

func.func @fixed_vectors_are_fine(%n: i32) {
  %lanes = "tirx.ramp"(%n, %n) : (i32, i32) -> vector<4xi32>
  return
}

// -----

func.func @a_tile_operation() {
  // expected-error @+1 {{the tile operation 'copy' cannot be compiled}}
  "tirx.tile"() {instruction = "copy", arguments = []} : () -> ()
  return
}

// -----

func.func @a_layout_over_threads() {
  // expected-error @+1 {{a layout with replicas or with axes other than memory cannot be compiled}}
  %a = "tirx.alloc"() {distribution = {shard = [[32, 1, "laneid"]]}} : () -> memref<32xf32>
  return
}

// -----

func.func @a_scalable_value(%n: i32) {
  // expected-error @+1 {{scalable vectors cannot be compiled}}
  %lanes = "tirx.ramp"(%n, %n) : (i32, i32) -> vector<[4]xi32>
  return
}

// -----

func.func @the_scale_itself() {
  // expected-error @+1 {{scalable vectors cannot be compiled}}
  %scale = vector.vscale
  return
}

// -----

// expected-error @+1 {{scalable vectors cannot be compiled}}
func.func @a_scalable_tensor(%a: memref<8xvector<[4]xf32>>) {
  return
}
