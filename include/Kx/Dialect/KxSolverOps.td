//===- KxSolverOps.td - What users do with a factorization -*- tablegen -*-===//
//
// All take leading batch dimensions, which are the same for all operands. They
// compute in the type of their first operand, and where that is f32 any matrix
// but H may have 16 bits.
//
//===----------------------------------------------------------------------===//

#ifndef KX_DIALECT_KXSOLVEROPS_TD
#define KX_DIALECT_KXSOLVEROPS_TD

include "Kx/Dialect/KxPublicOps.td"

def Kx_ExtractROp : Kx_PublicOp<"extract_r",
    "H(m, n) computed =positive?_:R -> R(complete?m:min, n)",
    [Kx_ReadsFactors, Kx_StageOpInterface]> {
  let summary = "The R of a factorization, with its zeros";
  let details = [{
    R is the m x n matrix H on and above its diagonal, and zero below. It has
    min(m, n) rows, or m if it is `complete`. It may be H itself, unless it is
    `positive`, and may have 16 bits if H is f32.

    With `positive`, each row whose diagonal entry is negative changes its sign.
    The Q of a `kx.form_q` with `positive` goes with that R.

    ```mlir
    %r = kx.extract_r ins(%h : tensor<64x32xf32>) outs(%r0 : tensor<32x32xf32>)
                      -> tensor<32x32xf32>
    ```
  }];
  let arguments = (ins Kx_QrFactor:$h, Kx_QrOperand:$r,
                       UnitAttr:$complete, UnitAttr:$positive);
  let assemblyFormat = [{
    `ins` `(` $h `:` type($h) `)` `outs` `(` $r `:` type($r) `)`
    attr-dict (`->` type($results)^)?
  }];
}

def Kx_FormQOp : Kx_PublicOp<"form_q",
    "H(m, n) computed, tau(min) computed -> Q(m, complete?m:min)",
    [Kx_HouseholderOpInterface, Kx_ReadsFactors, Kx_StageOpInterface]> {
  let summary = "The Q of a factorization, as LAPACK's orgqr";
  let details = [{
    H (m x n) and tau are those of `kx.qr`. Q has the first min(m, n) columns of
    the reflectors' product, or all m if it is `complete`. It may have 16 bits
    if H is f32.

    With `positive`, column j changes its sign if entry (j, j) of H is negative.

    The `schedules` are those of a `kx.qr`. One with only a `tail` forms Q in
    that tile. Any other applies blocks of reflectors by its `update`, or else
    by matmuls. Q always has full precision.

    ```mlir
    %q = kx.form_q ins(%h, %tau : tensor<64x32xf32>, tensor<32xf32>)
                   outs(%q0 : tensor<64x32xf32>) -> tensor<64x32xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrFactor:$h, Kx_QrFactor:$tau, Kx_QrOperand:$q,
    UnitAttr:$complete, UnitAttr:$positive,
    OptionalAttr<Kx_QrScheduleListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $h `,` $tau `:` type($h) `,` type($tau) `)`
    `outs` `(` $q `:` type($q) `)` attr-dict (`->` type($results)^)?
  }];
  let members = [{
    ResidentAttr getTile() { return detail::getWholeTile(getSchedulesAttr()); }
  }];
}

def Kx_ApplyQOp : Kx_PublicOp<"apply_q",
    "H(m, n) computed, tau(min) computed, C(right?r:m, right?m:r) =D -> " #
    "D(right?r:m, right?m:r)",
    [Kx_HouseholderOpInterface, Kx_ReadsFactors, Kx_StageOpInterface]> {
  let summary = "D = op(Q) C or C op(Q), as LAPACK's ormqr";
  let details = [{
    H (m x n) and tau are those of `kx.qr`, and stand for the complete m x m Q.
    op(Q) is Q^H with `transpose`. It multiplies C from the left, or
    with `right` from the right. D has C's shape, and may be C itself. Either
    may have 16 bits if H is f32. The `schedules` are as in `kx.form_q`.

    The `precision` is `full` unless it is `compensated` or `normwise`, which mean
    what they do in `kx.qr`.

    ```mlir
    %d = kx.apply_q
        ins(%h, %tau, %c : tensor<64x32xf32>, tensor<32xf32>, tensor<64x4xf32>)
        outs(%d0 : tensor<64x4xf32>) {transpose} -> tensor<64x4xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrFactor:$h, Kx_QrFactor:$tau, Kx_QrOperand:$c, Kx_QrOperand:$d,
    UnitAttr:$right, UnitAttr:$transpose,
    OptionalAttr<Kx_QrScheduleListAttr>:$schedules,
    OptionalAttr<Kx_PrecisionAttr>:$precision);
  let useCustomPropertiesEncoding = 1;
  let assemblyFormat = [{
    `ins` `(` $h `,` $tau `,` $c `:` type($h) `,` type($tau) `,` type($c) `)`
    `outs` `(` $d `:` type($d) `)` attr-dict (`->` type($results)^)?
  }];
  let members = [{
    Value getSides() { return getC(); }
    ResidentAttr getTile() { return detail::getWholeTile(getSchedulesAttr()); }
  }];
}

