func.func private @absolute(i64) -> i64 attributes {tirx.symbol = "llabs"}

// |x| plus what the global function "stored.seven" gives.
func.func @distance(%x: i64) -> i64 {
  %size = "tirx.call"() ({
    %called = func.call @absolute(%x) : (i64) -> i64
    "tirx.yield"(%called) : (i64) -> ()
  }) {effect = "pure"} : () -> i64
  %none = arith.constant 0 : i64
  %slots = "tirx.alloc"() {scope = "local"} : () -> memref<2xi64>
  %arguments = "tirx.data_pointer"(%slots) : (memref<2xi64>) -> !llvm.ptr
  %seven = "tirx.call_packed"(%arguments, %none) {callee = "stored.seven"} : (!llvm.ptr, i64) -> i64
  %sum = arith.addi %size, %seven : i64
  return %sum : i64
}
