// RUN: tirx-opt %s --split-input-file --verify-roundtrip | FileCheck %s

// The custom form drops an empty list, so the check reads the generic form, as mlir-opt's does.
// CHECK: func.func private @no_arguments()
"func.func"() <{function_type = () -> (), sym_name = "no_arguments", sym_visibility = "private", arg_attrs = []}> ({}) : () -> ()

// -----

// CHECK: dense_resource<weights_1>
module attributes {my.data = dense_resource<weights_1> : tensor<1xi32>} {}
{-# dialect_resources: {builtin: {weights_1: "0x0400000007000000"}} #-}
