// RUN: kx-opt %s --convert-kx-to-loops | %run_loops | FileCheck %s
// RUN: kx-opt %s --kx-normalize-operands --convert-kx-to-loops | %run_loops \
// RUN:   | FileCheck %s

!m = memref<2x2xf32>
!columns = memref<2x2xf32, strided<[1, 2]>>
!batch = memref<2x1x2x2xf32>

memref.global "private" constant @a : !m = dense<[[1.0, 2.0], [3.0, 4.0]]>
memref.global "private" constant @b : !m = dense<[[5.0, 6.0], [7.0, 8.0]]>
memref.global "private" constant @batch : !batch =
    dense<[[[[1.0, 0.0], [0.0, 1.0]]], [[[0.0, 2.0], [2.0, 0.0]]]]>
memref.global "private" constant @ones : memref<2x5000xf16> = dense<1.0>

func.func private @printMemrefF32(memref<*xf32>)

func.func @main() {
  %a = memref.get_global @a : !m
  %b = memref.get_global @b : !m
  %d = memref.alloca() : !m
  %shown = memref.cast %d : !m to memref<*xf32>

  // CHECK: [19, 22]
  // CHECK-NEXT: [43, 50]
  kx.matmul ins(%a, %b : !m, !m) outs(%d : !m)
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // CHECK: [26, 30]
  // CHECK-NEXT: [38, 44]
  kx.matmul ins(%a, %b : !m, !m) outs(%d : !m) {transpose_a}
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // CHECK: [17, 23]
  // CHECK-NEXT: [39, 53]
  kx.matmul ins(%a, %b : !m, !m) outs(%d : !m) {transpose_b}
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // D is C.
  // CHECK: [21, 21]
  // CHECK-NEXT: [47, 47]
  %two = arith.constant 2.0 : f32
  %minus = arith.constant -1.0 : f32
  kx.matmul ins(%a, %b, %d : !m, !m, !m) outs(%d : !m)
      alpha(%two : f32) beta(%minus : f32)
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // With beta = 0, a NaN in C is ignored.
  // CHECK: [19, 22]
  // CHECK-NEXT: [43, 50]
  %zero = arith.constant 0.0 : f32
  %nan = arith.constant 0x7FC00000 : f32
  linalg.fill ins(%nan : f32) outs(%d : !m)
  kx.matmul ins(%a, %b, %d : !m, !m, !m) outs(%d : !m) beta(%zero : f32)
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // Column-major A and D: this prints (A^T B)^T.
  // CHECK: [26, 38]
  // CHECK-NEXT: [30, 44]
  %at = memref.transpose %a (i, j) -> (j, i) : !m to !columns
  %dt = memref.transpose %d (i, j) -> (j, i) : !m to !columns
  kx.matmul ins(%at, %b : !columns, !m) outs(%dt : !columns)
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // With k = 0, D is C.
  // CHECK: [1, 2]
  // CHECK-NEXT: [3, 4]
  %empty = memref.alloca() : memref<2x0xf32>
  kx.matmul ins(%empty, %empty, %a : memref<2x0xf32>, memref<2x0xf32>, !m)
      outs(%d : !m) {transpose_b}
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // A sum kept in f16 would stop at 2048.
  // CHECK: [5000, 5000]
  %ones = memref.get_global @ones : memref<2x5000xf16>
  kx.matmul ins(%ones, %ones : memref<2x5000xf16>, memref<2x5000xf16>)
      outs(%d : !m) {transpose_b}
  call @printMemrefF32(%shown) : (memref<*xf32>) -> ()

  // The batch shares B and C.
  // CHECK: [6, 8]
  // CHECK-NEXT: [10, 12]
  // CHECK-NEXT: [15, 18]
  // CHECK-NEXT: [13, 16]
  %batch = memref.get_global @batch : !batch
  %products = memref.alloca() : !batch
  kx.matmul ins(%batch, %b, %a : !batch, !m, !m) outs(%products : !batch)
  %all = memref.cast %products : !batch to memref<*xf32>
  call @printMemrefF32(%all) : (memref<*xf32>) -> ()
  return
}
