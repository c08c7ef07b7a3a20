func.func private @strlen(!llvm.ptr) -> i64

// out[i] = x[(i - 1) mod n], through a scratch tensor and a view of it.
func.func @rotate(%x: memref<?xi32> {tirx.dtype = "uint32", tirx.name = "X", tirx.shape = ["n"]},
                  %out: memref<?xi32> {tirx.dtype = "uint32", tirx.name = "Out", tirx.shape = ["n"]})
    attributes {global_symbol = "rotate", tirx.noalias} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %size = memref.dim %x, %c0 : memref<?xi32>
  %word = arith.index_cast %size : index to i64
  %n = "tirx.symbol"(%x, %word) {label = "n"} : (memref<?xi32>, i64) -> i32
  "tirx.expect"(%out, %size) : (memref<?xi32>, index) -> ()
  %scratch = "tirx.alloc"(%size) {alignment = 64, dtype = "uint32", name = "scratch", scope = "global"} : (index) -> memref<?xi32>
  %data = "tirx.data_pointer"(%scratch) : (memref<?xi32>) -> !llvm.ptr
  %view = "tirx.view"(%data, %size) {name = "view"} : (!llvm.ptr, index) -> memref<?xi32>
  "tirx.for"(%zero, %n, %one) ({
  ^body(%i: i32):
    %before = arith.subi %i, %one : i32
    %wrapped = "tirx.floormod"(%before, %n) : (i32, i32) -> i32
    %from = arith.index_cast %wrapped : i32 to index
    %to = arith.index_cast %i : i32 to index
    %value = "tirx.load"(%x, %from) : (memref<?xi32>, index) -> i32
    "tirx.store"(%scratch, %value, %to) : (memref<?xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel", name = "i"} : (i32, i32, i32) -> ()
  "tirx.for"(%zero, %n, %one) ({
  ^body(%i: i32):
    %at = arith.index_cast %i : i32 to index
    %value = "tirx.load"(%view, %at) : (memref<?xi32>, index) -> i32
    "tirx.store"(%out, %value, %at) : (memref<?xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "vectorized"} : (i32, i32, i32) -> ()
  return
}

// out[k] = x[2k] * 2**(2k), for each k but 2.
func.func @lanes(%x: memref<8xf32>, %out: memref<4xf32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %mask = arith.constant dense<[true, true, false, true]> : vector<4xi1>
  %even = "tirx.ramp"(%zero, %two) : (i32, i32) -> vector<4xi32>
  %each = "tirx.ramp"(%zero, %one) : (i32, i32) -> vector<4xi32>
  %read = "tirx.masked_load"(%x, %mask, %even) : (memref<8xf32>, vector<4xi1>, vector<4xi32>) -> vector<4xf32>
  %scaled = "tirx.math"(%read, %even) {function = "ldexp"} : (vector<4xf32>, vector<4xi32>) -> vector<4xf32>
  "tirx.masked_store"(%out, %scaled, %mask, %each) : (memref<4xf32>, vector<4xf32>, vector<4xi1>, vector<4xi32>) -> ()
  return
}

// Numbers x[1:] as a 2 by 4 tensor in column-major order.
func.func @tiles(%x: memref<9xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %start = "tirx.address_of"(%x, %c1) : (memref<9xi64>, index) -> !llvm.ptr
  %tiled = "tirx.layout"(%start, %c8, %c2, %c4, %c1, %c2, %c0) : (!llvm.ptr, index, index, index, index, index, index) -> !tirx.tiled<memref<8xi64>>
  "tirx.for"(%c0, %c8, %c1) ({
  ^body(%i: index):
    %number = arith.index_cast %i : index to i64
    "tirx.store"(%tiled, %number, %i) : (!tirx.tiled<memref<8xi64>>, i64, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "unrolled"} : (index, index, index) -> ()
  return
}

func.func @apart(%a: memref<?xf32>, %b: memref<?xf32>) -> i1 {
  %apart = "tirx.disjoint"(%a, %b) : (memref<?xf32>, memref<?xf32>) -> i1
  return %apart : i1
}

// Each call gives 5 more than the last.
func.func @tally() -> i64 {
  %text = "tirx.string"() {text = "tirx!"} : () -> !llvm.ptr
  %length = func.call @strlen(%text) : (!llvm.ptr) -> i64
  %slot = "tirx.static_handle"() : () -> !llvm.ptr
  %old = llvm.load %slot : !llvm.ptr -> i64
  %new = arith.addi %old, %length : i64
  llvm.store %new, %slot : i64, !llvm.ptr
  %nothing = llvm.mlir.zero : !llvm.ptr
  "tirx.release"(%nothing) : (!llvm.ptr) -> ()
  return %new : i64
}
