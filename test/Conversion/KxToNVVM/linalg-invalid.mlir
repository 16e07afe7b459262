// RUN: kx-opt %s --kx-fuse-stages --convert-kx-to-nvvm --split-input-file --verify-diagnostics

func.func @foreign_op(%a: memref<4xf32>) {
  linalg.map ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) (%x: f32, %unused: f32) {
    // expected-error @+1 {{'llvm.frem' op has no lowering for the GPU}}
    %y = llvm.frem %x, %x : f32
    linalg.yield %y : f32
  }
  return
}

// -----

!z = memref<4xcomplex<f16>>

func.func @complex(%a: !z, %b: !z) {
  // expected-error @+1 {{has no lowering for the GPU on 'memref<4xcomplex<f16>>'}}
  linalg.copy ins(%a : !z) outs(%b : !z)
  return
}

// -----

func.func @scatter(%a: memref<4x4xf32>, %b: memref<7xf32>) {
  // expected-error @+1 {{each index of an output must be a loop}}
  linalg.generic {iterator_types = ["reduction", "reduction"],
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>]}
      ins(%a : memref<4x4xf32>) outs(%b : memref<7xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %y = arith.addf %x, %sum : f32
    linalg.yield %y : f32
  }
  return
}

// -----

func.func @negative_divisor(%a: memref<4xindex>) {
  linalg.map ins(%a : memref<4xindex>) outs(%a : memref<4xindex>) (%i: index, %unused: index) {
    // expected-error @+1 {{divides by a number that is not positive}}
    %j = affine.apply affine_map<(i) -> (i mod -2)>(%i)
    linalg.yield %j : index
  }
  return
}