def Kx_SolveTriangularOp : Kx_PublicOp<"solve_triangular",
    "A(n, n), B(right?r:n, right?n:r) =X -> X(right?r:n, right?n:r)",
    [Kx_StageOpInterface]> {
  let summary = "Solves op(A) X = B or X op(A) = B, as BLAS's trsm";
  let details = [{
    A is square, and only its upper triangle is used, or its `lower` one. With
    `unit_diagonal` its diagonal counts as ones. op(A) is transposed with
    `transpose`, and conjugated with `conjugate`. It stands on the left of X, or
    with `right` on the right. X has B's shape, and may be B itself. All have one
    type, but in a solve in f32 any may have 16 bits.

    A zero on the diagonal gives infinities or NaN, and no error.

    ```mlir
    %x = kx.solve_triangular ins(%r, %b : tensor<32x32xf32>, tensor<32x4xf32>)
                             outs(%x0 : tensor<32x4xf32>) -> tensor<32x4xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrOperand:$b, Kx_QrOperand:$x,
    UnitAttr:$lower, UnitAttr:$right, UnitAttr:$transpose,
    UnitAttr:$unit_diagonal, UnitAttr:$conjugate);
  let useCustomPropertiesEncoding = 1;
  let assemblyFormat = [{
    `ins` `(` $a `,` $b `:` type($a) `,` type($b) `)`
    `outs` `(` $x `:` type($x) `)` attr-dict (`->` type($results)^)?
  }];
  let members = [{
    Owner getTeam() { return Owner::Warp; }
    /// With `right`, the system is op(A)^T X^T = B^T. Whether the matrix on the
    /// left of that X or X^T is A's transpose, and whether it is lower
    /// triangular, so that the first unknowns are found first.
    bool solvesTranspose() { return getTranspose() != getRight(); }
    bool solvesForward() { return getLower() != solvesTranspose(); }
  }];
}

def Kx_LstsqOp : Kx_PublicOp<"lstsq",
    "A(m, n), B(m, r) -> X(n, r), info() i32, rank() i32, residuals(r) real",
    [AttrSizedOperandSegments]> {
  let summary = "The shortest least-squares solution, for a matrix of any rank";
  let details = [{
    A is m x n, B is m x r and X is n x r. Each column of X is the shortest x that
    minimises the 2-norm of A x - b. `residuals` has the squares of those norms.
    It and `rank` may be left out. A, B and X have one type, but in a solve in f32
    any may have 16 bits. It always has full precision.

    `info` has an i32 for each matrix, which stays on the device:

    | `info` | meaning | X |
    |---|---|---|
    | 0 | The rank is full. | the solution |
    | j > 0 | Column j, from 1, is the first that depends on those before it. For m < n it is a row. | the shortest solution at that rank |
    | j > 0 | The norm of column j is not finite. The rank is then 0. | NaN |
    | -1 | The rank is full, but B is not finite or the solve overflows. | not finite in those columns |

    With D the columns' norms, column j is dependent unless column j of D R^-1
    has a 2-norm below 1 / `rcond`. Beyond 32 columns that norm is an estimate.
    `rcond` is 8 eps by default. If it is 0, only an exact zero on R's diagonal
    counts. `kx.complete_lstsq` says how a matrix that fails this test is solved,
    and takes the `schedules`.

    ```mlir
    %x, %info, %rank = kx.lstsq
        ins(%a, %b : tensor<8x64x32xf32>, tensor<8x64x1xf32>)
        outs(%x0, %info0 : tensor<8x32x1xf32>, tensor<8xi32>)
        rank(%rank0 : tensor<8xi32>)
        -> tensor<8x32x1xf32>, tensor<8xi32>, tensor<8xi32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrOperand:$b, Kx_QrOperand:$x, Kx_Integers:$info,
    Optional<Kx_Integers>:$rank, Optional<Kx_Norms>:$residuals,
    Optional<F64>:$rcond, OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `,` $b `:` type($a) `,` type($b) `)`
    `outs` `(` $x `,` $info `:` type($x) `,` type($info) `)`
    (`rank` `(` $rank^ `:` type($rank) `)`)?
    (`residuals` `(` $residuals^ `:` type($residuals) `)`)?
    (`rcond` `(` $rcond^ `)`)? attr-dict (`->` type($results)^)?
  }];
}

