// A kernel that gives each stage of the pipelines something to do.
func.func private @cosf(f32) -> f32

func.func @kernel(%dynamic: memref<?xf32>, %i: index, %flag: i1, %x: f32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  "tirx.expect"(%dynamic, %i) : (memref<?xf32>, index) -> ()
  %r = "tirx.function_body"() ({
    "tirx.assert"(%flag) {kind = "ValueError", message = ["the flag is off"]} : (i1) -> ()
    %scratch = "tirx.alloc"(%i) : (index) -> memref<?xf32>
    %data = "tirx.data_pointer"(%scratch) : (memref<?xf32>) -> !llvm.ptr
    %tiles = "tirx.layout"(%data, %i, %i, %c1, %c0) : (!llvm.ptr, index, index, index, index) -> !tirx.tiled<memref<?xf32>>
    "tirx.for"(%c0, %i, %c1) ({
    ^body(%k: index):
      %power = "tirx.math"(%x) {function = "exp10"} : (f32) -> f32
      "tirx.store"(%tiles, %power, %k) : (!tirx.tiled<memref<?xf32>>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (index, index, index) -> ()
    "tirx.compute_scope"() ({
      "tirx.for"(%c0, %i, %c1) ({
      ^body(%k: index):
        %loaded = "tirx.load"(%scratch, %k) : (memref<?xf32>, index) -> f32
        %product = arith.mulf %loaded, %x : f32
        %sum = arith.addf %product, %x : f32
        "tirx.store"(%dynamic, %sum, %k) : (memref<?xf32>, f32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {kind = "vectorized"} : (index, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {label = "scale"} : () -> ()
    "tirx.launch_thread"(%n) ({
    ^body(%thread: i32):
      %rest = "tirx.floormod"(%thread, %n) : (i32, i32) -> i32
      scf.if %flag {
        "tirx.return"(%rest) : (i32) -> ()
      }
      "tirx.yield"() : () -> ()
    }) {tag = "vthread"} : (i32) -> ()
    %cosine = "tirx.call"() ({
      %called = func.call @cosf(%x) : (f32) -> f32
      "tirx.yield"(%called) : (f32) -> ()
    }) {effect = "pure"} : () -> f32
    "tirx.store"(%dynamic, %cosine, %c0) : (memref<?xf32>, f32, index) -> ()
    "tirx.yield"(%n) : (i32) -> ()
  }) : () -> i32
  return %r : i32
}
