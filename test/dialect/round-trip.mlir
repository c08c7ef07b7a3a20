// RUN: tirx-opt %s | tirx-opt | FileCheck %s
// RUN: tirx-opt %s --emit-bytecode | tirx-opt | FileCheck %s

func.func private @callee(f32) -> f32

// CHECK-LABEL: func.func @accesses
// CHECK-SAME:  (%[[MATRIX:.+]]: memref<4x8xf32>, %[[I:.+]]: index, %[[LANES:.+]]: vector<4xi32>, %[[QUADS:.+]]: memref<8x4xf32>, %[[MASK:.+]]: vector<4xi1>)
// CHECK:       %[[ROW:.+]] = "tirx.load"(%[[MATRIX]], %[[I]], %[[LANES]]) : {{.*}} -> vector<4xf32>
// CHECK-NEXT:  "tirx.store"(%[[QUADS]], %[[ROW]], %[[I]]) {vector_element}
// CHECK-NEXT:  %[[SOME:.+]] = "tirx.masked_load"(%[[MATRIX]], %[[MASK]], %[[I]], %[[LANES]])
// CHECK-NEXT:  "tirx.masked_store"(%[[MATRIX]], %[[SOME]], %[[MASK]], %[[I]], %[[LANES]])
// CHECK-NEXT:  "tirx.address_of"(%[[MATRIX]], %[[I]], %[[I]])
func.func @accesses(%matrix: memref<4x8xf32>, %i: index, %lanes: vector<4xi32>, %quads: memref<8x4xf32>, %mask: vector<4xi1>) {
  %r = "tirx.load"(%matrix, %i, %lanes) : (memref<4x8xf32>, index, vector<4xi32>) -> vector<4xf32>
  "tirx.store"(%quads, %r, %i) {vector_element} : (memref<8x4xf32>, vector<4xf32>, index) -> ()
  %some = "tirx.masked_load"(%matrix, %mask, %i, %lanes) : (memref<4x8xf32>, vector<4xi1>, index, vector<4xi32>) -> vector<4xf32>
  "tirx.masked_store"(%matrix, %some, %mask, %i, %lanes) : (memref<4x8xf32>, vector<4xf32>, vector<4xi1>, index, vector<4xi32>) -> ()
  %address = "tirx.address_of"(%matrix, %i, %i) : (memref<4x8xf32>, index, index) -> !llvm.ptr
  return
}

