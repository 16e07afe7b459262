// RUN: kx-opt %s --split-input-file --verify-diagnostics

func.func @require(%holds: i1, %n: index) {
  // expected-error @+1 {{has 2 '{}' in its message, but 1 values}}
  kx.require %holds, "{} is not {}"(%n)
  return
}

// -----

// expected-error @+1 {{argument 0 has the unknown attribute "kx.input"}}
func.func private @unknown(memref<4xf32> {kx.input})

// -----

// expected-error @+1 {{kx.output takes no value, but has 1 : i64}}
func.func private @valued(memref<4xf32> {kx.output = 1})

// -----

func.func @shape_of_input(%a: memref<?xf32>, %n: index) {
  // expected-error @+1 {{must name an argument marked kx.output}}
  kx.result_shape %a[%n] : memref<?xf32>
  return
}

// -----

func.func @shape_sizes(%n: index, %a: memref<?x?xf32> {kx.output}) {
  // expected-error @+1 {{needs 2 sizes for 'memref<?x?xf32>', but has 1}}
  kx.result_shape %a[%n] : memref<?x?xf32>
  return
}

// -----

func.func @two_shapes(%n: index, %a: memref<?xf32> {kx.output}) {
  // expected-error @+1 {{must be the only one for argument 1}}
  kx.result_shape %a[%n] : memref<?xf32>
  kx.result_shape %a[%n] : memref<?xf32>
  return
}

// -----

func.func @shape_in_branch(%holds: i1, %n: index, %a: memref<?xf32> {kx.output}) {
  scf.if %holds {
    // expected-error @+1 {{must be in the entry block of a function}}
    kx.result_shape %a[%n] : memref<?xf32>
  }
  return
}

// -----

func.func @workspace_in_branch(%holds: i1, %n: index) {
  scf.if %holds {
    // expected-error @+1 {{must be in the entry block of a function}}
    %0 = kx.workspace %n : memref<?xi8>
  }
  return
}

// -----

func.func @two_workspaces(%n: index) {
  %0 = kx.workspace %n : memref<?xi8>
  // expected-error @+1 {{must be the only one in its function}}
  %1 = kx.workspace %n : memref<?xi8>
  return
}

// -----

func.func @no_kernel(%n: index) {
  // expected-error @+1 {{@kernels::@copy does not name an llvm.func}}
  kx.launch @kernels::@copy blocks(%n) threads(%n) cluster(%n) shared(%n)
  return
}

// -----

gpu.module @kernels {
  llvm.func @copy(%size: i64) {
    llvm.return
  }
}

func.func @arguments(%n: index) {
  // expected-error @+1 {{passes 0 arguments, but @kernels::@copy takes 1}}
  kx.launch @kernels::@copy blocks(%n) threads(%n) cluster(%n) shared(%n)
  return
}
