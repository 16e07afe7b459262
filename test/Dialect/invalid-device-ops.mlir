// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @registers(%x: i32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{needs four registers for each of its 2 products, but has 4}}
  %sums:16 = kx.warpgroup_mma(%x, %x, %x, %x) %tile [0, 32]
      : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
  return
}

// -----

func.func @sums(%x: i32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{gives 16 or 32 sums, but has 2}}
  %sums:2 = kx.warpgroup_mma(%x, %x, %x, %x) %tile [0]
      : f32, f32
  return
}

// -----

func.func @offset(%x: i32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{needs offsets that are multiples of 32, but has 8}}
  %sums:16 = kx.warpgroup_mma(%x, %x, %x, %x) %tile [8]
      : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
  return
}
