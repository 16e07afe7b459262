//===- KxSpectralStageOps.td - Stages of eigh and svd ------*- tablegen -*-===//
//
// Stages work on memrefs with one batch dimension.
//
//===----------------------------------------------------------------------===//

#ifndef KX_DIALECT_KXSPECTRALSTAGEOPS_TD
#define KX_DIALECT_KXSPECTRALSTAGEOPS_TD

include "Kx/Dialect/KxStageOps.td"

def Kx_RealVectors : MemRefRankOf<[F32, F64], [2]>;
def Kx_RealMatrices : MemRefRankOf<[F32, F64], [3]>;
def Kx_Spectra : MemRefRankOf<[F64], [3]>;

def Kx_CondenseOp : Kx_StageOp<"condense",
    "-> H(n, n), D(k) real, E(k) real, tau(k), rowTau(k)",
    [AttrSizedOperandSegments]> {
  let summary = "Makes the first k rows and columns tridiagonal or bidiagonal";
  let details = [{
    Takes k <= n steps on `h`, in place. Step j finds entry j of the real diagonal
    `d`, and of the real entries `e` beside it. Entry n - 1 of `e` is 0. What lies
    from row and column k on is left ready for the later steps.

    Without `row_tau`, `h` is Hermitian, with both triangles written out. Step j
    finds the reflector that clears column j below row j + 1, and applies it from
    both sides, as LAPACK's hetrd does. So `h` without its first row, and `tau`,
    are the H and tau of the Q that makes Q^H A Q tridiagonal.

    With `row_tau`, step j clears column j below row j, as a QR does, and then
    does the same for the transpose, below row j + 1. So `h` and `tau` stand for a
    Q, and the transpose of `h` without its first row, and `row_tau`, for a P. Then
    Q^H A conj(P) is upper bidiagonal.

    The other entries of the first k rows and columns are undefined. The largest
    entry of A should be near 1: a column whose norm is below 2^-40, or in f64
    2^-400, may count as cleared. `--kx-expand-stages` adds the `room`.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$h,
    Arg<Kx_RealVectors, "", [MemWrite]>:$d,
    Arg<Kx_RealVectors, "", [MemWrite]>:$e,
    Arg<Kx_Vectors, "", [MemWrite]>:$tau,
    Arg<Optional<Kx_Vectors>, "", [MemWrite]>:$row_tau,
    Kx_Room:$room, OptionalAttr<Kx_SharedColumnsAttr>:$schedule);
  let assemblyFormat = [{
    `outs` `(` $h `,` $d `,` $e `,` $tau `:` type($h) `,` type($d) `,` type($e) `,`
               type($tau) `)`
    (`row_tau` `(` $row_tau^ `:` type($row_tau) `)`)?
    (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
}

def Kx_CondensePanelOp : Kx_StageOp<"condense_panel",
    "-> H(n, n), D(k) real, E(k) real, tau(k), L(n, p), R(n, p), rowTau(k)",
    [AttrSizedOperandSegments, Kx_CrewOpInterface]> {
  let summary = "The steps of `kx.condense`, with the update left to a matmul";
  let details = [{
    Gives the results of `kx.condense`, but does not change `h` from row and column
    k on. That part becomes what it should be when L R^T is subtracted from it.
    L and R have p = 2 k columns, and only their rows from k on are defined.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$h,
    Arg<Kx_RealVectors, "", [MemWrite]>:$d,
    Arg<Kx_RealVectors, "", [MemWrite]>:$e,
    Arg<Kx_Vectors, "", [MemWrite]>:$tau,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$l,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$r,
    Arg<Optional<Kx_Vectors>, "", [MemWrite]>:$row_tau,
    Kx_Room:$room, OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `outs` `(` $h `,` $d `,` $e `,` $tau `,` $l `,` $r `:` type($h) `,` type($d) `,`
               type($e) `,` type($tau) `,` type($l) `,` type($r) `)`
    (`row_tau` `(` $row_tau^ `:` type($row_tau) `)`)?
    (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
}

def Kx_DiagonalizeOp : Kx_SignedOp<"diagonalize",
    "D(n) real, E(n) real, unit() real -> W(n) real, V(n, n) any, U(n, n) any",
    [AttrSizedOperandSegments]> {
  let summary = "The eigenvalues or singular values of what `kx.condense` leaves";
  let details = [{
    `d` and `e` are a symmetric tridiagonal matrix T, or an upper `bidiagonal` one
    B, whose largest entry is near 1. T = V diag(X) V^T with X rising, or
    B = U diag(X) V^T with X falling, and W is X times `unit`. The first row of V is
    not negative. The vectors may be left out, and may have a complex type. If all
    of `d` is NaN, so are all results.

    The op expands to `kx.solve_blocks`, `kx.merge_blocks`, `kx.form_factors` and
    matmuls.
  }];
  let arguments = (ins
    Arg<Kx_RealVectors, "", [MemRead]>:$d,
    Arg<Kx_RealVectors, "", [MemRead]>:$e,
    Arg<MemRefRankOf<[F32, F64], [1]>, "", [MemRead]>:$unit,
    Arg<Kx_RealVectors, "", [MemWrite]>:$w,
    Arg<Optional<Kx_Matrices>, "", [MemWrite]>:$v,
    Arg<Optional<Kx_Matrices>, "", [MemWrite]>:$u,
    UnitAttr:$bidiagonal);
  let assemblyFormat = [{
    `ins` `(` $d `,` $e `,` $unit `:` type($d) `,` type($e) `,` type($unit) `)`
    `outs` `(` $w `:` type($w) `)` (`v` `(` $v^ `:` type($v) `)`)?
    (`u` `(` $u^ `:` type($u) `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

class Kx_BlocksOp<string mnemonic, string signature, list<Trait> traits = []>
    : Kx_StageOp<mnemonic, "D(n) real, E(n) real" # signature,
                 traits # [Kx_CrewOpInterface]> {
  let hasVerifier = 1;
}

def Kx_SolveBlocksOp : Kx_BlocksOp<"solve_blocks",
    " -> spectrum(_, n) any, V(rows, size) real, U(rows, size) real",
    [AttrSizedOperandSegments]> {
  let summary = "Diagonalizes the blocks of a condensed matrix, each by itself";
  let details = [{
    The matrix is that of `kx.diagonalize`. It is cut into diagonal blocks of
    `size` columns, which is from 1 to 64. The last may be smaller. A cut in T
    takes the magnitude of the entry that it crosses off the two diagonal entries
    beside it. A cut in B leaves out the row that it crosses, so that the block
    before it has one column more than rows.

    The three rows of `spectrum` become the blocks' values, and the first and the
    last entry of each vector of V. `v` and `u` have `size` columns, and a
    multiple of so many rows. They become the blocks' vectors, each block below the
    last, with zeros where they are larger than that.
  }];
  let arguments = (ins
    Arg<Kx_RealVectors, "", [MemRead]>:$d,
    Arg<Kx_RealVectors, "", [MemRead]>:$e,
    Arg<Kx_Spectra, "", [MemWrite]>:$spectrum,
    Arg<Optional<Kx_RealMatrices>, "", [MemWrite]>:$v,
    Arg<Optional<Kx_RealMatrices>, "", [MemWrite]>:$u,
    Index:$size, Kx_Room:$room, UnitAttr:$bidiagonal,
    OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $d `,` $e `:` type($d) `,` type($e) `)`
    `outs` `(` $spectrum `:` type($spectrum) `)` (`v` `(` $v^ `:` type($v) `)`)?
    (`u` `(` $u^ `:` type($u) `)`)? `size` `(` $size `)`
    (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
}

def Kx_MergeBlocksOp : Kx_BlocksOp<"merge_blocks",
    " -> spectrum(_, n) any, terms(_, n) any"> {
  let summary = "Joins each two neighbouring blocks of `kx.solve_blocks`";
  let details = [{
    The new blocks have `size` columns, and the old ones half as many. `spectrum`
    becomes that of the new blocks. The 16 rows of `terms` get their secular
    equations and roots, in a form that only `kx.form_factors` reads.
  }];
  let arguments = (ins
    Arg<Kx_RealVectors, "", [MemRead]>:$d,
    Arg<Kx_RealVectors, "", [MemRead]>:$e,
    Arg<Kx_Spectra, "", [MemRead, MemWrite]>:$spectrum,
    Arg<Kx_Spectra, "", [MemRead, MemWrite]>:$terms,
    Index:$size, Kx_Room:$room, UnitAttr:$bidiagonal,
    OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $d `,` $e `:` type($d) `,` type($e) `)`
    `outs` `(` $spectrum `,` $terms `:` type($spectrum) `,` type($terms) `)`
    `size` `(` $size `)` (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
}

def Kx_FormFactorsOp : Kx_BlocksOp<"form_factors",
    ", terms(_, n) any -> V(rows, width) real, U(rows, width) real",
    [AttrSizedOperandSegments]> {
  let summary = "The vectors of `kx.merge_blocks`, in terms of the old ones";
  let details = [{
    Each new block has a square *factor* of the order `size`: a matmul of each old
    block with its rows of the factor gives those rows of the new V. `v` gets the
    factors' columns from `first` on, each block below the last. `u` gets the same
    for U, exactly if the matrix is bidiagonal.
  }];
  let arguments = (ins
    Arg<Kx_RealVectors, "", [MemRead]>:$d,
    Arg<Kx_RealVectors, "", [MemRead]>:$e,
    Arg<Kx_Spectra, "", [MemRead]>:$terms,
    Arg<Kx_RealMatrices, "", [MemWrite]>:$v,
    Arg<Optional<Kx_RealMatrices>, "", [MemWrite]>:$u,
    Index:$size, Index:$first, Kx_Room:$room,
    OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $d `,` $e `,` $terms `:` type($d) `,` type($e) `,` type($terms) `)`
    `outs` `(` $v `:` type($v) `)` (`u` `(` $u^ `:` type($u) `)`)?
    `size` `(` $size `)` `first` `(` $first `)`
    (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
  let members = "bool getBidiagonal() { return static_cast<bool>(getU()); }";
}

def Kx_SolveSpectrumOp : Kx_StageOp<"solve_spectrum",
    "A(m, n) -> W(n) real, V(n, n), U(m, _)",
    [AttrSizedOperandSegments, Kx_CrewOpInterface]> {
  let summary = "All stages of eigh or svd at once, for small matrices";
  let details = [{
    Without `singular` it gives the W and V of `kx.eigh`, and reads the same
    triangle. With it, A has m >= n, and the results are those of `kx.svd`: W is S,
    V is the transpose of VH, and U has n or m columns. The vectors may be left out.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_RealVectors, "", [MemWrite]>:$w,
    Arg<Optional<Kx_Matrices>, "", [MemWrite]>:$v,
    Arg<Optional<Kx_Matrices>, "", [MemWrite]>:$u,
    Kx_Room:$room, UnitAttr:$singular, UnitAttr:$upper,
    OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)` `outs` `(` $w `:` type($w) `)`
    (`v` `(` $v^ `:` type($v) `)`)? (`u` `(` $u^ `:` type($u) `)`)?
    (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

#endif // KX_DIALECT_KXSPECTRALSTAGEOPS_TD
