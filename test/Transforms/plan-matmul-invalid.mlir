// RUN: kx-opt %s --split-input-file --verify-diagnostics --kx-plan
// RUN: not kx-opt %s --split-input-file --kx-plan=chip=sm_80 2>&1 | FileCheck %s

// CHECK: needs wgmma, which sm_80 lacks

func.func @f(%a: memref<8x8xf64>) {
  // expected-error @+1 {{cannot multiply f64}}
  kx.matmul ins(%a, %a : memref<8x8xf64>, memref<8x8xf64>) outs(%a : memref<8x8xf64>)
      {schedules = [#kx.warpgroup_gemm<tile = 64 x 64, groups = 1, stages = 2>]}
  return
}

// -----

func.func @f(%a: memref<8x8xf32>) {
  // expected-error @+1 {{gives each thread 128 sums, but for 'f32' it can hold 96}}
  kx.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%a : memref<8x8xf32>)
      {schedules = [#kx.warpgroup_gemm<tile = 64 x 256, groups = 1, stages = 2>]}
  return
}

// -----

func.func @f(%a: memref<8x8xf16>) {
  // expected-error @+1 {{needs more than the 232448 bytes of shared memory}}
  kx.matmul ins(%a, %a : memref<8x8xf16>, memref<8x8xf16>) outs(%a : memref<8x8xf16>)
      {schedules = [#kx.warpgroup_gemm<tile = 128 x 256, groups = 2, stages = 5>]}
  return
}
