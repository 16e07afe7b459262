// RUN: kx-opt %s --convert-kx-to-loops | %run_loops | FileCheck %s

// Inputs on which other libraries have failed. Each prints H and then tau.

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefF64(memref<*xf64>)

func.func @factor_f32(%a: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xf32>
  %n = memref.dim %a, %c1 : memref<?x?xf32>
  %k = arith.minsi %m, %n : index
  %h = memref.alloca(%m, %n) : memref<?x?xf32>
  %tau = memref.alloca(%k) : memref<?xf32>
  kx.qr ins(%a : memref<?x?xf32>) outs(%h, %tau : memref<?x?xf32>, memref<?xf32>)
  %top = memref.subview %h[0, 0] [%k, %n] [1, 1]
      : memref<?x?xf32> to memref<?x?xf32, strided<[?, 1]>>
  %0 = memref.cast %top : memref<?x?xf32, strided<[?, 1]>> to memref<*xf32>
  %1 = memref.cast %tau : memref<?xf32> to memref<*xf32>
  call @printMemrefF32(%0) : (memref<*xf32>) -> ()
  call @printMemrefF32(%1) : (memref<*xf32>) -> ()
  return
}

func.func @factor_f64(%a: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xf64>
  %n = memref.dim %a, %c1 : memref<?x?xf64>
  %k = arith.minsi %m, %n : index
  %h = memref.alloca(%m, %n) : memref<?x?xf64>
  %tau = memref.alloca(%k) : memref<?xf64>
  kx.qr ins(%a : memref<?x?xf64>) outs(%h, %tau : memref<?x?xf64>, memref<?xf64>)
  %top = memref.subview %h[0, 0] [%k, %n] [1, 1]
      : memref<?x?xf64> to memref<?x?xf64, strided<[?, 1]>>
  %0 = memref.cast %top : memref<?x?xf64, strided<[?, 1]>> to memref<*xf64>
  %1 = memref.cast %tau : memref<?xf64> to memref<*xf64>
  call @printMemrefF64(%0) : (memref<*xf64>) -> ()
  call @printMemrefF64(%1) : (memref<*xf64>) -> ()
  return
}

// CHECK: [-3.16228e-20, -4.42719e-20]
// CHECK-NEXT: [0.720759, -6.32456e-21]
// CHECK: [1.31623, 0]
memref.global "private" constant @tiny : memref<2x2xf32> =
    dense<[[1.0e-20, 2.0e-20], [3.0e-20, 4.0e-20]]>

// CHECK: [-5e+30, -2.2e+30]
// CHECK-NEXT: [0.5, 4e+29]
// CHECK: [1.6, 0]
memref.global "private" constant @huge : memref<2x2xf32> =
    dense<[[3.0e30, 1.0e30], [4.0e30, 2.0e30]]>

// CHECK: [-5e-300, -2.2e-300]
// CHECK-NEXT: [0.5, 4e-301]
// CHECK: [1.6, 0]
memref.global "private" constant @tiny_f64 : memref<2x2xf64> =
    dense<[[3.0e-300, 1.0e-300], [4.0e-300, 2.0e-300]]>

// CHECK: [-5e-310]
// CHECK: [1.6]
memref.global "private" constant @subnormal_f64 : memref<2x1xf64> =
    dense<[[3.0e-310], [4.0e-310]]>

// CHECK: [-5e+300, -2.2e+300]
// CHECK-NEXT: [0.5, 4e+299]
// CHECK: [1.6, 0]
memref.global "private" constant @huge_f64 : memref<2x2xf64> =
    dense<[[3.0e300, 1.0e300], [4.0e300, 2.0e300]]>

// CHECK: [-1]
// CHECK: [2]
memref.global "private" constant @tiny_below_diagonal : memref<2x1xf64> =
    dense<[[1.0], [1.0e-200]]>

// CHECK: [0, 1]
// CHECK-NEXT: [0, 2]
// CHECK: [0, 0]
memref.global "private" constant @zero_column : memref<2x2xf32> =
    dense<[[0.0, 1.0], [0.0, 2.0]]>

// CHECK: [-1.41421, -0.707107, -0.707107]
// CHECK-NEXT: [0.414214, 1.22474, 0.408248]
// CHECK-NEXT: [0, -0.517638, 1.1547]
// CHECK: [1.70711, 1.57735, 0]
memref.global "private" constant @signs : memref<3x3xf32> =
    dense<[[1.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]]>

// CHECK: [-5, -2.2, -3]
// CHECK-NEXT: [0.5, 0.4, -4]
// CHECK: [1.6, 0]
memref.global "private" constant @wide : memref<2x3xf32> =
    dense<[[3.0, 1.0, 5.0], [4.0, 2.0, 0.0]]>

// CHECK: [-200]
// CHECK: [1.005]
memref.global "private" constant @tall : memref<40000x1xf32> =
    dense<1.0>

func.func @main() {
  %tiny = memref.get_global @tiny : memref<2x2xf32>
  %0 = memref.cast %tiny : memref<2x2xf32> to memref<?x?xf32>
  call @factor_f32(%0) : (memref<?x?xf32>) -> ()
  %huge = memref.get_global @huge : memref<2x2xf32>
  %1 = memref.cast %huge : memref<2x2xf32> to memref<?x?xf32>
  call @factor_f32(%1) : (memref<?x?xf32>) -> ()
  %tiny_f64 = memref.get_global @tiny_f64 : memref<2x2xf64>
  %2 = memref.cast %tiny_f64 : memref<2x2xf64> to memref<?x?xf64>
  call @factor_f64(%2) : (memref<?x?xf64>) -> ()
  %subnormal_f64 = memref.get_global @subnormal_f64 : memref<2x1xf64>
  %3 = memref.cast %subnormal_f64 : memref<2x1xf64> to memref<?x?xf64>
  call @factor_f64(%3) : (memref<?x?xf64>) -> ()
  %huge_f64 = memref.get_global @huge_f64 : memref<2x2xf64>
  %4 = memref.cast %huge_f64 : memref<2x2xf64> to memref<?x?xf64>
  call @factor_f64(%4) : (memref<?x?xf64>) -> ()
  %tiny_below_diagonal = memref.get_global @tiny_below_diagonal : memref<2x1xf64>
  %5 = memref.cast %tiny_below_diagonal : memref<2x1xf64> to memref<?x?xf64>
  call @factor_f64(%5) : (memref<?x?xf64>) -> ()
  %zero_column = memref.get_global @zero_column : memref<2x2xf32>
  %6 = memref.cast %zero_column : memref<2x2xf32> to memref<?x?xf32>
  call @factor_f32(%6) : (memref<?x?xf32>) -> ()
  %signs = memref.get_global @signs : memref<3x3xf32>
  %7 = memref.cast %signs : memref<3x3xf32> to memref<?x?xf32>
  call @factor_f32(%7) : (memref<?x?xf32>) -> ()
  %wide = memref.get_global @wide : memref<2x3xf32>
  %8 = memref.cast %wide : memref<2x3xf32> to memref<?x?xf32>
  call @factor_f32(%8) : (memref<?x?xf32>) -> ()
  %tall = memref.get_global @tall : memref<40000x1xf32>
  %9 = memref.cast %tall : memref<40000x1xf32> to memref<?x?xf32>
  call @factor_f32(%9) : (memref<?x?xf32>) -> ()
  return
}
