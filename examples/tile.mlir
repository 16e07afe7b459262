// Upstream's transform dialect cuts a batch of 10 factorizations into tiles of 4.

!a = tensor<10x16x8xf32>
!tau = tensor<10x8xf32>

func.func @tiled(%a: !a) -> (!a, !tau) {
  %h0 = tensor.empty() : !a
  %tau0 = tensor.empty() : !tau
  %h, %tau = kx.qr ins(%a : !a) outs(%h0, %tau0 : !a, !tau) -> !a, !tau
  return %h, %tau : !a, !tau
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %qr = transform.structured.match ops{["kx.qr"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_forall %qr tile_sizes [4]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
