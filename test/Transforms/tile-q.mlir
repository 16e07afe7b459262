// RUN: kx-opt %s --kx-plan --kx-tile-qr --canonicalize --cse --kx-fuse-stages | FileCheck %s

!small = memref<9x16x16xf32>
!tau = memref<9x16xf32>

// One kernel does it all, and H and tau take no memory.
// CHECK-LABEL: @small
// CHECK-NEXT: kx.kernel <lanes> {
// CHECK-COUNT-2: memref.alloc
// CHECK-NEXT: kx.panel_qr
// CHECK-NEXT: kx.extract_r
// CHECK-NEXT: kx.apply_q
// CHECK-NEXT: kx.form_q
// CHECK-NOT: kx.kernel
func.func @small(%a: !small, %c: !small, %q: !small, %r: !small) {
  kx.fused_qr ins(%a : !small) c(%c : !small) q(%q : !small) r(%r : !small) d(%c : !small)
  return
}

// A kernel has no barrier between its store of R and a load of it.
// CHECK-LABEL: @q_times_r
// CHECK: kx.extract_r
// CHECK-NEXT: }
// CHECK-NEXT: kx.kernel <lanes> {
// CHECK-NEXT: kx.apply_q
func.func @q_times_r(%a: !small, %tau: !tau, %r: !small) {
  kx.qr ins(%a : !small) outs(%a, %tau : !small, !tau)
  kx.extract_r ins(%a : !small) outs(%r : !small)
  kx.apply_q ins(%a, %tau, %r : !small, !tau, !small) outs(%r : !small)
  return
}

!large = memref<120x512x512xf32>

// H is factored in R's memory. Q takes the V and T of the panels, and only the
// tail's four blocks are built afresh.
// CHECK-LABEL: @large
// CHECK: memref.alloc() : memref<120x16x34816xf16>
// CHECK: scf.for
// CHECK: kx.build_wy ins({{.*}} : memref<120x128x128xf32, {{.*}}) outs({{.*}} : memref<120x4x34816xf16,
// CHECK: kx.extract_r ins(%arg2 : {{.*}}) outs(%arg2 :
// CHECK-NOT: scf.for
// CHECK: kx.expand_wy {{.*}} order(%c512)
func.func @large(%a: !large, %q: !large, %r: !large) {
  kx.fused_qr ins(%a : !large) q(%q : !large) r(%r : !large)
  return
}

!many = memref<640x512x512xf32>

// V and T for all would exceed the budget, so equal slices go in turn, each on
// two streams.
// CHECK-LABEL: @sliced
// CHECK: scf.for %{{.*}} = %c0 to %c640 step %c320
// CHECK: kx.overlap equal {
// CHECK: memref.alloc(%{{.*}}) : memref<?x16x34816xf16>
// CHECK: } and {
// CHECK: memref.alloc(%{{.*}}) : memref<?x16x34816xf16>
func.func @sliced(%a: !many, %q: !many, %r: !many) {
  kx.fused_qr ins(%a : !many) q(%q : !many) r(%r : !many)
  return
}

!tall = memref<1x1048576x256xf32>

// V stays in H, which is in Q. Only a slice of its rows is ever copied.
// CHECK-LABEL: @in_place
// CHECK-NOT: memref.alloc() : memref<1x1048576x
// CHECK: return
func.func @in_place(%a: !tall, %q: !tall) {
  kx.fused_qr ins(%a : !tall) q(%q : !tall)
  return
}

!h = memref<2x9000x300xf64>
!c = memref<2x9000x5xf64>

// CHECK-LABEL: @plain
// CHECK: scf.for
// CHECK: kx.build_wy
// CHECK: scf.for
// CHECK: kx.apply_wy {{.*}} work({{.*}}) {inverse}
func.func @plain(%h: !h, %tau: memref<2x300xf64>, %c: !c) {
  kx.apply_q ins(%h, %tau, %c : !h, memref<2x300xf64>, !c) outs(%c : !c)
  return
}

!shifted = memref<8x16x16xf32, strided<[256, 16, 1], offset: 256>>

// A solve joins if each of its matrices waits only for the same warp's.
// CHECK-LABEL: @solves
// CHECK: kx.panel_qr
// CHECK-NEXT: kx.solve_triangular
// CHECK-NEXT: }
// CHECK: kx.kernel <warp> {
// CHECK-NEXT: kx.solve_triangular
func.func @solves(%a: !small, %tau: !tau, %b: !small, %c: !shifted) {
  kx.qr ins(%a : !small) outs(%a, %tau : !small, !tau)
  kx.solve_triangular ins(%a, %b : !small, !small) outs(%b : !small)
  %next = memref.subview %a[1, 0, 0] [8, 16, 16] [1, 1, 1] : !small to !shifted
  kx.solve_triangular ins(%next, %c : !shifted, !shifted) outs(%c : !shifted)
  return
}