def Kx_MaskOp : Kx_PublicOp<"mask",
    "X(m, n) =Y, rows() i32, columns() i32 -> Y(m, n)"> {
  let summary = "Gives each matrix of a batch its own sizes";
  let details = [{
    Each matrix of Y has the first `rows` and `columns` of X, and zeros beyond
    them, whatever X has there. A count that is too large or negative stands for
    all or none. Y may be X itself.

    These zeros change no reflector. So the factors of Y, with or without pivoting,
    have those of each smaller matrix in their top left corners.

    ```mlir
    %y = kx.mask
        ins(%x, %rows, %columns : tensor<8x64x32xf32>, tensor<8xi32>, tensor<8xi32>)
        outs(%y0 : tensor<8x64x32xf32>) -> tensor<8x64x32xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$x, Kx_Integers:$rows, Kx_Integers:$columns, Kx_QrOperand:$y);
  let assemblyFormat = [{
    `ins` `(` $x `,` $rows `,` $columns `:` type($x) `,` type($rows) `,`
              type($columns) `)`
    `outs` `(` $y `:` type($y) `)` attr-dict (`->` type($results)^)?
  }];
}

def Kx_MaskedLstsqOp : Kx_PublicOp<"masked_lstsq",
    "A(m, n), B(m, r), rows() i32, columns() i32 -> " #
    "X(n, r), info() i32, rank() i32, residuals(r) real"> {
  let summary = "Least squares for matrices that each have their own sizes";
  let details = [{
    Solves each problem as `kx.lstsq` does, on the first `rows` of A and B and the
    first `columns` of A. The counts are those of `kx.mask`. X is zero beyond its
    first `columns` rows.

    If m < n, `info` names a row, and otherwise a column. So a wide problem in a
    tall batch, or the reverse, counts as deficient, though it is solved.

    ```mlir
    %x, %info, %rank, %residuals = kx.masked_lstsq
        ins(%a, %b, %rows, %columns
            : tensor<8x64x32xf32>, tensor<8x64x1xf32>, tensor<8xi32>, tensor<8xi32>)
        outs(%x0, %info0, %rank0, %residuals0
             : tensor<8x32x1xf32>, tensor<8xi32>, tensor<8xi32>, tensor<8x1xf32>)
        -> tensor<8x32x1xf32>, tensor<8xi32>, tensor<8xi32>, tensor<8x1xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrOperand:$b, Kx_Integers:$rows, Kx_Integers:$columns,
    Kx_QrOperand:$x, Kx_Integers:$info, Kx_Integers:$rank, Kx_Norms:$residuals,
    Optional<F64>:$rcond, OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `,` $b `,` $rows `,` $columns `:` type($a) `,` type($b) `,`
              type($rows) `,` type($columns) `)`
    `outs` `(` $x `,` $info `,` $rank `,` $residuals `:` type($x) `,` type($info)
               `,` type($rank) `,` type($residuals) `)`
    (`rcond` `(` $rcond^ `)`)? attr-dict (`->` type($results)^)?
  }];
}

