// A host keeps its own functions outside the module that it gives to Kx.
// RUN: kx-opt %s --pass-pipeline='builtin.module(builtin.module(kx-lower-to-cuda))' | FileCheck %s

// CHECK: func.func @host(%arg0: i32) -> i32
func.func @host(%x: i32) -> i32 {
  return %x : i32
}

// CHECK: module @guest
// CHECK: llvm.func @factor(
module @guest {
  func.func @factor(%a: memref<4x4xf32>, %tau: memref<4xf32>) {
    kx.qr ins(%a : memref<4x4xf32>) outs(%a, %tau : memref<4x4xf32>, memref<4xf32>)
    return
  }
}
