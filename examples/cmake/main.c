#include <stdio.h>

#include "kernels.h"

int main(void) {
  float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[3][1] = {{1}, {10}, {100}}, c[2][1];
  int64_t a_shape[] = {2, 3}, b_shape[] = {3, 1}, c_shape[] = {2, 1};
  DLTensor A = tirx_tensor(a, kDLFloat, 32, 2, a_shape);
  DLTensor B = tirx_tensor(b, kDLFloat, 32, 2, b_shape);
  DLTensor C = tirx_tensor(c, kDLFloat, 32, 2, c_shape);

  if (kernels_matmul(&A, &B, &C) != 0) {
    fprintf(stderr, "%s\n", tirx_error_message());
    return 1;
  }
  printf("%g %g\n", c[0][0], c[1][0]);

  if (kernels_relu(&A, &C) != 0) printf("%s: %s\n", tirx_error_kind(), tirx_error_message());
  return 0;
}
