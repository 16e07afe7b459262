// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @panel_tau(%a: memref<1x8x4xf32>, %h: memref<1x8x4xf32>, %tau: memref<1x8xf32>) {
  // expected-error @+1 {{tau must have shape [1, 4], but has [1, 8]}}
  kx.panel_qr ins(%a : memref<1x8x4xf32>) outs(%h, %tau : memref<1x8x4xf32>, memref<1x8xf32>)
  return
}

// -----

func.func @wide_panel(
    %h: memref<1x2x4xf32>,
    %tau: memref<1x4xf32>,
    %v: memref<1x8x4xf32>,
    %t: memref<1x4x4xf32>) {
  // expected-error @+1 {{has 4 reflectors, but only 2 rows}}
  kx.build_wy ins(%h, %tau : memref<1x2x4xf32>, memref<1x4xf32>)
      outs(%v, %t : memref<1x8x4xf32>, memref<1x4x4xf32>)
  return
}

// -----

func.func @build_tau(
    %h: memref<1x8x4xf32>,
    %tau: memref<2x4xf32>,
    %v: memref<1x8x4xf32>,
    %t: memref<1x4x4xf32>) {
  // expected-error @+1 {{tau must have shape [1, 4], but has [2, 4]}}
  kx.build_wy ins(%h, %tau : memref<1x8x4xf32>, memref<2x4xf32>)
      outs(%v, %t : memref<1x8x4xf32>, memref<1x4x4xf32>)
  return
}

// -----

func.func @plain_v(
    %h: memref<1x8x4xf32>,
    %tau: memref<1x4xf32>,
    %v: memref<1x8x4xf64>,
    %t: memref<1x4x4xf32>) {
  // expected-error @+1 {{V must have element type 'f32', but has 'f64'}}
  kx.build_wy ins(%h, %tau : memref<1x8x4xf32>, memref<1x4xf32>)
      outs(%v, %t : memref<1x8x4xf64>, memref<1x4x4xf32>)
  return
}

// -----

func.func @plain_t(
    %h: memref<1x8x4xf32>,
    %tau: memref<1x4xf32>,
    %v: memref<1x8x4xf32>,
    %t: memref<1x8x4xf32>) {
  // expected-error @+1 {{T must have shape [1, 4, 4], but has [1, 8, 4]}}
  kx.build_wy ins(%h, %tau : memref<1x8x4xf32>, memref<1x4xf32>)
      outs(%v, %t : memref<1x8x4xf32>, memref<1x8x4xf32>)
  return
}

// -----

func.func @split_width(
    %h: memref<1x?x33xf32>,
    %tau: memref<1x33xf32>,
    %v: memref<1x1x4096xf16>,
    %t: memref<1x1x2048xf16>) {
  // expected-error @+1 {{V must have shape [1, 2, 4096], but has [1, 1, 4096]}}
  kx.build_wy ins(%h, %tau : memref<1x?x33xf32>, memref<1x33xf32>)
      outs(%v, %t : memref<1x1x4096xf16>, memref<1x1x2048xf16>)
  return
}

// -----

func.func @split_f64(
    %h: memref<1x8x4xf64>,
    %tau: memref<1x4xf64>,
    %v: memref<1x1x4096xf16>,
    %t: memref<1x1x2048xf16>) {
  // expected-error @+1 {{splits only 'f32', but has 'f64'}}
  kx.build_wy ins(%h, %tau : memref<1x8x4xf64>, memref<1x4xf64>)
      outs(%v, %t : memref<1x1x4096xf16>, memref<1x1x2048xf16>)
  return
}

// -----

func.func @split_v(
    %h: memref<1x8x4xf32>,
    %tau: memref<1x4xf32>,
    %v: memref<1x2x4096xf16>,
    %t: memref<1x1x2048xf16>) {
  // expected-error @+1 {{V must have shape [1, 1, 4096], but has [1, 2, 4096]}}
  kx.build_wy ins(%h, %tau : memref<1x8x4xf32>, memref<1x4xf32>)
      outs(%v, %t : memref<1x2x4096xf16>, memref<1x1x2048xf16>)
  return
}

// -----

func.func @split_t(
    %h: memref<1x8x4xf32>,
    %tau: memref<1x4xf32>,
    %v: memref<1x1x4096xf16>,
    %t: memref<1x4x4xf32>) {
  // expected-error @+1 {{T must have element type 'f16', but has 'f32'}}
  kx.build_wy ins(%h, %tau : memref<1x8x4xf32>, memref<1x4xf32>)
      outs(%v, %t : memref<1x1x4096xf16>, memref<1x4x4xf32>)
  return
}

// -----

