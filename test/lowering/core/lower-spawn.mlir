// RUN: tirx-opt %s --tirx-lower-spawn | FileCheck %s

func.func private @work(i64, i64, f32, i32)

// CHECK-LABEL: func.func @a_closure_holds_values_but_not_constants
// CHECK-SAME:  (%[[WORD:.+]]: i64, %[[X:.+]]: f32)
// CHECK:       %[[CLOSURE:.+]] = llvm.alloca {{.*}} x !llvm.struct<(f32)>
// CHECK:       llvm.store %[[X]]
// CHECK:       constant @a_closure_holds_values_but_not_constants.task
// CHECK:       %[[STATUS:.+]] = call @{{.*}}run_loop({{.*}}, %[[CLOSURE]], %[[WORD]],
// CHECK:       arith.cmpi ne, %[[STATUS]]
func.func @a_closure_holds_values_but_not_constants(%word: i64, %x: f32) -> i1 {
  %c7_i32 = arith.constant 7 : i32
  %false = arith.constant false
  %failed = "tirx.spawn"(%word) ({
  ^body(%first: i64, %last: i64):
    func.call @work(%first, %last, %x, %c7_i32) : (i64, i64, f32, i32) -> ()
    "tirx.yield"(%false) : (i1) -> ()
  }) : (i64) -> i1
  return %failed : i1
}

// CHECK-LABEL: func.func @a_team_has_no_count
// CHECK:       call @{{.*}}run_team({{.*}}) : (!llvm.ptr, !llvm.ptr) -> i64
// CHECK-LABEL: func.func private @a_closure_holds_values_but_not_constants.task
// CHECK-SAME:  (%[[FIRST:.+]]: i64, %[[LAST:.+]]: i64, %{{.+}}: !llvm.ptr) -> i64
// CHECK:       %[[CAPTURED:.+]] = llvm.load
// CHECK:       %[[SEVEN:.+]] = arith.constant 7
// CHECK:       call @work(%[[FIRST]], %[[LAST]], %[[CAPTURED]], %[[SEVEN]])
func.func @a_team_has_no_count(%word: i64) {
  %false = arith.constant false
  %failed = "tirx.spawn"(%word) ({
  ^body(%worker: i64, %team: i64):
    "tirx.yield"(%false) : (i1) -> ()
  }) {team} : (i64) -> i1
  return
}
