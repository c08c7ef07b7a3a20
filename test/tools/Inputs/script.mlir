module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %core = transform.apply_registered_pass "tirx-to-core" with options = {"fma" = false} to %root
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
