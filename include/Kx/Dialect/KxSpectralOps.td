//===- KxSpectralOps.td - Eigenvalues and the SVD ----------*- tablegen -*-===//

#ifndef KX_DIALECT_KXSPECTRALOPS_TD
#define KX_DIALECT_KXSPECTRALOPS_TD

include "Kx/Dialect/KxPublicOps.td"

def Kx_EighOp : Kx_PublicOp<"eigh", "A(n, n) -> W(n) real, V(n, n)"> {
  let summary = "The eigenvalues and eigenvectors of a Hermitian matrix";
  let details = [{
    A V = V diag(W), where W rises and the columns of V are orthonormal. Their
    first entries are real and not negative.

    Only the lower triangle of A is read, or its `upper` one, and of its diagonal
    only the real parts. If that holds a NaN or an infinity, every result of that
    matrix is NaN. For any other matrix the method converges, in a bounded number
    of steps. It always has full precision.

    The `schedule` is that of `kx.condense`.

    ```mlir
    %w, %v = kx.eigh ins(%a : tensor<8x64x64xf32>)
        outs(%w0, %v0 : tensor<8x64xf32>, tensor<8x64x64xf32>)
        -> tensor<8x64xf32>, tensor<8x64x64xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_Norms:$w, Kx_QrOperand:$v, UnitAttr:$upper,
    OptionalAttr<Kx_SharedColumnsAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)` `outs` `(` $w `,` $v `:` type($w) `,` type($v) `)`
    attr-dict (`->` type($results)^)?
  }];
}

def Kx_EigvalshOp : Kx_PublicOp<"eigvalsh", "A(n, n) -> W(n) real"> {
  let summary = "The eigenvalues of a Hermitian matrix";
  let details = [{
    Gives the W of `kx.eigh`, with less work.
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_Norms:$w, UnitAttr:$upper,
    OptionalAttr<Kx_SharedColumnsAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)` `outs` `(` $w `:` type($w) `)`
    attr-dict (`->` type($results)^)?
  }];
}

def Kx_SvdOp : Kx_PublicOp<"svd",
    "A(m, n) -> U(m, complete?m:min), S(min) real, VH(complete?n:min, n)"> {
  let summary = "The singular value decomposition";
  let details = [{
    A = U diag(S) VH, where S falls and is not negative. The columns of U and the
    rows of VH are orthonormal. There are min(m, n) of each, or if they are
    `complete` as many as make both square.

    For m >= n the first column of VH is real and not negative, and otherwise the
    first row of U. If A holds a NaN or an infinity, S is NaN, and so are the
    vectors that go with it. Convergence, precision and the `schedule` are as in
    `kx.eigh`.

    ```mlir
    %u, %s, %vh = kx.svd ins(%a : tensor<64x8xf32>)
        outs(%u0, %s0, %vh0 : tensor<64x8xf32>, tensor<8xf32>, tensor<8x8xf32>)
        -> tensor<64x8xf32>, tensor<8xf32>, tensor<8x8xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrOperand:$u, Kx_Norms:$s, Kx_QrOperand:$vh,
    UnitAttr:$complete, OptionalAttr<Kx_SharedColumnsAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $u `,` $s `,` $vh `:` type($u) `,` type($s) `,` type($vh) `)`
    attr-dict (`->` type($results)^)?
  }];
}

def Kx_SvdvalsOp : Kx_PublicOp<"svdvals", "A(m, n) -> S(min) real"> {
  let summary = "The singular values";
  let details = [{
    Gives the S of `kx.svd`, with less work.
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_Norms:$s, OptionalAttr<Kx_SharedColumnsAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)` `outs` `(` $s `:` type($s) `)`
    attr-dict (`->` type($results)^)?
  }];
}

#endif // KX_DIALECT_KXSPECTRALOPS_TD
