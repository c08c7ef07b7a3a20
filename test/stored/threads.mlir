// Each of the first 30 lanes stores its neighbour's number, and which lanes are odd.
func.func @warp(%neighbours: memref<32xi32>, %votes: memref<32xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %thirty = arith.constant 30 : i32
  %width = arith.constant 32 : i32
  "tirx.device_context"(%one, %zero) ({
    "tirx.launch_thread"(%one) ({
    ^block(%block: i32):
      "tirx.launch_thread"(%width) ({
      ^thread(%lane: i32):
        %all = "tirx.active_mask"() : () -> i32
        %is_odd = arith.trunci %lane : i32 to i1
        %odd = "tirx.warp_ballot"(%all, %is_odd) : (i32, i1) -> i32
        %other = "tirx.warp_shuffle"(%all, %lane, %one, %width) {mode = "xor"} : (i32, i32, i32, i32) -> i32
        "tirx.warp_sync"(%all) : (i32) -> ()
        %is_late = arith.cmpi sge, %lane, %thirty : i32
        scf.if %is_late {
          "tirx.thread_return"() : () -> ()
        }
        %at = arith.index_cast %lane : i32 to index
        "tirx.store"(%neighbours, %other, %at) : (memref<32xi32>, i32, index) -> ()
        "tirx.store"(%votes, %odd, %at) : (memref<32xi32>, i32, index) -> ()
        "tirx.yield"() : () -> ()
      }) {tag = "threadIdx.x"} : (i32) -> ()
      "tirx.yield"() : () -> ()
    }) {tag = "blockIdx.x"} : (i32) -> ()
    "tirx.yield"() : () -> ()
  }) : (i32, i32) -> ()
  return
}

// Reverses x through shared memory.
func.func @reverse(%x: memref<64xf32>) {
  %c63 = arith.constant 63 : index
  %one = arith.constant 1 : i32
  %threads = arith.constant 64 : i32
  "tirx.device_entry"(%one, %threads) ({
    "tirx.device_scope"() ({
      %thread = gpu.thread_id x
      %staged = "tirx.alloc"() {scope = "shared"} : () -> memref<64xf32>
      %mine = "tirx.load"(%x, %thread) : (memref<64xf32>, index) -> f32
      "tirx.store"(%staged, %mine, %thread) : (memref<64xf32>, f32, index) -> ()
      gpu.barrier
      %opposite = arith.subi %c63, %thread : index
      %theirs = "tirx.load"(%staged, %opposite) : (memref<64xf32>, index) -> f32
      "tirx.store"(%x, %theirs, %thread) : (memref<64xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) : () -> ()
    "tirx.yield"() : () -> ()
  }) {cuda.launch_fields = ["grid.x", "block.x"]} : (i32, i32) -> ()
  return
}
