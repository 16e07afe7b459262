// RUN: kx-opt %s --kx-combine | FileCheck %s

!a = tensor<?x8x4xf32>
!tau = tensor<?x4xf32>
!r = tensor<?x4x4xf32>
!q = tensor<?x8x8xf32>

// A destination may take its sizes from H, and C may be computed after the QR.
// CHECK-LABEL: @all
// CHECK: %[[C:.*]] = arith.negf
// CHECK: %[[ALL:.*]]:3 = kx.fused_qr ins(%arg0 : {{[^)]*}}) c(%[[C]] : {{[^)]*}}) q({{.*}}) r({{.*}}) d({{.*}}) {positive, precision = #kx.precision<fast>, transpose}
// CHECK-NEXT: return %[[ALL]]#0, %[[ALL]]#1, %[[ALL]]#2
func.func @all(%a: !a, %tau0: !tau) -> (!a, !r, !a) {
  %h, %tau = kx.qr ins(%a : !a) outs(%a, %tau0 : !a, !tau) {precision = #kx.precision<fast>} -> !a, !tau
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %h, %c0 : !a
  %r0 = tensor.empty(%batch) : !r
  %r = kx.extract_r ins(%h : !a) outs(%r0 : !r) {positive} -> !r
  %q = kx.form_q ins(%h, %tau : !a, !tau) outs(%a : !a) {positive} -> !a
  %c = arith.negf %a : !a
  %d = kx.apply_q ins(%h, %tau, %c : !a, !tau, !a) outs(%c : !a) {transpose} -> !a
  return %q, %r, %d : !a, !r, !a
}

// CHECK-LABEL: @unread_q
// CHECK-NEXT: kx.fused_qr ins(%arg0 : {{[^)]*}}) r(%arg2 : {{[^)]*}}) ->
// CHECK-NEXT: return
func.func @unread_q(%a: !a, %tau0: !tau, %r0: !r) -> !r {
  %h, %tau = kx.qr ins(%a : !a) outs(%a, %tau0 : !a, !tau) -> !a, !tau
  %q = kx.form_q ins(%h, %tau : !a, !tau) outs(%a : !a) -> !a
  %r = kx.extract_r ins(%h : !a) outs(%r0 : !r) -> !r
  return %r : !r
}

// These readers stay, and H and tau with them: a complete Q of a tall matrix, a Q
// whose signs are not R's, and a C that comes from the factorization.
// CHECK-LABEL: @left_alone
// CHECK-NEXT: %[[F:.*]]:3 = kx.fused_qr ins({{.*}}) h({{.*}}) tau({{.*}}) r(
// CHECK-NEXT: kx.form_q ins(%[[F]]#0, %[[F]]#1 {{.*}} {complete}
// CHECK-NEXT: kx.form_q ins(%[[F]]#0, %[[F]]#1 {{.*}} {positive}
// CHECK-NEXT: kx.apply_q ins(%[[F]]#0, %[[F]]#1
func.func @left_alone(%a: !a, %tau0: !tau, %r0: !r, %q0: !q) -> (!r, !q, !a) {
  %h, %tau = kx.qr ins(%a : !a) outs(%a, %tau0 : !a, !tau) -> !a, !tau
  %r = kx.extract_r ins(%h : !a) outs(%r0 : !r) -> !r
  %full = kx.form_q ins(%h, %tau : !a, !tau) outs(%q0 : !q) {complete} -> !q
  %q = kx.form_q ins(%h, %tau : !a, !tau) outs(%a : !a) {positive} -> !a
  %d = kx.apply_q ins(%h, %tau, %q : !a, !tau, !a) outs(%a : !a) -> !a
  return %r, %full, %d : !r, !q, !a
}

// CHECK-LABEL: @other_tau
// CHECK-NEXT: kx.qr
// CHECK-NEXT: kx.form_q
func.func @other_tau(%a: !a, %other: !tau) -> !a {
  %h, %tau = kx.qr ins(%a : !a) outs(%a, %other : !a, !tau) -> !a, !tau
  %q = kx.form_q ins(%h, %other : !a, !tau) outs(%a : !a) -> !a
  return %q : !a
}
