// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %python -c "import numpy as np; np.save('a', np.arange(12, dtype='f').reshape(3, 2, 2))"
// RUN: tirx-run %s a.npy | FileCheck %s
// RUN: sed -e 's/"parallel"/"serial"/' %s > serial.mlir
// RUN: tirx-run serial.mlir a.npy -O0 | FileCheck %s

// Each matrix is squared by linalg, transposed by a strided copy, and summed by affine, scf and
// tirx ops. The sums are then doubled outside the loop.
// CHECK:      transposed =
// CHECK-SAME: 2. 6.]
// CHECK-NEXT: 3. 11.]
// CHECK:      46. 66.]
// CHECK-NEXT: 55. 79.]
// CHECK:      154. 190.]
// CHECK-NEXT: 171. 211.]
// CHECK:      sums = [ 44. 492. 1452.]

!matrix = memref<2x2xf32, strided<[2, 1], offset: ?>>
!flipped = memref<2x2xf32, strided<[1, 2]>>

func.func @main(%a: memref<3x2x2xf32>, %transposed: memref<3x2x2xf32> {tirx.name = "transposed"},
                %sums: memref<3xf32> {tirx.name = "sums"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  "tirx.for"(%c0, %c3, %c1) ({
  ^body(%i: index):
    %in = memref.subview %a[%i, 0, 0] [1, 2, 2] [1, 1, 1] : memref<3x2x2xf32> to !matrix
    %out = memref.subview %transposed[%i, 0, 0] [1, 2, 2] [1, 1, 1] : memref<3x2x2xf32> to !matrix
    %square = "tirx.alloc"() : () -> memref<2x2xf32>
    linalg.fill ins(%zero : f32) outs(%square : memref<2x2xf32>)
    linalg.matmul ins(%in, %in : !matrix, !matrix) outs(%square : memref<2x2xf32>)
    %flipped = memref.transpose %square (r, c) -> (c, r) : memref<2x2xf32> to !flipped
    memref.copy %flipped, %out : !flipped to !matrix
    %sum = affine.for %row = 0 to 2 iter_args(%above = %zero) -> f32 {
      %through = scf.for %column = %c0 to %c2 step %c1 iter_args(%left = %above) -> f32 {
        %element = "tirx.load"(%out, %row, %column) : (!matrix, index, index) -> f32
        %next = arith.addf %left, %element : f32
        scf.yield %next : f32
      }
      affine.yield %through : f32
    }
    "tirx.store"(%sums, %sum, %i) : (memref<3xf32>, f32, index) -> ()
    "tirx.yield"() : () -> ()
  }) {kind = "parallel"} : (index, index, index) -> ()
  linalg.add ins(%sums, %sums : memref<3xf32>, memref<3xf32>) outs(%sums : memref<3xf32>)
  return
}
