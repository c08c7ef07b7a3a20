// RUN: tirx-opt %s --tirx-lower-narrow-floats | FileCheck %s

// CHECK-LABEL: func.func @bfloat16_is_computed_in_float32_and_rounded_back
// CHECK:       arith.addf {{.*}} : f32
// CHECK-NOT:   arith.truncf
// CHECK:       %[[ROUNDED:.+]] = arith.bitcast {{.*}} : i16 to bf16
// CHECK:       return %[[ROUNDED]]
func.func @bfloat16_is_computed_in_float32_and_rounded_back(%b: bf16) -> bf16 {
  %sum = arith.addf %b, %b : bf16
  return %sum : bf16
}

// CHECK-LABEL: func.func @float8_is_compared_in_float32
// CHECK:       %[[BELOW:.+]] = arith.cmpf olt, {{.*}} : f32
// CHECK-NEXT:  return %[[BELOW]]
func.func @float8_is_compared_in_float32(%first: f8E4M3FN, %second: f8E4M3FN) -> i1 {
  %below = arith.cmpf olt, %first, %second : f8E4M3FN
  return %below : i1
}

// CHECK-LABEL: func.func @float16_arithmetic_is_left_to_llvm
// CHECK-SAME:  (%[[H:.+]]: f16)
// CHECK-NEXT:  arith.addf %[[H]], %[[H]] : f16
func.func @float16_arithmetic_is_left_to_llvm(%h: f16) -> f16 {
  %sum = arith.addf %h, %h : f16
  return %sum : f16
}

// CHECK-LABEL: func.func @float16_functions_go_through_float32
// CHECK-SAME:  (%[[H:.+]]: f16)
// CHECK:       %[[WIDE:.+]] = arith.extf %[[H]]
// CHECK:       %[[POWER:.+]] = math.exp %[[WIDE]] : f32
// CHECK:       arith.truncf %[[POWER]]
func.func @float16_functions_go_through_float32(%h: f16) -> f16 {
  %power = math.exp %h : f16
  return %power : f16
}

// CHECK-LABEL: func.func @a_narrow_fma_rounds_once
// CHECK:       math.fma {{.*}} : f64
func.func @a_narrow_fma_rounds_once(%b: bf16) -> bf16 {
  %fused = math.fma %b, %b, %b : bf16
  return %fused : bf16
}

// CHECK-LABEL: func.func @float32_conversions_stay
// CHECK-SAME:  (%[[D:.+]]: f64)
// CHECK-NEXT:  arith.truncf %[[D]] : f64 to f32
func.func @float32_conversions_stay(%d: f64) -> f32 {
  %single = arith.truncf %d : f64 to f32
  return %single : f32
}
