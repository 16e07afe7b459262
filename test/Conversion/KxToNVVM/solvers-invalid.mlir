// RUN: kx-opt %s --convert-kx-to-nvvm --split-input-file --verify-diagnostics

!m = memref<4x4xf32>

func.func @no_batch(%a: !m) {
  kx.kernel <grid> {
    // expected-error @+1 {{is not ready for a kernel; run --kx-normalize-operands and --kx-decompose first}}
    kx.solve_triangular ins(%a, %a : !m, !m) outs(%a : !m)
  }
  return
}

// -----

!m = memref<1x4x4xf32>

func.func @no_schedule(%h: !m, %tau: memref<1x4xf32>, %q: !m) {
  kx.kernel <grid> {
    // expected-error @+1 {{has no generated kernel of its own; run --kx-tile-qr and --kx-expand-stages first}}
    kx.form_q ins(%h, %tau : !m, memref<1x4xf32>) outs(%q : !m)
  }
  return
}

// -----

!m = memref<1x4x4xf32>

func.func @other_buffer(%h: !m) {
  kx.kernel <grid> {
    // expected-error @+1 {{is in a kernel, but is no H or tau that a resident panel hands on}}
    %r = memref.alloc() : !m
    kx.extract_r ins(%h : !m) outs(%r : !m)
  }
  return
}
