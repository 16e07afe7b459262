// The measurement update of 100 square-root Kalman filters, each with 6 states
// and 3 sensors. The state x has the covariance S^T S, and the measurement
// z = C x + noise has noise of the covariance N^T N. One QR gives the new S:
//
//   | N      0 |       | E  F  |
//   | S C^T  S |  =  Q | 0  S' |        x' = x + F^T E^-T (z - C x)
//
//   kx run examples/kalman.mlir random:100x6x1xf32 random:100x6x6xf32 \
//       random:100x3x1xf32 random:3x6xf32 random:100x3x3xf32

!state = tensor<100x6x1xf32>
!root = tensor<100x6x6xf32>
!measurement = tensor<100x3x1xf32>
!sensors = tensor<3x6xf32>
!noise = tensor<100x3x3xf32>
!array = tensor<100x9x9xf32>

func.func @update(%x: !state, %s: !root, %z: !measurement, %c: !sensors, %n: !noise)
    -> (!state, !root) {
  %sc0 = tensor.empty() : tensor<100x6x3xf32>
  %sc = kx.matmul ins(%s, %c : !root, !sensors) outs(%sc0 : tensor<100x6x3xf32>)
                  {transpose_b} -> tensor<100x6x3xf32>
  %zero = arith.constant 0.0 : f32
  %blank = tensor.empty() : !array
  %a0 = linalg.fill ins(%zero : f32) outs(%blank : !array) -> !array
  %a1 = tensor.insert_slice %n into %a0[0, 0, 0] [100, 3, 3] [1, 1, 1] : !noise into !array
  %a2 = tensor.insert_slice %sc into %a1[0, 3, 0] [100, 6, 3] [1, 1, 1]
      : tensor<100x6x3xf32> into !array
  %a = tensor.insert_slice %s into %a2[0, 3, 3] [100, 6, 6] [1, 1, 1] : !root into !array

  // Only R is read, so the reflectors are never stored.
  %h0 = tensor.empty() : !array
  %tau0 = tensor.empty() : tensor<100x9xf32>
  %h, %tau = kx.qr ins(%a : !array) outs(%h0, %tau0 : !array, tensor<100x9xf32>)
                   -> !array, tensor<100x9xf32>
  %r0 = tensor.empty() : !array
  %r = kx.extract_r ins(%h : !array) outs(%r0 : !array) {positive} -> !array
  %e = tensor.extract_slice %r[0, 0, 0] [100, 3, 3] [1, 1, 1] : !array to !noise
  %f = tensor.extract_slice %r[0, 0, 3] [100, 3, 6] [1, 1, 1] : !array to tensor<100x3x6xf32>
  %new_s = tensor.extract_slice %r[0, 3, 3] [100, 6, 6] [1, 1, 1] : !array to !root

  %minus_one = arith.constant -1.0 : f32
  %y0 = tensor.empty() : !measurement
  %y = kx.matmul ins(%c, %x, %z : !sensors, !state, !measurement) outs(%y0 : !measurement)
                 alpha(%minus_one : f32) -> !measurement
  %w = kx.solve_triangular ins(%e, %y : !noise, !measurement) outs(%y : !measurement)
                           {transpose} -> !measurement
  %x0 = tensor.empty() : !state
  %new_x = kx.matmul ins(%f, %w, %x : tensor<100x3x6xf32>, !measurement, !state)
                     outs(%x0 : !state) {transpose_a} -> !state
  return %new_x, %new_s : !state, !root
}
