// The first step of a randomized range finder: the QR of A times a random matrix.
//
//   kx run examples/sketch.mlir random:256x96xf64 random:96x16xf64

func.func @sketch(%a: tensor<256x96xf64>, %omega: tensor<96x16xf64>)
    -> (tensor<256x16xf64>, tensor<16xf64>) {
  %y0 = tensor.empty() : tensor<256x16xf64>
  %y = kx.matmul ins(%a, %omega : tensor<256x96xf64>, tensor<96x16xf64>)
                 outs(%y0 : tensor<256x16xf64>) -> tensor<256x16xf64>

  // H takes the place of the product.
  %tau0 = tensor.empty() : tensor<16xf64>
  %h, %tau = kx.qr ins(%y : tensor<256x16xf64>)
                   outs(%y, %tau0 : tensor<256x16xf64>, tensor<16xf64>)
                   -> tensor<256x16xf64>, tensor<16xf64>
  return %h, %tau : tensor<256x16xf64>, tensor<16xf64>
}
