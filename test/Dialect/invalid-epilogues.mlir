// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: memref<2x8x8xf8E5M2>) {
  // expected-error @+1 {{cannot give 'f8E5M2' from 'f8E5M2': D has from 16 to 32 bits}}
  kx.matmul ins(%a, %a : memref<2x8x8xf8E5M2>, memref<2x8x8xf8E5M2>) outs(%a : memref<2x8x8xf8E5M2>)
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<7xf16>) {
  // expected-error @+1 {{an extra must have shape [8], but has [7]}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<7xf16>) epilogue {
  ^bb0(%x: f32, %y: f32):
    kx.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<3x8x8xf16>) {
  // expected-error @+1 {{an extra must have shape [2, 8, 8], but has [3, 8, 8]}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<3x8x8xf16>) epilogue {
  ^bb0(%x: f32, %y: f32):
    kx.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<1x2x8x8xf16>) {
  // expected-error @+1 {{an extra must have shape [2, 8, 8], but has [1, 2, 8, 8]}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<1x2x8x8xf16>) epilogue {
  ^bb0(%x: f32, %y: f32):
    kx.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<8xf64>) {
  // expected-error @+1 {{extra 0 must have from 16 to 32 bits}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<8xf64>) epilogue {
  ^bb0(%x: f32, %y: f32):
    kx.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<8xf16>) {
  // expected-error @+1 {{has extras, but no epilogue to take them}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<8xf16>)
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<8xf16>) {
  // expected-error @+1 {{needs an epilogue with 2 arguments of type 'f32'}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<8xf16>) epilogue {
  ^bb0(%x: f32, %y: f16):
    kx.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>, %e: memref<8xf16>) {
  // expected-error @+1 {{has an epilogue with 'llvm.fneg'}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      extras(%e : memref<8xf16>) epilogue {
  ^bb0(%x: f32, %y: f32):
    // expected-note @+1 {{see the op here}}
    %z = llvm.fneg %x : f32
    kx.yield %z : f32
  }
  return
}

// -----

func.func @f(%a: memref<2x8x8xbf16>) {
  // expected-error @+1 {{takes 0 or 2 parts, but has 1}}
  kx.matmul ins(%a, %a : memref<2x8x8xbf16>, memref<2x8x8xbf16>) outs(%a : memref<2x8x8xbf16>)
      parts(%a : memref<2x8x8xbf16>)
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>) {
  // expected-error @+1 {{has an empty list of schedules}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>) {schedules = []}
  return
}

// -----

func.func @f(%a: memref<2x8x8xf16>) {
  // expected-error @+1 {{has a schedule after one that always applies}}
  kx.matmul ins(%a, %a : memref<2x8x8xf16>, memref<2x8x8xf16>) outs(%a : memref<2x8x8xf16>)
      {schedules = [#kx.gemm<tile = 16 x 16 x 16, warps = 1 x 1, stages = 2>,
                    #kx.gemm<tile = 16 x 16 x 16, warps = 1 x 1, stages = 2>]}
  return
}
