// RUN: tirx-opt %s --tirx-explain --tirx-parallelize=min-work=100000 --verify-diagnostics | FileCheck %s

func.func private @foreign(f32) -> f32

// CHECK-LABEL: func.func @the_outer_loop_of_a_large_nest_is_shared_out(
// CHECK:       kind = "serial", name = "j"
// CHECK:       kind = "parallel", name = "i"
func.func @the_outer_loop_of_a_large_nest_is_shared_out(%A: memref<512x512xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{runs on the thread pool}}
  "tirx.for"(%c0, %c512, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c512, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<512x512xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @an_unknown_size_is_tested_at_run_time(
// CHECK:       %[[PAYS:.+]] = arith.cmpi uge
// CHECK:       arith.select %[[PAYS]]
// CHECK:       kind = "parallel"
func.func @an_unknown_size_is_tested_at_run_time(%A: memref<?x512xf32>, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0.0 : f32
  // expected-remark @below {{runs on the thread pool if it is large}}
  "tirx.for"(%c0, %n, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c512, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<?x512xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_small_nest_stays(%A: memref<64x64xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c64, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<64x64xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_sum_stays(%A: memref<512x512xf32>, %S: memref<1xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c512, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c512, %c1) ({
    ^body(%j: index):
      %s = "tirx.load"(%S, %c0) : (memref<1xf32>, index) -> f32
      %a = "tirx.load"(%A, %i, %j) : (memref<512x512xf32>, index, index) -> f32
      %sum = arith.addf %s, %a : f32
      "tirx.store"(%S, %sum, %c0) : (memref<1xf32>, f32, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @a_call_stays_on_its_thread(%A: memref<512x512xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  "tirx.for"(%c0, %c512, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c512, %c1) ({
    ^body(%j: index):
      %a = "tirx.load"(%A, %i, %j) : (memref<512x512xf32>, index, index) -> f32
      %called = func.call @foreign(%a) : (f32) -> f32
      "tirx.store"(%A, %called, %i, %j) : (memref<512x512xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "serial", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}

func.func @the_authors_own_choice_stands(%A: memref<512x512xf32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c512 = arith.constant 512 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c512, %c1) ({
  ^body(%i: index):
    "tirx.for"(%c0, %c512, %c1) ({
    ^body(%j: index):
      "tirx.store"(%A, %zero, %i, %j) : (memref<512x512xf32>, f32, index, index) -> ()
      "tirx.yield"() : () -> ()
    }) {kind = "parallel", name = "j"} : (index, index, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "i"} : (index, index, index) -> ()
  return
}
