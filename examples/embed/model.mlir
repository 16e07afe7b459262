// The language of the compiler in this folder is MLIR with one built-in function.

func.func private @orthonormalize(tensor<4x2xf32>) -> tensor<4x2xf32>

func.func @basis(%a: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %q = call @orthonormalize(%a) : (tensor<4x2xf32>) -> tensor<4x2xf32>
  return %q : tensor<4x2xf32>
}
