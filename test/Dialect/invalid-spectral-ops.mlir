// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: memref<4x4xcomplex<f64>>, %w: memref<4xf32>) {
  // expected-error @+1 {{W must have}}
  kx.eigvalsh ins(%a : memref<4x4xcomplex<f64>>) outs(%w : memref<4xf32>)
  return
}

// -----

func.func @f(%a: memref<6x4xf32>, %s: memref<4xf32>, %vh: memref<4x4xf32>) {
  // expected-error @+1 {{U must have shape [6, 6]}}
  kx.svd ins(%a : memref<6x4xf32>) outs(%a, %s, %vh : memref<6x4xf32>, memref<4xf32>, memref<4x4xf32>) {complete}
  return
}

// -----

!d = memref<1x8xf32>
func.func @f(%d: !d, %unit: memref<1xf32>, %v: memref<1x8x8xf32>) {
  // expected-error @+1 {{takes u exactly if it takes v and is bidiagonal}}
  kx.diagonalize ins(%d, %d, %unit : !d, !d, memref<1xf32>) outs(%d : !d) v(%v : memref<1x8x8xf32>) {bidiagonal}
  return
}

// -----

!d = memref<1x8xf32>
func.func @f(%d: !d, %spectrum: memref<1x2x8xf64>, %size: index) {
  // expected-error @+1 {{spectrum must have shape [?, 3, ?]}}
  kx.solve_blocks ins(%d, %d : !d, !d) outs(%spectrum : memref<1x2x8xf64>) size(%size)
  return
}

// -----

!d = memref<1x8xf32>
!s = memref<1x3x8xf64>
func.func @f(%d: !d, %spectrum: !s, %size: index) {
  // expected-error @+1 {{terms must have shape [?, 16, ?]}}
  kx.merge_blocks ins(%d, %d : !d, !d) outs(%spectrum, %spectrum : !s, !s) size(%size)
  return
}

// -----

func.func @f(%a: memref<1x8x8xf32>, %w: memref<1x8xf32>) {
  // expected-error @+1 {{takes u exactly if it takes v and is singular}}
  kx.solve_spectrum ins(%a : memref<1x8x8xf32>) outs(%w : memref<1x8xf32>) v(%a : memref<1x8x8xf32>) {singular}
  return
}

// -----

func.func @f(%a: memref<1x9x8xf32>, %w: memref<1x8xf32>) {
  // expected-error @+1 {{needs a square A, or a tall one if it is singular}}
  kx.solve_spectrum ins(%a : memref<1x9x8xf32>) outs(%w : memref<1x8xf32>)
  return
}

// -----

// expected-error @+1 {{shared must be from 1024}}
module attributes {test.schedule = #kx.shared_columns<warps = 4, shared = 16>} {}
