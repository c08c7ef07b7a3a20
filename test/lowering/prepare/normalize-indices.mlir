// RUN: tirx-opt %s --tirx-normalize-indices=bits=32 | FileCheck %s --check-prefixes=CHECK,NARROW
// RUN: tirx-opt %s --tirx-normalize-indices=bits=64 | FileCheck %s --check-prefixes=CHECK,WIDE
// RUN: not tirx-opt %s --tirx-normalize-indices=bits=16 2>&1 | FileCheck %s --check-prefix=BITS

// BITS: error: indices have 32 or 64 bits, not 16

// CHECK-LABEL: func.func @shapes_bounds_and_conditions_agree
// NARROW:      %[[N:.+]] = "tirx.symbol"{{.*}} -> i32
// WIDE:        %[[N:.+]] = "tirx.symbol"{{.*}} -> i64
// CHECK:       "tirx.for"(%{{.+}}, %[[N]], %{{.+}}) ({
// NARROW-NEXT: ^bb0(%[[I:.+]]: i32):
// WIDE-NEXT:   ^bb0(%[[I:.+]]: i64):
// CHECK-NEXT:  arith.cmpi slt, %[[I]], %[[N]]
// CHECK-NEXT:  scf.if
// CHECK-NEXT:  arith.index_cast %[[I]]
func.func @shapes_bounds_and_conditions_agree(%a: memref<?xi8>, %size: i64, %x: i8) {
  %n = "tirx.symbol"(%a, %size) {label = "n"} : (memref<?xi8>, i64) -> i64
  %end = arith.trunci %n : i64 to i32
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  "tirx.for"(%zero, %n, %one) ({
  ^bb0(%i: i64):
    %inside = arith.cmpi slt, %i, %n : i64
    scf.if %inside {
      %at = arith.index_cast %i : i64 to index
      "tirx.store"(%a, %x, %at) : (memref<?xi8>, i8, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i64, i64, i64) -> ()
  return
}

// CHECK-LABEL: func.func @a_launch_agrees_with_its_parameter_and_drops_a_cast
// NARROW:      ^bb0(%[[T:.+]]: i32):
// WIDE:        ^bb0(%[[T:.+]]: i64):
// CHECK-NEXT:  arith.index_cast %[[T]]
func.func @a_launch_agrees_with_its_parameter_and_drops_a_cast(%extent: i32) {
  "tirx.launch_thread"(%extent) ({
  ^bb0(%t: i32):
    %wide = arith.extsi %t : i32 to i64
    %at = arith.index_cast %wide : i64 to index
    "tirx.yield"() : () -> ()
  }) {tag = "threadIdx.x"} : (i32) -> ()
  return
}

// CHECK-LABEL: func.func @data_keeps_its_width
// CHECK:       %[[KEY:.+]] = "tirx.load"
// CHECK:       arith.cmpi sgt, %[[KEY]], %{{.+}} : i64
// CHECK:       %[[REST:.+]] = "tirx.floormod"(%[[KEY]], %{{.+}}) : (i64, i64) -> i64
// NARROW-NEXT: arith.trunci %[[REST]] : i64 to i32
func.func @data_keeps_its_width(%keys: memref<?xi64>, %i: index) {
  %key = "tirx.load"(%keys, %i) : (memref<?xi64>, index) -> i64
  %ten = arith.constant 10 : i64
  %is_large = arith.cmpi sgt, %key, %ten : i64
  scf.if %is_large {
    %rest = "tirx.floormod"(%key, %ten) : (i64, i64) -> i64
    %at = arith.index_cast %rest : i64 to index
  }
  return
}

// CHECK-LABEL: func.func @unsigned_and_narrow_loops_stay
// CHECK:       ^bb0(%{{.+}}: i64):
// CHECK:       ^bb0(%{{.+}}: i16):
func.func @unsigned_and_narrow_loops_stay(%n: i64, %m: i16) {
  "tirx.for"(%n, %n, %n) ({
  ^bb0(%i: i64):
    "tirx.yield"() : () -> ()
  }) {kind = "serial", unsigned} : (i64, i64, i64) -> ()
  "tirx.for"(%m, %m, %m) ({
  ^bb0(%i: i16):
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i16, i16, i16) -> ()
  return
}

// CHECK-LABEL: func.func @a_long_shift_gives_the_sign
// NARROW:      %[[COUNT:.+]] = arith.constant 31 : i32
// NARROW-NEXT: arith.shrsi %{{.+}}, %[[COUNT]] : i32
func.func @a_long_shift_gives_the_sign(%n: i64) -> index {
  %count = arith.constant 63 : i64
  %sign = arith.shrsi %n, %count : i64
  %at = arith.index_cast %sign : i64 to index
  return %at : index
}

// CHECK-LABEL: func.func @leading_zeros_count_at_the_old_width
// WIDE:        %[[ZEROS:.+]] = math.ctlz %{{.+}} : i64
// WIDE:        %[[ADDED:.+]] = arith.constant 32 : i64
// WIDE-NEXT:   arith.subi %[[ZEROS]], %[[ADDED]]
func.func @leading_zeros_count_at_the_old_width(%n: i32) -> index {
  %zeros = math.ctlz %n : i32
  %at = arith.index_cast %zeros : i32 to index
  return %at : index
}

// CHECK-LABEL: func.func @ramps_and_select_arms_follow
// NARROW:      arith.select %{{.+}} : i32
// NARROW:      "tirx.ramp"{{.*}} -> vector<4xi32>
// WIDE:        arith.select %{{.+}} : i64
// WIDE:        "tirx.ramp"{{.*}} -> vector<4xi64>
func.func @ramps_and_select_arms_follow(%a: memref<?xi8>, %which: i1, %n: i32, %m: i64) -> vector<4xi8> {
  %wide = arith.extsi %n : i32 to i64
  %base = arith.select %which, %wide, %m : i64
  %lanes = "tirx.ramp"(%base, %m) : (i64, i64) -> vector<4xi64>
  %x = "tirx.load"(%a, %lanes) : (memref<?xi8>, vector<4xi64>) -> vector<4xi8>
  return %x : vector<4xi8>
}

// CHECK-LABEL: func.func @a_choice_follows_and_its_argument_is_checked
// NARROW:      "tirx.assert"{{.*}}kind = "ValueError"{{.*}}argument #1
// WIDE-NOT:    tirx.assert
// NARROW:      %[[CHOICE:.+]] = scf.if %{{.+}} -> (i32)
// WIDE:        %[[CHOICE:.+]] = scf.if %{{.+}} -> (i64)
// CHECK:       arith.index_cast %[[CHOICE]]
func.func @a_choice_follows_and_its_argument_is_checked(%which: i1, %n: i64) -> index {
  %choice = scf.if %which -> i64 {
    %ratio = arith.divsi %n, %n : i64
    scf.yield %ratio : i64
  } else {
    scf.yield %n : i64
  }
  %at = arith.index_cast %choice : i64 to index
  return %at : index
}
