// 600 matrices, each too large for one kernel's registers.
!a = tensor<600x256x256xf32>
!tau = tensor<600x256xf32>

func.func @qr(%a: !a) -> (!a, !tau) {
  %h0 = tensor.empty() : !a
  %tau0 = tensor.empty() : !tau
  %h, %tau = kx.qr ins(%a : !a) outs(%h0, %tau0 : !a, !tau) -> !a, !tau
  return %h, %tau : !a, !tau
}
