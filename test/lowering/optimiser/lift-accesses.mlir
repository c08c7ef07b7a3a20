// RUN: tirx-opt %s --tirx-lift-accesses | FileCheck %s

// CHECK-LABEL: func.func @both_sides_store_to_one_element(
// CHECK:       %[[CHOSEN:.+]] = scf.if
// CHECK-NEXT:  scf.yield %arg2
// CHECK-NEXT:  else
// CHECK-NEXT:  scf.yield %arg3
// CHECK:       "tirx.store"(%arg0, %[[CHOSEN]],
func.func @both_sides_store_to_one_element(%A: memref<64xf32>, %holds: i1, %x: f32, %y: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    scf.if %holds {
      "tirx.store"(%A, %x, %j) : (memref<64xf32>, f32, index) -> ()
    } else {
      "tirx.store"(%A, %y, %j) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @the_elements_differ(
// CHECK:       "tirx.store"
// CHECK:       else
// CHECK:       "tirx.store"
func.func @the_elements_differ(%A: memref<64xf32>, %holds: i1, %x: f32) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    scf.if %holds {
      "tirx.store"(%A, %x, %j) : (memref<64xf32>, f32, index) -> ()
    } else {
      "tirx.store"(%A, %x, %c0) : (memref<64xf32>, f32, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}

// CHECK-LABEL: func.func @only_a_byte_in_bounds_is_loaded_early(
// CHECK:       "tirx.load"
// CHECK:       scf.if
// CHECK:       else
// CHECK-NEXT:  "tirx.load"(%arg0, %arg3)
func.func @only_a_byte_in_bounds_is_loaded_early(%A: memref<64xi8>, %B: memref<64xi8>, %holds: i1, %n: index) attributes {tirx.noalias} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  "tirx.for"(%c0, %c64, %c1) ({
  ^body(%j: index):
    scf.if %holds {
      %a = "tirx.load"(%A, %j) : (memref<64xi8>, index) -> i8
      "tirx.store"(%B, %a, %j) : (memref<64xi8>, i8, index) -> ()
    } else {
      %b = "tirx.load"(%A, %n) : (memref<64xi8>, index) -> i8
      "tirx.store"(%B, %b, %j) : (memref<64xi8>, i8, index) -> ()
    }
    "tirx.yield"() : () -> ()
  }) {kind = "serial", name = "j"} : (index, index, index) -> ()
  return
}
