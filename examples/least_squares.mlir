// Fits any number of linear models, of any size. `info` is 0 for each matrix of
// full rank.
//
//   kx run examples/least_squares.mlir random:8x100x5xf64 random:8x100x1xf64

!matrices = tensor<?x?x?xf64>

func.func @fit(%a: !matrices, %b: !matrices) -> (!matrices, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %batch = tensor.dim %a, %c0 : !matrices
  %unknowns = tensor.dim %a, %c2 : !matrices
  %sides = tensor.dim %b, %c2 : !matrices
  %x0 = tensor.empty(%batch, %unknowns, %sides) : !matrices
  %info0 = tensor.empty(%batch) : tensor<?xi32>
  %x, %info = kx.lstsq ins(%a, %b : !matrices, !matrices)
                       outs(%x0, %info0 : !matrices, tensor<?xi32>)
                       -> !matrices, tensor<?xi32>
  return %x, %info : !matrices, tensor<?xi32>
}
