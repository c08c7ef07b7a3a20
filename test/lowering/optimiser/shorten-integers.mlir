// RUN: tirx-opt %s --tirx-explain --tirx-shorten-integers --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @every_value_fits(
// CHECK:       arith.extui {{.*}} : i8 to i16
// CHECK:       arith.muli {{.*}} : i16
// CHECK:       arith.shrsi {{.*}} : i16
// CHECK:       arith.trunci {{.*}} : i16 to i8
func.func @every_value_fits(%A: memref<64xi8>, %B: memref<64xi8>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  // expected-remark @below {{computes in 16 bits}}
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xi8>, index) -> i8
    %wide = arith.extui %a : i8 to i32
    %by = arith.constant 128 : i32
    %places = arith.constant 7 : i32
    %product = arith.muli %wide, %by : i32
    %scaled = arith.shrsi %product, %places : i32
    %b = arith.trunci %scaled : i32 to i8
    "tirx.store"(%B, %b, %j) : (memref<64xi8>, i8, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @a_product_does_not_fit(%A: memref<64xi8>, %B: memref<64xi8>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xi8>, index) -> i8
    %wide = arith.extui %a : i8 to i32
    %by = arith.constant 129 : i32
    %places = arith.constant 7 : i32
    %product = arith.muli %wide, %by : i32
    %scaled = arith.shrsi %product, %places : i32
    %b = arith.trunci %scaled : i32 to i8
    "tirx.store"(%B, %b, %j) : (memref<64xi8>, i8, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

func.func @the_result_is_wide(%A: memref<64xi8>, %B: memref<64xi32>) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    %a = "tirx.load"(%A, %j) : (memref<64xi8>, index) -> i8
    %wide = arith.extui %a : i8 to i32
    %by = arith.constant 128 : i32
    %places = arith.constant 7 : i32
    %product = arith.muli %wide, %by : i32
    %scaled = arith.shrsi %product, %places : i32
    "tirx.store"(%B, %scaled, %j) : (memref<64xi32>, i32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}