func.func @update_d(
    %v: memref<1x8x4xf32>,
    %t: memref<1x4x4xf32>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x4x4xf32>,
    %work: memref<1x8x4xf32>) {
  // expected-error @+1 {{D must have shape [1, 8, 4], but has [1, 4, 4]}}
  kx.apply_wy ins(%v, %t, %c : memref<1x8x4xf32>, memref<1x4x4xf32>, memref<1x8x4xf32>)
      outs(%d : memref<1x4x4xf32>)
      work(%work : memref<1x8x4xf32>)
  return
}

// -----

func.func @plain_schedule(
    %v: memref<1x8x4xf32>,
    %t: memref<1x4x4xf32>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>,
    %work: memref<1x8x4xf32>) {
  // expected-error @+1 {{has a schedule for the split form}}
  kx.apply_wy ins(%v, %t, %c : memref<1x8x4xf32>, memref<1x4x4xf32>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
      work(%work : memref<1x8x4xf32>)
      {schedule = #kx.fused_update<rows = 32, warps = 1>}
  return
}

// -----

func.func @plain_without_work(
    %v: memref<1x8x4xf32>,
    %t: memref<1x4x4xf32>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>) {
  // expected-error @+1 {{needs work in the plain form}}
  kx.apply_wy ins(%v, %t, %c : memref<1x8x4xf32>, memref<1x4x4xf32>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
  return
}

// -----

func.func @plain_update_v(
    %v: memref<1x4x4xf32>,
    %t: memref<1x4x4xf32>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>,
    %work: memref<1x8x4xf32>) {
  // expected-error @+1 {{V must have shape [1, 8, 4], but has [1, 4, 4]}}
  kx.apply_wy ins(%v, %t, %c : memref<1x4x4xf32>, memref<1x4x4xf32>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
      work(%work : memref<1x8x4xf32>)
  return
}

// -----

func.func @plain_update_t(
    %v: memref<1x8x4xf32>,
    %t: memref<1x8x4xf32>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>,
    %work: memref<1x8x4xf32>) {
  // expected-error @+1 {{T must have shape [1, 4, 4], but has [1, 8, 4]}}
  kx.apply_wy ins(%v, %t, %c : memref<1x8x4xf32>, memref<1x8x4xf32>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
      work(%work : memref<1x8x4xf32>)
  return
}

// -----

func.func @plain_work(
    %v: memref<1x8x4xf32>,
    %t: memref<1x4x4xf32>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>,
    %work: memref<1x4x4xf32>) {
  // expected-error @+1 {{work must have shape [1, 8, 4], but has [1, 4, 4]}}
  kx.apply_wy ins(%v, %t, %c : memref<1x8x4xf32>, memref<1x4x4xf32>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
      work(%work : memref<1x4x4xf32>)
  return
}

// -----

func.func @split_with_work(
    %v: memref<1x1x4096xf16>,
    %t: memref<1x1x2048xf16>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>,
    %work: memref<1x8x4xf32>) {
  // expected-error @+1 {{takes work only in the plain form}}
  kx.apply_wy ins(%v, %t, %c : memref<1x1x4096xf16>, memref<1x1x2048xf16>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
      work(%work : memref<1x8x4xf32>)
  return
}

// -----

func.func @split_update_f64(
    %v: memref<1x1x4096xf16>,
    %t: memref<1x1x2048xf16>,
    %c: memref<1x8x4xf64>,
    %d: memref<1x8x4xf64>) {
  // expected-error @+1 {{C must have element type 'f32', but has 'f64'}}
  kx.apply_wy ins(%v, %t, %c : memref<1x1x4096xf16>, memref<1x1x2048xf16>, memref<1x8x4xf64>)
      outs(%d : memref<1x8x4xf64>)
  return
}

// -----

func.func @split_update_v(
    %v: memref<1x1x4000xf16>,
    %t: memref<1x1x2048xf16>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>) {
  // expected-error @+1 {{needs 4096 elements for a split V of 8 rows, but has 4000}}
  kx.apply_wy ins(%v, %t, %c : memref<1x1x4000xf16>, memref<1x1x2048xf16>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
  return
}

// -----

func.func @split_update_t(
    %v: memref<1x2x4096xf16>,
    %t: memref<1x1x2048xf16>,
    %c: memref<1x8x4xf32>,
    %d: memref<1x8x4xf32>) {
  // expected-error @+1 {{T must have shape [1, 2, 2048], but has [1, 1, 2048]}}
  kx.apply_wy ins(%v, %t, %c : memref<1x2x4096xf16>, memref<1x1x2048xf16>, memref<1x8x4xf32>)
      outs(%d : memref<1x8x4xf32>)
  return
}

// -----

func.func @unpack_v(%h: memref<1x8x4xf32>, %v: memref<1x4x4xf32>) {
  // expected-error @+1 {{V must have shape [1, 8, 4], but has [1, 4, 4]}}
  kx.unpack_v ins(%h : memref<1x8x4xf32>) outs(%v : memref<1x4x4xf32>)
  return
}

// -----

func.func @build_t(%tau: memref<1x4xf32>, %t: memref<1x8x4xf32>) {
  // expected-error @+1 {{T must have shape [1, 4, 4], but has [1, 8, 4]}}
  kx.build_t ins(%tau : memref<1x4xf32>) outs(%t : memref<1x8x4xf32>)
  return
}

// -----

func.func @kernel() {
  // expected-error @+1 {{holds stages on memrefs, and loops and branches without results, but has 'memref.alloca'}}
  kx.kernel <warp> {
    // expected-note @+1 {{see the op here}}
    %0 = memref.alloca() : memref<4xf32>
  }
  return
}

// -----

func.func @panel_too_tall(%h: memref<1x33x8xf32>, %tau: memref<1x8xf32>) {
  // expected-error @+1 {{has 33 rows, but its schedule holds 32}}
  kx.panel_qr ins(%h : memref<1x33x8xf32>) outs(%h, %tau : memref<1x33x8xf32>, memref<1x8xf32>)
      {schedule = #kx.resident<lanes = 4 x 8, warps = 1 x 1, registers = 8 x 4>}
  return
}

// -----

func.func @panel_too_wide(%h: memref<1x33x8xf32>, %tau: memref<1x8xf32>) {
  // expected-error @+1 {{has 8 columns, but its schedule holds 4}}
  kx.panel_qr ins(%h : memref<1x33x8xf32>) outs(%h, %tau : memref<1x33x8xf32>, memref<1x8xf32>)
      {schedule = #kx.streamed<columns = 4, warps = 1, blocks = 1>}
  return
}

// -----

func.func @stacked_f32(%h: memref<1x64x8xf32>, %tau: memref<1x8xf32>, %t: memref<1x8x32xf32>) {
  // expected-error @+1 {{needs 'f64' and a last stride of 1 in a stacked V}}
  kx.build_wy ins(%h, %tau : memref<1x64x8xf32>, memref<1x8xf32>)
      outs(%h, %t : memref<1x64x8xf32>, memref<1x8x32xf32>) form(stacked)
  return
}

// -----

func.func @shared_scratch() {
  // expected-error @+1 {{uses kx.scratch in both regions, which would race}}
  kx.overlap {
    %0 = kx.scratch : memref<4xi8>
  } and {
    %1 = kx.scratch : memref<4xi8>
  }
  return
}

// -----

func.func @other_batch(%flags: memref<3xi32>, %a: memref<2x4x4xf32>, %b: memref<2x4x4xf32>) {
  kx.where %flags is 1 : memref<3xi32> {
    // expected-error @+1 {{its arrays must have the batch of the flags}}
    memref.copy %a, %b : memref<2x4x4xf32> to memref<2x4x4xf32>
  }
  return
}

// -----

func.func @no_stage(%flags: memref<2xi32>, %a: memref<2x4x4xf32>, %tau: memref<2x4xf32>) {
  kx.where %flags is 1 : memref<2xi32> {
    // expected-error @+1 {{is in a kx.where, but is no stage}}
    kx.qr ins(%a : memref<2x4x4xf32>) outs(%a, %tau : memref<2x4x4xf32>, memref<2x4xf32>)
  }
  return
}

// -----

!a = memref<2x100x16xf64>
!g = memref<2x16x16xf64>

func.func @second_try_in_f64(%a: !a, %g: !g, %first: memref<2x33x16xf64>) {
  // expected-error @+1 {{has no second try for 'f64'}}
  kx.form_gram ins(%a : !a) outs(%g : !g) first(%first : memref<2x33x16xf64>)
      {schedule = #kx.wide_gram<columns = 16, blocks = 4>}
  return
}

// -----

!a = memref<2x100x16xf32>
!g = memref<2x16x16xf64>

func.func @short_first(%a: !a, %g: !g) {
  // expected-error @+1 {{first must have shape}}
  kx.form_gram ins(%a : !a) outs(%g : !g) first(%g : !g)
      {schedule = #kx.wide_gram<columns = 16, blocks = 4>}
  return
}

// -----

!a = memref<2x100x64xf64>

func.func @panels_in_f64(%a: !a, %tau: memref<2x64xf64>) {
  // expected-error @+1 {{takes several panels only in 'f32'}}
  kx.panel_qr ins(%a : !a) outs(%a, %tau : !a, memref<2x64xf64>)
      {schedule = #kx.streamed<columns = 32, warps = 8, blocks = 4, gram = true, panels = 2>}
  return
}
