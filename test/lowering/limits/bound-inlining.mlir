// RUN: tirx-opt %s --tirx-bound-inlining="depth=2 max-ops=1" --split-input-file | FileCheck %s

// CHECK: @first() {
// CHECK: @second() attributes {no_inline}
// CHECK: @third() {
func.func @first() {
  call @second() : () -> ()
  return
}
func.func private @second() {
  call @third() : () -> ()
  return
}
func.func private @third() {
  return
}

// -----

// CHECK: @fits() {
// CHECK: @also_fits() {
// CHECK: @has_no_room() attributes {no_inline}
// CHECK: @is_left_to_llvm() {
func.func @wide() {
  call @fits() : () -> ()
  call @also_fits() : () -> ()
  call @has_no_room() : () -> ()
  call @is_left_to_llvm() : () -> ()
  call @is_left_to_llvm() : () -> ()
  return
}
func.func private @fits() {
  return
}
func.func private @also_fits() {
  return
}
func.func private @has_no_room() {
  return
}
func.func private @is_left_to_llvm() {
  return
}
