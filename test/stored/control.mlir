// The sum of the odd elements before the first zero, or -1 on meeting a negative one.
func.func @odd_sum(%x: memref<6xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zero = arith.constant 0 : i32
  %minus_one = arith.constant -1 : i32
  %true = arith.constant true
  %result = "tirx.function_body"() ({
    %sum = "tirx.alloc"() {scope = "local"} : () -> memref<1xi32>
    "tirx.store"(%sum, %zero, %c0) : (memref<1xi32>, i32, index) -> ()
    "tirx.for"(%c0, %c6, %c1) ({
    ^body(%i: index):
      %value = "tirx.load"(%x, %i) : (memref<6xi32>, index) -> i32
      %is_zero = arith.cmpi eq, %value, %zero : i32
      scf.if %is_zero {
        "tirx.break"() : () -> ()
      }
      %is_negative = arith.cmpi slt, %value, %zero : i32
      scf.if %is_negative {
        "tirx.return"(%minus_one) : (i32) -> ()
      }
      %is_odd = arith.trunci %value : i32 to i1
      %is_even = arith.xori %is_odd, %true : i1
      scf.if %is_even {
        "tirx.continue"() : () -> ()
      }
      %old = "tirx.load"(%sum, %c0) : (memref<1xi32>, index) -> i32
      %new = arith.addi %old, %value : i32
      "tirx.store"(%sum, %new, %c0) : (memref<1xi32>, i32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (index, index, index) -> ()
    %total = "tirx.load"(%sum, %c0) : (memref<1xi32>, index) -> i32
    "tirx.yield"(%total) : (i32) -> ()
  }) : () -> i32
  return %result : i32
}

// Halves x[0] until it is odd.
func.func @strip_twos(%x: memref<1xi64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %first = "tirx.load"(%x, %c0) : (memref<1xi64>, index) -> i64
  %is_positive = arith.cmpi sgt, %first, %zero : i64
  "tirx.assert"(%is_positive, %first) {kind = "ValueError", message = ["", " is not positive"]} : (i1, i64) -> ()
  "tirx.while"() ({
    %value = "tirx.load"(%x, %c0) : (memref<1xi64>, index) -> i64
    %low = arith.andi %value, %one : i64
    %is_even = arith.cmpi eq, %low, %zero : i64
    "tirx.yield"(%is_even) : (i1) -> ()
  }, {
    %value = "tirx.load"(%x, %c0) : (memref<1xi64>, index) -> i64
    %half = arith.shrsi %value, %one : i64
    "tirx.store"(%x, %half, %c0) : (memref<1xi64>, i64, index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// A team squares the positions into x, waits, and then mirrors x into y.
func.func @team(%x: memref<8xi64>, %y: memref<8xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  "tirx.parallel_launch"() ({
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%i: index):
      %number = arith.index_cast %i : index to i64
      %square = arith.muli %number, %number : i64
      "tirx.store"(%x, %square, %i) : (memref<8xi64>, i64, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (index, index, index) -> ()
    "tirx.cpu_parallel_barrier"() : () -> ()
    "tirx.for"(%c0, %c8, %c1) ({
    ^body(%i: index):
      "tirx.compute_scope"() ({
        %mirrored = arith.subi %c7, %i : index
        %value = "tirx.load"(%x, %mirrored) : (memref<8xi64>, index) -> i64
        "tirx.store"(%y, %value, %i) : (memref<8xi64>, i64, index) -> ()
        "tirx.yield"() : () -> ()
      }) {label = "mirror"} : () -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  return
}

// x[i] = i, on the thread pool.
func.func @spawned(%x: memref<8xi64>) {
  %one = arith.constant 1 : i64
  %count = arith.constant 8 : i64
  %false = arith.constant false
  %failed = "tirx.spawn"(%count) ({
  ^body(%first: i64, %last: i64):
    "tirx.for"(%first, %last, %one) ({
    ^body(%i: i64):
      %at = arith.index_cast %i : i64 to index
      "tirx.store"(%x, %i, %at) : (memref<8xi64>, i64, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial"} : (i64, i64, i64) -> ()
    "tirx.yield"(%false) : (i1) -> ()
  }) : (i64) -> i1
  scf.if %failed {
    "tirx.rethrow"() : () -> ()
  }
  return
}