// CHECK-LABEL: func.func @arguments
// CHECK-SAME:  (%[[STRIDED:.+]]: memref<?xf32, strided<[?], offset: ?>>, %[[WORD:.+]]: i64, %[[I:.+]]: index, %[[J:.+]]: index)
// CHECK:       "tirx.symbol"(%[[STRIDED]], %[[WORD]]) {label = "n", unsigned}
// CHECK-NEXT:  "tirx.expect"(%[[STRIDED]], %[[I]], %[[J]], %[[I]])
func.func @arguments(%strided: memref<?xf32, strided<[?], offset: ?>>, %word: i64, %i: index, %j: index) {
  %size = "tirx.symbol"(%strided, %word) {label = "n", unsigned} : (memref<?xf32, strided<[?], offset: ?>>, i64) -> i32
  "tirx.expect"(%strided, %i, %j, %i) : (memref<?xf32, strided<[?], offset: ?>>, index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @arithmetic
// CHECK-SAME:  (%[[N:.+]]: i32, %[[M:.+]]: i32, %[[V:.+]]: vector<4xf32>)
// CHECK:       %[[REST:.+]] = "tirx.floormod"(%[[N]], %[[M]])
// CHECK-NEXT:  %[[RAMP:.+]] = "tirx.ramp"(%[[REST]], %[[M]])
// CHECK-NEXT:  "tirx.math"(%[[V]], %[[RAMP]]) {function = "ldexp"}
func.func @arithmetic(%n: i32, %m: i32, %v: vector<4xf32>) {
  %rest = "tirx.floormod"(%n, %m) : (i32, i32) -> i32
  %ramp = "tirx.ramp"(%rest, %m) : (i32, i32) -> vector<4xi32>
  %scaled = "tirx.math"(%v, %ramp) {function = "ldexp"} : (vector<4xf32>, vector<4xi32>) -> vector<4xf32>
  return
}

// CHECK-LABEL: func.func @calls
// CHECK-SAME:  (%[[X:.+]]: f32, %[[P:.+]]: !llvm.ptr, %[[WORD:.+]]: i64, %{{.+}}: i1)
// CHECK:       "tirx.call"()
// CHECK-NEXT:  %[[CALLED:.+]] = func.call @callee(%[[X]])
// CHECK-NEXT:  "tirx.yield"(%[[CALLED]])
// CHECK-NEXT:  {effect = "read_state"}
// CHECK-NEXT:  "tirx.call_packed"(%[[P]], %[[WORD]]) {callee = "my.function", linked}
// CHECK-NEXT:  "tirx.spawn"(%[[WORD]])
// CHECK:       {team}
func.func @calls(%x: f32, %p: !llvm.ptr, %word: i64, %flag: i1) {
  %r = "tirx.call"() ({
    %called = func.call @callee(%x) : (f32) -> f32
    "tirx.yield"(%called) : (f32) -> ()
  }) {effect = "read_state"} : () -> f32
  %packed = "tirx.call_packed"(%p, %word) {callee = "my.function", linked} : (!llvm.ptr, i64) -> f64
  %failed = "tirx.spawn"(%word) ({
  ^body(%worker: i64, %team: i64):
    "tirx.yield"(%flag) : (i1) -> ()
  }) {team} : (i64) -> i1
  return
}

// CHECK-LABEL: func.func @control
// CHECK-SAME:  (%[[N:.+]]: i32, %[[M:.+]]: i32, %[[FLAG:.+]]: i1, %[[WORD:.+]]: i64)
// CHECK:       "tirx.function_body"()
// CHECK-NEXT:  "tirx.for"(%[[N]], %[[M]], %[[N]])
// CHECK-NEXT:  ^{{.*}}(%[[K:.+]]: i32):
// CHECK-NEXT:  "tirx.while"()
// CHECK-NEXT:  "tirx.yield"(%[[FLAG]])
// CHECK:       "tirx.break"()
// CHECK:       "tirx.continue"()
// CHECK-NEXT:  "tirx.return"(%[[K]])
// CHECK:       {annotations = {hint = 1 : i64}, kind = "unrolled", name = "k", unsigned}
// CHECK-NEXT:  "tirx.assert"(%[[FLAG]], %[[WORD]]) {kind = "ValueError", message = ["got ", " items"]}
// CHECK-NEXT:  "tirx.rethrow"()
func.func @control(%n: i32, %m: i32, %flag: i1, %word: i64) {
  %r = "tirx.function_body"() ({
    "tirx.for"(%n, %m, %n) ({
    ^body(%k: i32):
      "tirx.while"() ({
        "tirx.yield"(%flag) : (i1) -> ()
      }, {
        "tirx.break"() : () -> ()
        "tirx.yield"() : () -> ()
      }) : () -> ()
      "tirx.continue"() : () -> ()
      "tirx.return"(%k) : (i32) -> ()
      "tirx.yield"() : () -> ()
    }) {annotations = {hint = 1}, kind = "unrolled", name = "k", unsigned} : (i32, i32, i32) -> ()
    "tirx.assert"(%flag, %word) {kind = "ValueError", message = ["got ", " items"]} : (i1, i64) -> ()
    "tirx.rethrow"() : () -> ()
    "tirx.yield"(%n) : (i32) -> ()
  }) : () -> i32
  return
}

// CHECK-LABEL: func.func @regions
// CHECK-SAME:  (%[[N:.+]]: i32, %[[WORD:.+]]: i64)
// CHECK:       "tirx.device_entry"(%[[N]])
// CHECK-NEXT:  "tirx.launch_thread"(%[[N]])
// CHECK:       {tag = "threadIdx.x"}
// CHECK:       {cuda.launch_fields = ["grid.x"]}
// CHECK-NEXT:  "tirx.device_scope"()
// CHECK:       "tirx.device_context"(%[[N]], %[[WORD]])
// CHECK:       "tirx.compute_scope"()
// CHECK:       {label = "helper"}
// CHECK-NEXT:  "tirx.parallel_launch"()
// CHECK-NEXT:  "tirx.cpu_parallel_barrier"()
func.func @regions(%n: i32, %word: i64) {
  "tirx.device_entry"(%n) ({
    "tirx.launch_thread"(%n) ({
    ^body(%thread: i32):
      "tirx.yield"() : () -> ()
    }) {tag = "threadIdx.x"} : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) {cuda.launch_fields = ["grid.x"]} : (i32) -> ()
  "tirx.device_scope"() ({
    "tirx.yield"() : () -> ()
  }) : () -> ()
  "tirx.device_context"(%n, %word) ({
    "tirx.yield"() : () -> ()
  }) : (i32, i64) -> ()
  "tirx.compute_scope"() ({
    "tirx.yield"() : () -> ()
  }) {label = "helper"} : () -> ()
  "tirx.parallel_launch"() ({
    "tirx.cpu_parallel_barrier"() : () -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @tensors
// CHECK-SAME:  (%[[I:.+]]: index)
// CHECK:       %[[BYTES:.+]] = "tirx.alloc"(%[[I]]) {alignment = 128 : i64, dtype = "bool", name = "B", scope = "local"}
// CHECK-NEXT:  %[[DATA:.+]] = "tirx.data_pointer"(%[[BYTES]])
// CHECK-NEXT:  %[[VIEW:.+]] = "tirx.view"(%[[DATA]], %[[I]]) {{.*}} -> memref<4xf32, strided<[?], offset: 2>>
// CHECK-NEXT:  "tirx.layout"(%[[DATA]], {{.*}}) {swizzle = array<i64: 0, 1, 2, 1>} {{.*}} -> !tirx.tiled<memref<8xf32>>
// CHECK-NEXT:  "tirx.disjoint"(%[[BYTES]], %[[VIEW]])
// CHECK-NEXT:  "tirx.release"(%[[DATA]])
// CHECK-NEXT:  "tirx.string"() {text = "any \22bytes\22 \FF"}
// CHECK-NEXT:  "tirx.static_handle"()
func.func @tensors(%i: index) {
  %bytes = "tirx.alloc"(%i) {alignment = 128, dtype = "bool", name = "B", scope = "local"} : (index) -> memref<?xi8>
  %data = "tirx.data_pointer"(%bytes) : (memref<?xi8>) -> !llvm.ptr
  %view = "tirx.view"(%data, %i) : (!llvm.ptr, index) -> memref<4xf32, strided<[?], offset: 2>>
  %swizzled = "tirx.layout"(%data, %i, %i, %i, %i) {swizzle = array<i64: 0, 1, 2, 1>} : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<8xf32>>
  %apart = "tirx.disjoint"(%bytes, %view) : (memref<?xi8>, memref<4xf32, strided<[?], offset: 2>>) -> i1
  "tirx.release"(%data) : (!llvm.ptr) -> ()
  %text = "tirx.string"() {text = "any \22bytes\22 \FF"} : () -> !llvm.ptr
  %handle = "tirx.static_handle"() : () -> !llvm.ptr
  return
}

// CHECK-LABEL: func.func @threads
// CHECK-SAME:  (%[[FLAG:.+]]: i1, %[[X:.+]]: f32, %[[N:.+]]: i32, %[[M:.+]]: i32)
// CHECK:       %[[ACTIVE:.+]] = "tirx.active_mask"()
// CHECK-NEXT:  %[[VOTES:.+]] = "tirx.warp_ballot"(%[[ACTIVE]], %[[FLAG]])
// CHECK-NEXT:  "tirx.warp_shuffle"(%[[VOTES]], %[[X]], %[[N]], %[[M]]) {mode = "xor"}
// CHECK-NEXT:  "tirx.warp_sync"(%[[VOTES]])
// CHECK-NEXT:  "tirx.thread_return"()
func.func @threads(%flag: i1, %x: f32, %n: i32, %m: i32) {
  %active = "tirx.active_mask"() : () -> i32
  %votes = "tirx.warp_ballot"(%active, %flag) : (i32, i1) -> i32
  %received = "tirx.warp_shuffle"(%votes, %x, %n, %m) {mode = "xor"} : (i32, f32, i32, i32) -> f32
  "tirx.warp_sync"(%votes) : (i32) -> ()
  "tirx.thread_return"() : () -> ()
  return
}

// CHECK-LABEL: func.func @tiles
// CHECK:       %[[REGION:.+]] = "tirx.tensor_region"
// CHECK-NEXT:  %[[SCALAR:.+]] = "tirx.tile_scalar"
// CHECK-NEXT:  %[[FUNCTION:.+]] = "tirx.tile_function"() ({
// CHECK:       "tirx.tile"(%[[FUNCTION]], %[[REGION]], %[[SCALAR]]) {arguments = [0, 1, [2]],
func.func @tiles(%a: memref<8xf32>, %i: index, %x: f32) {
  %region = "tirx.tensor_region"(%a, %i, %i) : (memref<8xf32>, index, index) -> !tirx.tile_operand
  %scalar = "tirx.tile_scalar"(%x) : (f32) -> !tirx.tile_operand
  %function = "tirx.tile_function"() ({
  ^bb0(%element: f32):
    "tirx.yield"(%element) : (f32) -> ()
  }) : () -> !tirx.tile_operand
  "tirx.tile"(%function, %region, %scalar) {instruction = "tirx.cuda.tile.ewise", arguments = [0, 1, [2]]} : (!tirx.tile_operand, !tirx.tile_operand, !tirx.tile_operand) -> ()
  return
}

// CHECK-LABEL: func.func @scalable_vectors
// CHECK:       "tirx.ramp"{{.*}} -> vector<[4]xi32>
// CHECK-NEXT:  "tirx.load"{{.*}} -> vector<[4]xf32>
// CHECK-NEXT:  "tirx.store"{{.*}} : (memref<8xvector<[4]xf32>>, vector<[4]xf32>, index)
func.func @scalable_vectors(%a: memref<64xf32>, %b: memref<8xvector<[4]xf32>>, %n: i32, %i: index) {
  %lanes = "tirx.ramp"(%n, %n) : (i32, i32) -> vector<[4]xi32>
  %x = "tirx.load"(%a, %lanes) : (memref<64xf32>, vector<[4]xi32>) -> vector<[4]xf32>
  "tirx.store"(%b, %x, %i) : (memref<8xvector<[4]xf32>>, vector<[4]xf32>, index) -> ()
  return
}

// CHECK-LABEL: func.func @synchronization_marks
// CHECK:       "tirx.manual_sync"() ({
// CHECK-NEXT:  "tirx.async_copy_scope"() ({
// CHECK:       "tirx.async_commit"() {queue = 0 : i64}
// CHECK-NEXT:  "tirx.async_wait"(%{{.+}}) {queue = 0 : i64}
func.func @synchronization_marks(%n: i32) {
  "tirx.manual_sync"() ({
    "tirx.async_copy_scope"() ({
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.async_commit"() {queue = 0} : () -> ()
    "tirx.async_wait"(%n) {queue = 0} : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func @fragments
// CHECK:       "tirx.fragment_fill"{{.*}} {shape = [16, 16, 16]}
// CHECK-NEXT:  "tirx.fragment_load"{{.*}} {layout = "col_major", shape = [16, 16, 16]}
// CHECK-NEXT:  "tirx.fragment_mma"
// CHECK-NEXT:  "tirx.fragment_store"{{.*}} {layout = "row_major", shape = [16, 16, 16]}
func.func @fragments(%p: !llvm.ptr, %x: f32) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  "tirx.fragment_fill"(%p, %c0, %x) {shape = [16, 16, 16]} : (!llvm.ptr, index, f32) -> ()
  "tirx.fragment_load"(%p, %c0, %p, %c16) {shape = [16, 16, 16], layout = "col_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
  "tirx.fragment_mma"(%p, %c0, %p, %c0, %p, %c0, %p, %c0) : (!llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index, !llvm.ptr, index) -> ()
  "tirx.fragment_store"(%p, %c0, %p, %c16) {shape = [16, 16, 16], layout = "row_major"} : (!llvm.ptr, index, !llvm.ptr, index) -> ()
  return
}
