// RUN: tirx-opt %s --split-input-file --verify-diagnostics

func.func @a_block_with_axes_hides_outer_loops(%a: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    // expected-error @+1 {{uses the loop variable 'i' directly; bind an axis to it}}
    "stir.block"() ({
      %vi = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
      "tirx.store"(%a, %x, %i) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// -----

func.func @also_from_the_axes_of_an_inner_block() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    // expected-error @+1 {{uses the loop variable 'i' directly}}
    "stir.block"() ({
      %outer = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
      "stir.block"() ({
        %inner = "stir.axis"(%i, %c0, %c4) {kind = "spatial"} : (index, index, index) -> index
        "stir.end"() : () -> ()
      }) : () -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// -----

func.func @an_opaque_block_hides_nothing(%a: memref<4xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "tirx.for"(%c0, %c4, %c1) ({
  ^bb0(%i: index):
    "stir.block"() ({
      "tirx.store"(%a, %x, %i) : (memref<4xf32>, f32, index) -> ()
      "stir.end"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// -----

func.func @one_predicate(%p: i1) {
  // expected-error @+1 {{expects 1 predicate at most, got 2}}
  "stir.block"(%p, %p) ({
    "stir.end"() : () -> ()
  }) : (i1, i1) -> ()
  return
}

// -----

func.func @a_body_has_no_parameters() {
  // expected-error @+1 {{expects body parameters of types (), got (index)}}
  "stir.block"() ({
  ^bb0(%i: index):
    "stir.end"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @a_body_has_its_own_terminator() {
  // expected-error @+1 {{expects its body to end with 'stir.end'}}
  "stir.block"() ({
    llvm.unreachable
  }) : () -> ()
  return
}

// -----

func.func @which_ends_nothing_else() {
  // expected-error @+1 {{'stir.end' op must stand directly in a 'stir.block'}}
  "stir.end"() : () -> ()
}

// -----

func.func @one_init() {
  // expected-error @+1 {{expects one 'stir.init' at most}}
  "stir.block"() ({
    "stir.init"() ({
      "stir.end"() : () -> ()
    }) : () -> ()
    "stir.init"() ({
      "stir.end"() : () -> ()
    }) : () -> ()
    "stir.end"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @axes_come_first(%c0: index) {
  // expected-error @+1 {{expects its axes to come before its 'stir.init'}}
  "stir.block"() ({
    "stir.init"() ({
      "stir.end"() : () -> ()
    }) : () -> ()
    %v = "stir.axis"(%c0, %c0, %c0) {kind = "reduce"} : (index, index, index) -> index
    "stir.end"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @an_axis_belongs_to_a_block(%c0: index) {
  // expected-error @+1 {{'stir.axis' op must stand directly in a 'stir.block'}}
  %v = "stir.axis"(%c0, %c0, %c0) {kind = "spatial"} : (index, index, index) -> index
  return
}

// -----

func.func @an_axis_has_a_known_kind(%c0: index) {
  "stir.block"() ({
    // expected-error @+1 {{has unknown kind 'sideways'}}
    %v = "stir.axis"(%c0, %c0, %c0) {kind = "sideways"} : (index, index, index) -> index
    "stir.end"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @an_axis_is_an_integer(%x: f32) {
  "stir.block"() ({
    // expected-error @+1 {{expects operands to be scalar integers, got f32}}
    %v = "stir.axis"(%x, %x, %x) {kind = "spatial"} : (f32, f32, f32) -> f32
    "stir.end"() : () -> ()
  }) : () -> ()
  return
}

// -----

func.func @padding_has_a_factor() {
  // expected-error @+1 {{expects 'row_padding' to be a positive factor and a remainder}}
  %t = "stir.alloc"() {row_padding = array<i64: 0, 1>} : () -> memref<4x4xf32>
  return
}

// -----

func.func @a_box_has_a_range_for_each_dimension(%a: memref<4x4xf32>, %i: index) {
  // expected-error @+1 {{expects 4 begins and extents, got 2}}
  %m = "stir.match"(%a, %i, %i) : (memref<4x4xf32>, index, index) -> memref<4xf32, strided<[?], offset: ?>>
  return
}

// -----

func.func @a_match_keeps_the_elements(%a: memref<4xf32>, %i: index) {
  // expected-error @+1 {{expects a result of the source's elements, and of at most its rank}}
  %m = "stir.match"(%a, %i, %i) : (memref<4xf32>, index, index) -> memref<4xi32, strided<[?], offset: ?>>
  return
}

// -----

func.func @a_match_has_strides(%a: memref<4xf32>, %i: index) {
  // expected-error @+1 {{expects a result with strides}}
  %m = "stir.match"(%a, %i, %i) : (memref<4xf32>, index, index) -> memref<4xf32>
  return
}

// -----

func.func @a_read_belongs_to_a_footprint(%a: memref<4xf32>, %i: index) {
  // expected-error @+1 {{must stand directly in a 'stir.footprint'}}
  "stir.reads"(%a, %i, %i) : (memref<4xf32>, index, index) -> ()
  return
}
