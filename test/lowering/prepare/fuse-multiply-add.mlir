// RUN: tirx-opt %s --tirx-fuse-multiply-add | FileCheck %s

// CHECK-LABEL: func.func @a_product_fuses_on_either_side
// CHECK-SAME:  (%[[X:.+]]: f32, %[[Y:.+]]: f32, %[[Z:.+]]: f32)
// CHECK-NEXT:  %[[FUSED:.+]] = math.fma %[[X]], %[[Y]], %[[Z]]
// CHECK-NEXT:  return %[[FUSED]]
func.func @a_product_fuses_on_either_side(%x: f32, %y: f32, %z: f32) -> f32 {
  %product = arith.mulf %x, %y : f32
  %sum = arith.addf %z, %product : f32
  return %sum : f32
}

// CHECK-LABEL: func.func @a_subtracted_addend_is_negated
// CHECK-SAME:  (%[[X:.+]]: f32, %[[Y:.+]]: f32, %[[Z:.+]]: f32)
// CHECK-NEXT:  %[[NEGATED:.+]] = arith.negf %[[Z]]
// CHECK-NEXT:  math.fma %[[X]], %[[Y]], %[[NEGATED]]
func.func @a_subtracted_addend_is_negated(%x: f32, %y: f32, %z: f32) -> f32 {
  %product = arith.mulf %x, %y : f32
  %difference = arith.subf %product, %z : f32
  return %difference : f32
}

// CHECK-LABEL: func.func @a_subtracted_product_negates_a_factor
// CHECK-SAME:  (%[[X:.+]]: f32, %[[Y:.+]]: f32, %[[Z:.+]]: f32)
// CHECK-NEXT:  %[[NEGATED:.+]] = arith.negf %[[X]]
// CHECK-NEXT:  math.fma %[[NEGATED]], %[[Y]], %[[Z]]
func.func @a_subtracted_product_negates_a_factor(%x: f32, %y: f32, %z: f32) -> f32 {
  %product = arith.mulf %x, %y : f32
  %difference = arith.subf %z, %product : f32
  return %difference : f32
}

// CHECK-LABEL: func.func @of_two_products_the_left_fuses
// CHECK-SAME:  (%[[X:.+]]: f32, %[[Y:.+]]: f32)
// CHECK-NEXT:  %[[RIGHT:.+]] = arith.mulf %[[Y]], %[[Y]]
// CHECK-NEXT:  math.fma %[[X]], %[[X]], %[[RIGHT]]
func.func @of_two_products_the_left_fuses(%x: f32, %y: f32) -> f32 {
  %left = arith.mulf %x, %x : f32
  %right = arith.mulf %y, %y : f32
  %sum = arith.addf %left, %right : f32
  return %sum : f32
}

// CHECK-LABEL: func.func @a_product_with_another_use_stays
// CHECK-NEXT:  arith.mulf
// CHECK-NEXT:  arith.addf
func.func @a_product_with_another_use_stays(%x: f32, %y: f32, %z: f32) -> (f32, f32) {
  %product = arith.mulf %x, %y : f32
  %sum = arith.addf %product, %z : f32
  return %sum, %product : f32, f32
}

// CHECK-LABEL: func.func @a_product_from_further_out_stays
// CHECK:       arith.mulf
// CHECK:       arith.addf
func.func @a_product_from_further_out_stays(%x: f32, %y: f32, %flag: i1, %z: f32) {
  %product = arith.mulf %x, %y : f32
  scf.if %flag {
    %sum = arith.addf %product, %z : f32
  }
  return
}

// CHECK-LABEL: func.func @float16_rounds_each_step
// CHECK-NEXT:  arith.mulf
// CHECK-NEXT:  arith.addf
func.func @float16_rounds_each_step(%h: f16) -> f16 {
  %product = arith.mulf %h, %h : f16
  %sum = arith.addf %product, %h : f16
  return %sum : f16
}
