// A transformer's feed-forward block in plain linalg, for any number of rows. It
// compiles to two matmuls, with all else in their epilogues.
//
//   kx run examples/mlp.mlir random:512x64xf16 random:256x64xf16 random:256xf16 \
//       random:256x64xf16 random:64xf16 --explain

!x = tensor<?x64xf16>
!hidden = tensor<?x256xf16>
!weights = tensor<256x64xf16>
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @mlp(%x: !x, %up: !weights, %up_bias: tensor<256xf16>,
               %down: !weights, %down_bias: tensor<64xf16>) -> !x {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f16
  %rows = tensor.dim %x, %c0 : !x

  %wide = tensor.empty(%rows) : !hidden
  %zeros = linalg.fill ins(%zero : f16) outs(%wide : !hidden) -> !hidden
  %product = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                                            affine_map<(i, j, k) -> (j, k)>,
                                            affine_map<(i, j, k) -> (i, j)>]
      ins(%x, %up : !x, !weights) outs(%zeros : !hidden) -> !hidden
  %hidden = linalg.generic {indexing_maps = [#each, #column, #each],
                            iterator_types = ["parallel", "parallel"]}
      ins(%product, %up_bias : !hidden, tensor<256xf16>) outs(%wide : !hidden) {
  ^bb0(%sum: f16, %bias: f16, %unused: f16):
    %half = arith.constant 0.5 : f16
    %one = arith.constant 1.0 : f16
    %root = arith.constant 1.41421356 : f16
    %h = arith.addf %sum, %bias : f16
    %scaled = arith.divf %h, %root : f16
    %erf = math.erf %scaled : f16
    %twice = arith.addf %erf, %one : f16
    %weight = arith.mulf %twice, %half : f16
    %gelu = arith.mulf %h, %weight : f16
    linalg.yield %gelu : f16
  } -> !hidden

  %narrow = tensor.empty(%rows) : !x
  %biases = linalg.broadcast ins(%down_bias : tensor<64xf16>) outs(%narrow : !x) dimensions = [0]
  %change = linalg.matmul ins(%hidden, %down : !hidden, !weights) outs(%biases : !x) -> !x
  %y = linalg.add ins(%change, %x : !x, !x) outs(%narrow : !x) -> !x
  return %y : !x
}
