// A running average of G G^T in f32 from gradients in f16, as Shampoo keeps:
// once on tensors, and once in place on memrefs.
//
//   kx run examples/gram.mlir --entry average random:64x128xf16 random:64x64xf32

func.func @average(%g: tensor<64x128xf16>, %state: tensor<64x64xf32>)
    -> tensor<64x64xf32> {
  %rate = arith.constant 0.125 : f32
  %decay = arith.constant 0.875 : f32
  %init = tensor.empty() : tensor<64x64xf32>
  %new = kx.matmul
      ins(%g, %g, %state : tensor<64x128xf16>, tensor<64x128xf16>, tensor<64x64xf32>)
      outs(%init : tensor<64x64xf32>) alpha(%rate : f32) beta(%decay : f32)
      {transpose_b} -> tensor<64x64xf32>
  return %new : tensor<64x64xf32>
}

func.func @in_place(%g: memref<64x128xf16>, %state: memref<64x64xf32>) {
  %rate = arith.constant 0.125 : f32
  %decay = arith.constant 0.875 : f32
  kx.matmul
      ins(%g, %g, %state : memref<64x128xf16>, memref<64x128xf16>, memref<64x64xf32>)
      outs(%state : memref<64x64xf32>) alpha(%rate : f32) beta(%decay : f32)
      {transpose_b}
  return
}
