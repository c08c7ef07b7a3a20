// RUN: tirx-opt %s --tirx-lower-math | FileCheck %s
// RUN: tirx-opt %s --pass-pipeline='builtin.module(tirx-lower-math{fma=false})' | FileCheck %s --check-prefix=UNFUSED

// UNFUSED-NOT: math.fma
// UNFUSED:     func.func @f64_pow_calls_the_c_library_only_without_fma
// UNFUSED-NEXT:  call @{{.*}}pow(
// UNFUSED-NOT: math.fma
// UNFUSED:     func.func @exact_functions_stay

// CHECK-LABEL: func.func @f32_exp_is_arithmetic_without_branches
// CHECK-NOT:     {{call|scf.if|fptosi|math.exp}}
// CHECK:         math.fma {{.*}} : f32
// CHECK-NOT:     {{call|scf.if|fptosi|math.exp}}
// CHECK:         return
func.func @f32_exp_is_arithmetic_without_branches(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}

// CHECK-LABEL: func.func @vectors_stay_whole
// CHECK-NOT:     {{call|vector.extract|tirx.math}}
// CHECK:         %[[Y:.+]] = arith.divf {{.*}} : vector<8xf32>
// CHECK-NEXT:    return %[[Y]]
func.func @vectors_stay_whole(%x: vector<8xf32>) -> vector<8xf32> {
  %y = "tirx.math"(%x) {function = "sigmoid"} : (vector<8xf32>) -> vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: func.func @only_large_lanes_take_the_long_reduction
// CHECK:         %[[LARGE:.+]] = arith.cmpf oge
// CHECK:         %[[USUAL:.+]] = arith.truncf
// CHECK:         %[[ANY:.+]] = vector.reduction <or>, %[[LARGE]]
// CHECK:         scf.if %[[ANY]]
// CHECK-NOT:       call
// CHECK:           arith.select %[[LARGE]], %{{.+}}, %[[USUAL]]
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %[[USUAL]]
func.func @only_large_lanes_take_the_long_reduction(%x: vector<4xf32>) -> vector<4xf32> {
  %y = math.sin %x : vector<4xf32>
  return %y : vector<4xf32>
}

// CHECK-LABEL: func.func @f64_exp_and_atan2_are_arithmetic_without_branches
// CHECK-NOT:     {{call|scf.if|math.exp|math.atan2}}
// CHECK:         return
func.func @f64_exp_and_atan2_are_arithmetic_without_branches(%x: vector<4xf64>) -> vector<4xf64> {
  %y = math.exp %x : vector<4xf64>
  %z = math.atan2 %y, %x : vector<4xf64>
  return %z : vector<4xf64>
}

// CHECK-LABEL: func.func @only_huge_f64_angles_call_the_c_library
// CHECK-NOT:     call
// CHECK:         %[[HUGE:.+]] = arith.cmpf ogt
// CHECK:         %[[ANY:.+]] = vector.reduction <or>, %[[HUGE]]
// CHECK:         scf.if %[[ANY]]
// CHECK-COUNT-2:   call @{{.*}}cos(
// CHECK:           arith.select %[[HUGE]], %{{.+}}, %[[USUAL:.+]] :
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %[[USUAL]]
func.func @only_huge_f64_angles_call_the_c_library(%x: vector<2xf64>) -> vector<2xf64> {
  %y = math.cos %x : vector<2xf64>
  return %y : vector<2xf64>
}

// CHECK-LABEL: func.func @f64_pow_calls_the_c_library_only_without_fma
// CHECK-NOT:     call
// CHECK:         return
func.func @f64_pow_calls_the_c_library_only_without_fma(%x: f64, %y: f64) -> f64 {
  %z = math.powf %x, %y : f64
  return %z : f64
}

// CHECK-LABEL: func.func @other_functions_make_one_call_per_lane
// CHECK:         %[[FIRST:.+]] = {{.*}}call @{{.*}}cbrtf(
// CHECK:         %[[SECOND:.+]] = {{.*}}call @{{.*}}cbrtf(
// CHECK:         vector.from_elements %[[FIRST]], %[[SECOND]]
func.func @other_functions_make_one_call_per_lane(%x: vector<2xf32>) -> vector<2xf32> {
  %y = math.cbrt %x : vector<2xf32>
  return %y : vector<2xf32>
}

// CHECK-LABEL: func.func @exact_functions_stay
// CHECK-NEXT:    math.sqrt
// CHECK-NEXT:    math.fma
func.func @exact_functions_stay(%x: f32) -> f32 {
  %root = math.sqrt %x : f32
  %y = math.fma %root, %x, %x : f32
  return %y : f32
}