def Kx_QrGradientOp : Kx_PublicOp<"qr_gradient",
    "Q(m, n), R(n, n), GQ(m, n), GR(n, n) -> GA(m, n)"> {
  let summary = "The gradient of A = Q R, from those of Q and R";
  let details = [{
    Q and R are the reduced factors of an A with m >= n. With S the Hermitian
    matrix that has the upper triangle of GR R^H - Q^H GQ, the result is
    (GQ + Q S) R^-H. Only the upper triangle of GR is used.

    If R is singular or not finite there is no gradient. The result is then NaN,
    unless GQ and GR are zero: a loss that leaves the matrix out gives zeros.

    ```mlir
    %ga = kx.qr_gradient
        ins(%q, %r, %gq, %gr
            : tensor<64x8xf32>, tensor<8x8xf32>, tensor<64x8xf32>, tensor<8x8xf32>)
        outs(%ga0 : tensor<64x8xf32>) -> tensor<64x8xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrFactor:$q, Kx_QrFactor:$r, Kx_QrFactor:$gq, Kx_QrFactor:$gr,
    Kx_QrFactor:$ga);
  let assemblyFormat = [{
    `ins` `(` $q `,` $r `,` $gq `,` $gr `:` type($q) `,` type($r) `,`
              type($gq) `,` type($gr) `)`
    `outs` `(` $ga `:` type($ga) `)` attr-dict (`->` type($results)^)?
  }];
}

def Kx_FusedQrOp : Kx_PublicOp<"fused_qr",
    "A(m, n), C(m, r) -> H(m, n) computed, tau(min) computed, " #
    "Q(m, min), R(min, n), D(m, r)",
    [AttrSizedOperandSegments, Kx_HouseholderOpInterface]> {
  let summary = "A `kx.qr` together with the ops that read it";
  let details = [{
    `--kx-combine` writes this op. It computes only the outputs that it has, and
    on tensors returns them in this order:

    | output | is that of |
    |---|---|
    | `h`, `tau` | `kx.qr`, with the `precision` and the `schedules` |
    | `q` | `kx.form_q`, reduced, with `positive` |
    | `r` | `kx.extract_r`, reduced, with `positive` |
    | `d` | `kx.apply_q` on `c`, from the left, with `transpose` |

    ```mlir
    %q, %r = kx.fused_qr ins(%a : tensor<64x32xf32>)
                         q(%q0 : tensor<64x32xf32>) r(%r0 : tensor<32x32xf32>)
                         -> tensor<64x32xf32>, tensor<32x32xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Optional<Kx_QrOperand>:$c,
    Optional<Kx_QrFactor>:$h, Optional<Kx_QrFactor>:$tau,
    Optional<Kx_QrOperand>:$q, Optional<Kx_QrOperand>:$r,
    Optional<Kx_QrOperand>:$d,
    UnitAttr:$positive, UnitAttr:$transpose,
    OptionalAttr<Kx_PrecisionAttr>:$precision,
    OptionalAttr<Kx_QrScheduleListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)` (`c` `(` $c^ `:` type($c) `)`)?
    (`h` `(` $h^ `:` type($h) `)`)? (`tau` `(` $tau^ `:` type($tau) `)`)?
    (`q` `(` $q^ `:` type($q) `)`)? (`r` `(` $r^ `:` type($r) `)`)?
    (`d` `(` $d^ `:` type($d) `)`)? attr-dict (`->` type($results)^)?
  }];
  let hasVerifier = 1;
  let members = [{
    bool usesQ() { return getQ() || getD(); }
    /// Whether it has a result other than Q and R.
    bool needsReflectors() { return getH() || getTau() || getD(); }
    Value getSides() { return getC(); }
  }];
}

#endif // KX_DIALECT_KXSOLVEROPS_TD
