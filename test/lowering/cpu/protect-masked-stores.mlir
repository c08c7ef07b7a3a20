// RUN: tirx-opt %s --tirx-protect-masked-stores | FileCheck %s

// CHECK-LABEL: func.func @only_narrow_integers_gain_a_use
// CHECK:         vector.maskedstore {{.+}}, %[[BYTES:[a-z0-9]+]] : memref<8xi8>
// CHECK-NEXT:    llvm.call_intrinsic "llvm.fake.use"(%[[BYTES]])
// CHECK-NEXT:    vector.maskedstore
// CHECK-NEXT:    return
func.func @only_narrow_integers_gain_a_use(%a: memref<8xi8>, %b: memref<8xf32>, %at: index,
    %mask: vector<8xi1>, %bytes: vector<8xi8>, %floats: vector<8xf32>) {
  vector.maskedstore %a[%at], %mask, %bytes : memref<8xi8>, vector<8xi1>, vector<8xi8>
  vector.maskedstore %b[%at], %mask, %floats : memref<8xf32>, vector<8xi1>, vector<8xf32>
  return
}

// CHECK-LABEL: func.func @a_masked_load_gains_one
// CHECK:         %[[LOADED:.+]] = vector.maskedload
// CHECK-NEXT:    llvm.call_intrinsic "llvm.fake.use"(%[[LOADED]])
// CHECK-NEXT:    vector.maskedload
// CHECK-NEXT:    %[[BITS:.+]] = arith.bitcast
// CHECK-NEXT:    llvm.call_intrinsic "llvm.fake.use"(%[[BITS]])
// CHECK-NEXT:    return
func.func @a_masked_load_gains_one(%a: memref<8xf32>, %b: memref<8xf8E5M2>,
    %at: index, %mask: vector<8xi1>, %floats: vector<8xf32>, %small: vector<8xf8E5M2>)
    -> (vector<8xf32>, vector<8xf8E5M2>) {
  %r = vector.maskedload %a[%at], %mask, %floats : memref<8xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %s = vector.maskedload %b[%at], %mask, %small : memref<8xf8E5M2>, vector<8xi1>, vector<8xf8E5M2> into vector<8xf8E5M2>
  return %r, %s : vector<8xf32>, vector<8xf8E5M2>
}

// CHECK-LABEL: func.func @the_lanes_that_a_shuffle_drops_stay_dead
// CHECK-NOT:     llvm.fake.use
func.func @the_lanes_that_a_shuffle_drops_stay_dead(%a: memref<8xf32>, %at: index,
    %mask: vector<8xi1>, %floats: vector<8xf32>) -> vector<2xf32> {
  %r = vector.maskedload %a[%at], %mask, %floats : memref<8xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  %s = vector.shuffle %r, %r [0, 2] : vector<8xf32>, vector<8xf32>
  return %s : vector<2xf32>
}
