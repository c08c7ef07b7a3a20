// RUN: tirx-opt %s --tirx-remove-unused-functions=entries=exported,by_name | FileCheck %s
// RUN: tirx-opt %s --tirx-remove-unused-functions | FileCheck %s --check-prefix=PUBLIC
// RUN: not tirx-opt %s --tirx-remove-unused-functions=entries=exportd 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: no function is named 'exportd'; did you mean 'exported'?

// CHECK: func.func @entry
// CHECK-NOT: linked_to
func.func @entry(%p: !llvm.ptr, %n: i64) attributes {global_symbol = "exported"} {
  "tirx.device_scope"() ({
    func.call @public_and_called() : () -> ()
    "tirx.yield"() : () -> ()
  }) : () -> ()
  %r = "tirx.call_packed"(%p, %n) {callee = "linked_symbol", linked} : (!llvm.ptr, i64) -> i64
  return
}

// CHECK: func.func @public_and_called
func.func @public_and_called() {
  return
}

// CHECK: func.func @through_the_linker
func.func @through_the_linker() attributes {global_symbol = "linked_symbol"} {
  return
}

// CHECK: func.func private @by_name
// CHECK-NOT: func.func
func.func private @by_name() {
  return
}

// PUBLIC-NOT: @by_name
// PUBLIC: func.func @public_and_unused
// PUBLIC-NOT: @cycle
func.func @public_and_unused() {
  return
}

func.func private @cycle() {
  func.call @cycle() : () -> ()
  return
}
