// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @vector(%a: memref<4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{H must have rank 2 or more, but has rank 1}}
  kx.extract_r ins(%a : memref<4xf32>) outs(%b : memref<4xf32>)
  return
}

// -----

func.func @reduced_r(%a: memref<8x4xf32>, %b: memref<8x4xf32>) {
  // expected-error @+1 {{R must have shape [4, 4], but has [8, 4]}}
  kx.extract_r ins(%a : memref<8x4xf32>) outs(%b : memref<8x4xf32>)
  return
}

// -----

func.func @narrow_r(%a: memref<4x4xf64>, %b: memref<4x4xf16>) {
  // expected-error @+1 {{R must have element type 'f64', but has 'f16'}}
  kx.extract_r ins(%a : memref<4x4xf64>) outs(%b : memref<4x4xf16>)
  return
}

// -----

func.func @short_tau(%a: memref<8x4xf32>, %b: memref<3xf32>, %c: memref<8x4xf32>) {
  // expected-error @+1 {{tau must have shape [4], but has [3]}}
  kx.form_q ins(%a, %b : memref<8x4xf32>, memref<3xf32>) outs(%c : memref<8x4xf32>)
  return
}

// -----

func.func @complete_q(%a: memref<8x4xf32>, %b: memref<4xf32>, %c: memref<8x4xf32>) {
  // expected-error @+1 {{Q must have shape [8, 8], but has [8, 4]}}
  kx.form_q ins(%a, %b : memref<8x4xf32>, memref<4xf32>) outs(%c : memref<8x4xf32>) {complete}
  return
}

// -----

func.func @no_schedules(%a: memref<8x4xf32>, %b: memref<4xf32>, %c: memref<8x4xf32>) {
  // expected-error @+1 {{has an empty list of schedules}}
  kx.form_q ins(%a, %b : memref<8x4xf32>, memref<4xf32>) outs(%c : memref<8x4xf32>) {schedules = []}
  return
}

// -----

func.func @right(%a: memref<8x4xf32>, %b: memref<4xf32>, %c: memref<8x2xf32>, %d: memref<8x2xf32>) {
  // expected-error @+1 {{C must have shape [?, 8], but has [8, 2]}}
  kx.apply_q ins(%a, %b, %c : memref<8x4xf32>, memref<4xf32>, memref<8x2xf32>) outs(%d : memref<8x2xf32>) {right}
  return
}

// -----

func.func @other_d(%a: memref<8x4xf32>, %b: memref<4xf32>, %c: memref<8x2xf32>, %d: memref<8x3xf32>) {
  // expected-error @+1 {{D must have shape [8, 2], but has [8, 3]}}
  kx.apply_q ins(%a, %b, %c : memref<8x4xf32>, memref<4xf32>, memref<8x2xf32>) outs(%d : memref<8x3xf32>)
  return
}

// -----

func.func @not_square(%a: memref<4x5xf32>, %b: memref<4x1xf32>, %c: memref<4x1xf32>) {
  // expected-error @+1 {{A must have shape [4, 4], but has [4, 5]}}
  kx.solve_triangular ins(%a, %b : memref<4x5xf32>, memref<4x1xf32>) outs(%c : memref<4x1xf32>)
  return
}

// -----

func.func @other_batch(%a: memref<2x4x4xf32>, %b: memref<3x4x1xf32>, %c: memref<3x4x1xf32>) {
  // expected-error @+1 {{B must have shape [2, 4, ?], but has [3, 4, 1]}}
  kx.solve_triangular ins(%a, %b : memref<2x4x4xf32>, memref<3x4x1xf32>) outs(%c : memref<3x4x1xf32>)
  return
}

// -----

func.func @other_x(%a: memref<8x4xf32>, %b: memref<8x2xf32>, %c: memref<8x2xf32>, %d: memref<i32>) {
  // expected-error @+1 {{X must have shape [4, 2], but has [8, 2]}}
  kx.lstsq ins(%a, %b : memref<8x4xf32>, memref<8x2xf32>) outs(%c, %d : memref<8x2xf32>, memref<i32>)
  return
}

// -----

func.func @other_info(%a: memref<8x4xf32>, %b: memref<8x2xf32>, %c: memref<4x2xf32>, %d: memref<1xi32>) {
  // expected-error @+1 {{info must have shape [], but has [1]}}
  kx.lstsq ins(%a, %b : memref<8x4xf32>, memref<8x2xf32>) outs(%c, %d : memref<4x2xf32>, memref<1xi32>)
  return
}

// -----

func.func @no_d(%a: memref<4x4xf32>) {
  // expected-error @+1 {{takes both c and d, or neither}}
  kx.fused_qr ins(%a : memref<4x4xf32>) c(%a : memref<4x4xf32>) r(%a : memref<4x4xf32>)
  return
}

// -----

func.func @same_width(%a: memref<4xf16>, %b: memref<4xbf16>) {
  // expected-error @+1 {{converts between 'f32' and 16 bits, but has 'f16' and 'bf16'}}
  kx.convert ins(%a : memref<4xf16>) outs(%b : memref<4xbf16>)
  return
}

// -----

func.func @not_strided(%a: memref<4xf16, affine_map<(i) -> (i floordiv 2)>>, %b: memref<4xf32>) {
  // expected-error @+1 {{needs strided memrefs}}
  kx.convert ins(%a : memref<4xf16, affine_map<(i) -> (i floordiv 2)>>) outs(%b : memref<4xf32>)
  return
}

// -----

func.func @flip(%a: memref<1x8x4xf32>, %b: memref<1x8x8xf32>) {
  // expected-error @+1 {{Q must have shape [1, 8, 4], but has [1, 8, 8]}}
  kx.flip_columns ins(%a : memref<1x8x4xf32>) outs(%b : memref<1x8x8xf32>)
  return
}

// -----

func.func @no_work(%a: memref<1x8x4xf32>, %b: memref<1x4x4xf32>, %c: memref<1x8x4xf32>, %order: index) {
  // expected-error @+1 {{needs work in the plain form}}
  kx.expand_wy ins(%a, %b : memref<1x8x4xf32>, memref<1x4x4xf32>) outs(%c : memref<1x8x4xf32>) order(%order)
  return
}

// -----

func.func @probes(%a: memref<1x4x4xf32>, %b: memref<1x4x4xf32>, %c: memref<1x5x4xf32>) {
  // expected-error @+1 {{G must have shape [1, 4, ?], but has [1, 5, 4]}}
  kx.probe_rank ins(%a : memref<1x4x4xf32>) outs(%b, %c : memref<1x4x4xf32>, memref<1x5x4xf32>)
  return
}

// -----

func.func @report(%a: memref<1x4x4xf32>, %b: memref<1x4x4xf32>, %c: memref<1x4x1xf32>, %d: memref<2xi32>, %rcond: f64) {
  // expected-error @+1 {{info must have shape [1], but has [2]}}
  kx.report_rank ins(%a, %b : memref<1x4x4xf32>, memref<1x4x4xf32>) outs(%c, %d : memref<1x4x1xf32>, memref<2xi32>) rcond(%rcond)
  return
}
