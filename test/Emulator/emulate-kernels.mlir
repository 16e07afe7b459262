// RUN: kx-opt %s --kx-emulate-kernels | FileCheck %s
// RUN: kx-opt %S/Inputs/kernels.mlir --kx-emulate-kernels \
// RUN:   | FileCheck %s --check-prefix=HOST --implicit-check-not=f16 \
// RUN:       --implicit-check-not=" nvvm." --implicit-check-not=arith. \
// RUN:       --implicit-check-not=scf.

// HOST: gpu.module @m

// CHECK-LABEL: llvm.func internal @m.fill(
// CHECK-SAME:      %{{.*}}: !llvm.ptr) attributes {no_inline, optimize_none}
// CHECK:         %[[PLACE:.*]] = llvm.call @kxEmuAccessGlobal(
// CHECK:         llvm.store %{{.*}}, %[[PLACE]] {alignment = 8 : i64} : f64, !llvm.ptr
// CHECK:       gpu.module @m {
// CHECK-NEXT:    llvm.func @fill(!llvm.ptr<1>, f64) attributes {nvvm.kernel}
// CHECK-NEXT:  }
gpu.module @m {
  llvm.mlir.global external @shared() {addr_space = 3 : i32} : !llvm.array<0 x i8>
  llvm.func @fill(%out: !llvm.ptr<1>, %value: f64) attributes {nvvm.kernel} {
    llvm.store %value, %out : f64, !llvm.ptr<1>
    llvm.return
  }
}

// CHECK: kx.launch @m::@fill
func.func @launch(%n: index, %out: memref<f64>, %value: f64) {
  kx.launch @m::@fill blocks(%n) threads(%n) cluster(%n) shared(%n)
      args(%out, %value : memref<f64>, f64)
  return
}
