// DEFINE: %{opt} = tirx-opt --load-plugin %S/Inputs/plugin.py
// RUN: %{opt} %s --test-label="text='a b' times=2" | FileCheck %s --check-prefix=FLAG
// FLAG: module attributes {test.label = "a ba b"}

// Passes nest next to upstream ones, and reach only the ops directly inside.
// RUN: %{opt} %s --pass-pipeline="builtin.module(func.func(cse,test-label{text=outer},tirx-vectorize),builtin.module(any(test-label{text={in,ner}})))" | FileCheck %s --check-prefix=NESTED
// NESTED:      func.func @outer({{.*}} {test.label = "outer"}
// NESTED-NEXT:   arith.addi
// NESTED-NEXT:   arith.muli
// NESTED:      func.func @inner() attributes {test.label = "in,ner"}

// RUN: %{opt} --list-passes | FileCheck %s --check-prefix=LIST
// LIST:      --test-label[="text=none times=1"]
// LIST-NEXT:   Put a label on the op

// RUN: not %{opt} %s --test-fail=by=exception 2>&1 | FileCheck %s --check-prefix=BUG
// BUG:      tirx-opt: error: KeyError: 'a bug'
// BUG-NEXT: tirx-opt: note: raised in the pass 'test-fail'

// RUN: echo "import missing_module" > %t.py
// RUN: not tirx-opt --load-plugin=%t.py %s 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN:      .py:1:1: error: ModuleNotFoundError
// BROKEN-NEXT: import missing_module

func.func @outer(%x: i32) -> i32 {
  %first = arith.addi %x, %x : i32
  %second = arith.addi %x, %x : i32
  %product = arith.muli %first, %second : i32
  return %product : i32
}
module {
  func.func @inner() {
    return
  }
}
