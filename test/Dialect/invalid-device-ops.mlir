// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @registers(%x: i32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{needs four registers for each of its 2 products, but has 4}}
  %sums:16 = kx.warpgroup_mma(%x, %x, %x, %x) %tile [0, 32]
      : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
  return
}

// -----

func.func @sums(%x: i32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{gives 16, 32, 64 or 96 sums, but has 2}}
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

// -----

llvm.func @f(%x: f32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{gives 32, 64, 96 or 128 sums, but has 2}}
  %sums:2 = kx.warpgroup_mma_async %tile, %tile () {lhs_type = f16, rhs_type = f16}
      : f32, f32
  llvm.return
}

// -----

llvm.func @f(%x: f32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{has 32 sums, but 1 addends}}
  %sums:32 = kx.warpgroup_mma_async %tile, %tile (%x) {lhs_type = f16, rhs_type = f16}
      : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
  llvm.return
}

// -----

llvm.func @f(%x: f32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{cannot multiply 'f16' by 'bf16'}}
  %sums:32 = kx.warpgroup_mma_async %tile, %tile () {lhs_type = f16, rhs_type = bf16}
      : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
  llvm.return
}

// -----

llvm.func @f(%x: f32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{cannot transpose 'tf32'}}
  %sums:32 = kx.warpgroup_mma_async %tile, %tile () {lhs_type = tf32, rhs_type = tf32, transpose_rhs}
      : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
  llvm.return
}

// -----

llvm.func @f(%x: f32, %tile: !llvm.ptr<3>) {
  // expected-error @+1 {{returns its 2 or more operands, but has 1 and 2 results}}
  %sums:2 = kx.await_sums(%x) : f32, f32
  llvm.return
}
