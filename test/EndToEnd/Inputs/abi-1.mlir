// `kx compile` made the two libraries beside this from it, at ABI version 1. They
// stand for what users have stored, so they are never made again.
!a = tensor<?x8x8xf32>
func.func @square(%a: !a, %alpha: f32) -> !a {
  %r = kx.matmul ins(%a, %a : !a, !a) outs(%a : !a) alpha(%alpha : f32) -> !a
  return %r : !a
}
