// RUN: tirx-opt %s --tirx-narrow-indices | FileCheck %s

// CHECK-LABEL: func.func @an_index_that_fits_is_narrowed_and_data_is_not
// CHECK:       ^bb0(%[[I:.+]]: i32):
// CHECK-NEXT:  %[[WIDE:.+]] = arith.extsi %[[I]] : i32 to i64
// CHECK:       %[[SHORT:.+]] = arith.muli %[[I]], %{{.+}} overflow<nsw> : i32
// CHECK-NEXT:  %[[DATA:.+]] = arith.muli %[[WIDE]], %{{.+}} : i64
// CHECK-NEXT:  %[[AT:.+]] = arith.index_cast %[[SHORT]] : i32 to index
// CHECK-NEXT:  "tirx.store"(%{{.+}}, %[[DATA]], %[[AT]])
func.func @an_index_that_fits_is_narrowed_and_data_is_not(%a: memref<?xi64>) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %size = arith.constant 46341 : i64
  "tirx.for"(%zero, %size, %one) ({
  ^bb0(%i: i64):
    %flat = arith.muli %i, %size : i64
    %at = arith.index_cast %flat : i64 to index
    "tirx.store"(%a, %flat, %at) : (memref<?xi64>, i64, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i64, i64, i64) -> ()
  return
}

// CHECK-LABEL: func.func @an_index_just_past_int32_stays
// CHECK:       %[[FLAT:.+]] = arith.muli %{{.+}}, %{{.+}} : i64
// CHECK-NEXT:  arith.index_cast %[[FLAT]] : i64 to index
func.func @an_index_just_past_int32_stays() {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %size = arith.constant 46342 : i64
  "tirx.for"(%zero, %size, %one) ({
  ^bb0(%i: i64):
    %flat = arith.muli %i, %size : i64
    %at = arith.index_cast %flat : i64 to index
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i64, i64, i64) -> ()
  return
}

// CHECK-LABEL: func.func @a_loop_whose_last_step_would_wrap_stays
// CHECK:       ^bb0(%{{.+}}: i64):
func.func @a_loop_whose_last_step_would_wrap_stays() {
  %zero = arith.constant 0 : i64
  %step = arith.constant 1073741824 : i64
  %end = arith.constant 2147483647 : i64
  "tirx.for"(%zero, %end, %step) ({
  ^bb0(%i: i64):
    "tirx.yield"() : () -> ()
  }) {kind = "serial"} : (i64, i64, i64) -> ()
  return
}

// CHECK-LABEL: func.func @a_remainder_of_an_unknown_is_cut_afterwards
// CHECK:       %[[REST:.+]] = "tirx.floormod"(%{{.+}}) : (i64, i64) -> i64
// CHECK-NEXT:  arith.trunci %[[REST]] : i64 to i32
func.func @a_remainder_of_an_unknown_is_cut_afterwards(%key: i64) -> index {
  %ten = arith.constant 10 : i64
  %rest = "tirx.floormod"(%key, %ten) : (i64, i64) -> i64
  %at = arith.index_cast %rest : i64 to index
  return %at : index
}

// CHECK-LABEL: func.func @a_launch_bounds_its_threads
// CHECK:       arith.index_cast %{{.+}} : index to i32
// CHECK:       arith.cmpi slt, %{{.+}}, %{{.+}} : i32
func.func @a_launch_bounds_its_threads() {
  %one = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %limit = arith.constant 100 : i64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %position = gpu.thread_id x
    %wide = arith.index_cast %position : index to i64
    %inside = arith.cmpi slt, %wide, %limit : i64
    gpu.terminator
  }
  return
}
