func.func @twice(%x: i32) -> i32 {
  %first = arith.addi %x, %x : i32
  %second = arith.addi %x, %x : i32
  return %second : i32
}
