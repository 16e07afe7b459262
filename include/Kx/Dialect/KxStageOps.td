//===- KxStageOps.td - The steps of a blocked QR -----------*- tablegen -*-===//
//
// Stages work on memrefs with one batch dimension.
//
//===----------------------------------------------------------------------===//

#ifndef KX_DIALECT_KXSTAGEOPS_TD
#define KX_DIALECT_KXSTAGEOPS_TD

include "Kx/Dialect/KxAttrs.td"
include "Kx/Dialect/KxInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kx_Matrices : MemRefRankOf<Kx_ComputedTypes, [3]>;
def Kx_Vectors : MemRefRankOf<Kx_ComputedTypes, [2]>;
def Kx_Counts : MemRefRankOf<[I32], [1]>;
def Kx_WyFactor : MemRefRankOf<[F16] # Kx_ComputedTypes, [3]>;

class Kx_StageOp<string mnemonic, string signature, list<Trait> traits = []>
    : Kx_SignedOp<mnemonic, signature, traits # [Kx_StageOpInterface]>;

// A stage on V and T, whose `form` version 2 of the bytecode lacks.
class Kx_WyOp<string mnemonic, string signature>
    : Kx_StageOp<mnemonic, signature> {
  let hasVerifier = 1;
  let useCustomPropertiesEncoding = 1;
  let members = "bool isPlain() { return getForm() == WyForm::Plain; }";
}

def Kx_PanelQrOp : Kx_StageOp<"panel_qr",
    "A(m, n) =H -> H(m, n), tau(min)"> {
  let summary = "Factors a block of columns, one reflector at a time";
  let details = [{
    Gives the H and tau of `kx.qr`, as LAPACK's unblocked geqr2 does. `h` is
    either `a` itself or disjoint from it.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_Matrices, "", [MemWrite]>:$h,
    Arg<Kx_Vectors, "", [MemWrite]>:$tau,
    OptionalAttr<Kx_PanelScheduleAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $h `,` $tau `:` type($h) `,` type($tau) `)` attr-dict
  }];
  let hasVerifier = 1;
  let members = [{
    ResidentAttr getTile() {
      return dyn_cast_if_present<ResidentAttr>(getScheduleAttr());
    }
  }];
}

def Kx_WideMatrices : MemRefRankOf<[F64, Complex<F64>], [3]>;

// A stage that computes with f64's precision, whatever its matrices have.
class Kx_GramOp<string mnemonic, string signature, list<Trait> traits = []>
    : Kx_StageOp<mnemonic, signature, traits> {
  let hasVerifier = 1;
}

def Kx_FormGramOp : Kx_GramOp<"form_gram", "A(m, n) -> G(n, n) any"> {
  let summary = "The Gram matrix G = A^H A, with f64's precision";
  let details = [{
    Only the upper triangle of `g` is defined. With the `first` of a
    `kx.factor_gram`, it is the Gram matrix of the nudged A times P.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_WideMatrices, "", [MemWrite]>:$g,
    Arg<Optional<Kx_WideMatrices>, "", [MemRead]>:$first,
    Kx_WideGramAttr:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)` `outs` `(` $g `:` type($g) `)`
    (`first` `(` $first^ `:` type($first) `)`)? attr-dict
  }];
}

def Kx_FactorGramOp : Kx_GramOp<"factor_gram",
    "A(n, n) =H -> G(n, n) any, H(n, n), failed() i32, tau(n)",
    [AttrSizedOperandSegments]> {
  let summary = "The QR of a tall matrix, from its top square and its Gram matrix";
  let details = [{
    `a` is the first n rows of the matrix, and `g` comes from `kx.form_gram`.
    If the method is as accurate for this matrix as `kx.panel_qr`, `failed`
    becomes 0. Then `h` and `tau` are the first n rows of that op's H, and its tau.
    The upper triangle of `g` becomes an M such that the other rows of H are
    those of the matrix times M.

    Without `tau`, `h` becomes R with its zeros, and M is R^-1, so that the
    matrix times M is Q. R may then be `positive`, as in `kx.extract_r`.

    Otherwise `failed` becomes 1, and `h` and `tau` are not written.

    A matrix of `f32` or `complex<f32>` can have a second try. `again` becomes 1
    where that may succeed, and otherwise 0. There `first`, of 2n + 1 rows,
    receives a triangle P, its inverse, and a row of *nudges*. These are half an
    eps of each column's norm. Added to the diagonal, they give the matrix a full
    rank, and times P it is then well conditioned. Where `again` is 0, so are the
    nudges. The second try is this op with `first`, but without `again`.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_WideMatrices, "", [MemRead, MemWrite]>:$g,
    Arg<Kx_Matrices, "", [MemWrite]>:$h,
    Arg<Kx_Counts, "", [MemWrite]>:$failed,
    Arg<Optional<Kx_Vectors>, "", [MemWrite]>:$tau,
    Arg<Optional<Kx_WideMatrices>, "", [MemRead, MemWrite]>:$first,
    Arg<Optional<Kx_Counts>, "", [MemWrite]>:$again,
    UnitAttr:$positive, Kx_WideGramAttr:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $g `,` $h `,` $failed `:` type($g) `,` type($h) `,` type($failed) `)`
    (`tau` `(` $tau^ `:` type($tau) `)`)?
    (`first` `(` $first^ `:` type($first) `)`)?
    (`again` `(` $again^ `:` type($again) `)`)? attr-dict
  }];
}

def Kx_MultiplyUpperOp : Kx_GramOp<"multiply_upper",
    "A(m, n) =D, M(n, n) any -> D(m, n)"> {
  let summary = "D = A M for an upper triangular M, with f64's precision";
  let details = [{
    Only the upper triangle of M is read. `d` is either `a` itself or disjoint
    from it. With the `first` of a `kx.factor_gram`, A is nudged.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_WideMatrices, "", [MemRead]>:$m,
    Arg<Kx_Matrices, "", [MemWrite]>:$d,
    Arg<Optional<Kx_WideMatrices>, "", [MemRead]>:$first,
    Kx_WideGramAttr:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `,` $m `:` type($a) `,` type($m) `)`
    `outs` `(` $d `:` type($d) `)`
    (`first` `(` $first^ `:` type($first) `)`)? attr-dict
  }];
}

def Kx_BuildWyOp : Kx_WyOp<"build_wy",
    "H(m, k), tau(k) -> V(_, _) any, T(_, _) any"> {
  let summary = "Writes a panel's reflectors as Q = I - V T V^H";
  let details = [{
    `h` (m x k, with k <= m) and `tau` are a factored panel. V and T have one
    of three forms. Where the text names no `form`, a V of f16 is split.

    *Plain*, in the type of `h`: V is m x k, with its unit diagonal and zeros
    written out. T is k x k and upper triangular, zeros included. `v` may be `h`
    itself, if that has this form already.

    *Stacked*, for f64: each 32 reflectors are a block with a T of its own. `t`
    is k x 32, and has these below each other. `v` is as in the plain form, but
    the first 32 i rows of block i are neither written nor read. Its rows are
    contiguous, and aligned to 16 bytes.

    *Split*, in f16, for f32: V and T as the tensor cores read them from shared
    memory, so that one bulk copy brings many rows there. Each 32 reflectors are
    a block with a V and T of its own, and block i lacks the first 32 i rows.

    - `t` is batch x blocks x 2048, and holds the 32 rows of each T. `v` is batch
      x blocks x at least 64 (32 + m'), where m' is m rounded up to a multiple of
      32. It holds 32 rows of zeros and then the rows of V. Both are padded with
      zeros to whole 32 x 32 tiles, and their last stride is 1.
    - A row is its 32 high parts and then its 32 low parts. Element j of row i
      is stored at 64 i + (j xor 8 (i mod 8)).
    - With y = 2^14 x, an entry x of a *narrow* row is high = f16(y) and low =
      f16(y - high). The scale keeps the low parts out of f16's subnormal range.
    - In a *wide* row, high and low are the upper and lower 16 bits of y in f32.
      Any row may be wide. It must be if f16's range would cost it digits, unless
      it is only small and the `precision` is `normwise`.
    - The last bit of a row's first low part is set if the row is wide.
    - V's columns may be in any order, and T is permuted to match.

    The `precision` is also that of the matmul V^H V, where the op expands to one.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$h,
    Arg<Kx_Vectors, "", [MemRead]>:$tau,
    Arg<Kx_WyFactor, "V", [MemWrite]>:$v,
    Arg<Kx_WyFactor, "T", [MemWrite]>:$t,
    OptionalAttr<Kx_PrecisionAttr>:$precision, Kx_WyFormAttr:$form);
  let assemblyFormat = [{
    `ins` `(` $h `,` $tau `:` type($h) `,` type($tau) `)`
    `outs` `(` $v `,` $t `:` type($v) `,` type($t) `)`
    custom<WyForm>(ref(type($v)), $form) attr-dict
  }];
}

def Kx_ApplyWyOp : Kx_WyOp<"apply_wy",
    "V(_, _) any, T(_, _) any, C(m, n) =D -> D(m, n)"> {
  let summary = "The block update D = Q^H C = C - V T^H V^H C";
  let details = [{
    `v` and `t` come from `kx.build_wy`. `d` is either `c` itself or disjoint
    from it.

    In the plain form the op expands to three `kx.matmul`, whose two
    intermediates go to `work`. The `precision` is that of those two.

    In the other forms the op is one kernel, which applies the blocks of
    reflectors in turn. Block i acts on the rows from 32 i on. Each row of a
    split `v` or `t` is a block, and is aligned to 16 bytes. With the `precision`
    `normwise`, it takes no care of light rows in C.

    With `inverse` the op undoes that update: D = Q C = C - V T V^H C.
  }];
  let arguments = (ins
    Arg<Kx_WyFactor, "V", [MemRead]>:$v,
    Arg<Kx_WyFactor, "T", [MemRead]>:$t,
    Arg<Kx_Matrices, "", [MemRead]>:$c,
    Arg<Kx_Matrices, "", [MemWrite]>:$d,
    Arg<Optional<Kx_Matrices>, "batch x 2k x n", [MemRead, MemWrite]>:$work,
    OptionalAttr<Kx_FusedUpdateAttr>:$schedule, UnitAttr:$inverse,
    OptionalAttr<Kx_PrecisionAttr>:$precision, Kx_WyFormAttr:$form);
  let assemblyFormat = [{
    `ins` `(` $v `,` $t `,` $c `:` type($v) `,` type($t) `,` type($c) `)`
    `outs` `(` $d `:` type($d) `)` (`work` `(` $work^ `:` type($work) `)`)?
    custom<WyForm>(ref(type($v)), $form) attr-dict
  }];
}

def Kx_ExpandWyOp : Kx_WyOp<"expand_wy",
    "V(_, _) any, T(_, _) any -> Q(m, n)"> {
  let summary = "One step of forming Q, from the last block to the first";
  let details = [{
    Sets the first `order` rows and the first `order` columns of `q` to those of
    the identity, and then multiplies it by I - V T V^H, as a `kx.apply_wy` with
    `inverse` does. `order` is at least the number of reflectors. The op skips
    the work that the identity's zeros make needless.
  }];
  let arguments = (ins
    Arg<Kx_WyFactor, "V", [MemRead]>:$v,
    Arg<Kx_WyFactor, "T", [MemRead]>:$t,
    Arg<Kx_Matrices, "batch x m x n, with n <= m", [MemRead, MemWrite]>:$q,
    Index:$order,
    Arg<Optional<Kx_Matrices>, "batch x 2k x n", [MemRead, MemWrite]>:$work,
    OptionalAttr<Kx_FusedUpdateAttr>:$schedule, Kx_WyFormAttr:$form);
  let assemblyFormat = [{
    `ins` `(` $v `,` $t `:` type($v) `,` type($t) `)`
    `outs` `(` $q `:` type($q) `)` `order` `(` $order `)`
    (`work` `(` $work^ `:` type($work) `)`)?
    custom<WyForm>(ref(type($v)), $form) attr-dict
  }];
}

def Kx_UnpackVOp : Kx_StageOp<"unpack_v",
    "H(m, k) -> V(m, k)"> {
  let summary = "Writes out the plain V of a factored panel";
  let details = [{
    V is `h` below the diagonal, 1 on it and 0 above it. A `kx.build_wy` that
    cannot share its panel's kernel expands to this op, a `kx.matmul` for V^H V
    and `kx.build_t`. A T that is too large for that gets `kx.build_diagonal`, and
    matmuls join its blocks.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$h,
    Arg<Kx_Matrices, "", [MemWrite]>:$v);
  let assemblyFormat = [{
    `ins` `(` $h `:` type($h) `)` `outs` `(` $v `:` type($v) `)` attr-dict
  }];
}

def Kx_Singles : MemRefRankOf<[F32], [3]>;
def Kx_Halves : MemRefRankOf<[F16], [3]>;

def Kx_SplitHalvesOp : Kx_StageOp<"split_halves",
    "V(m, k) -> high(m, k) any, low(m, k) any, light() i32"> {
  let summary = "Writes a plain V as the sum of two matrices of f16";
  let details = [{
    With y = 2^14 x, an entry x becomes high = f16(y) and low = f16(y - high).
    Products with these halves take three multiplications on the tensor cores,
    where a `kx.matmul` of f32 takes six.

    `light` becomes 0 if that costs no digits that matter. It becomes 1 if an
    entry is too large for f16, or V has the runs of tiny entries that light rows
    leave. With the `precision` `normwise` those do not count.

    The rows of `high` and `low` are contiguous, and start at multiples of 16
    bytes. `light` is contiguous too.
  }];
  let arguments = (ins
    Arg<Kx_Singles, "", [MemRead]>:$v,
    Arg<Kx_Halves, "", [MemWrite]>:$high,
    Arg<Kx_Halves, "", [MemWrite]>:$low,
    Arg<Kx_Counts, "", [MemWrite]>:$light,
    OptionalAttr<Kx_PrecisionAttr>:$precision);
  let assemblyFormat = [{
    `ins` `(` $v `:` type($v) `)`
    `outs` `(` $high `,` $low `,` $light `:` type($high) `,` type($low) `,`
    type($light) `)` attr-dict
  }];
}

def Kx_ProjectHalvesOp : Kx_StageOp<"project_halves",
    "C(m, n), high(m, k) any, low(m, k) any -> W(k, n)"> {
  let summary = "W = V^T C, for the V of a `kx.split_halves`";
  let details = [{
    An entry of C counts with 22 bits, or to 2^-38 of the largest that its column
    has within 64 rows. m and k are not 0.
  }];
  let arguments = (ins
    Arg<Kx_Singles, "", [MemRead]>:$c,
    Arg<Kx_Halves, "", [MemRead]>:$high,
    Arg<Kx_Halves, "", [MemRead]>:$low,
    Arg<Kx_Singles, "", [MemWrite]>:$w,
    Kx_HalvesAttr:$schedule);
  let assemblyFormat = [{
    `ins` `(` $c `,` $high `,` $low `:` type($c) `,` type($high) `,` type($low) `)`
    `outs` `(` $w `:` type($w) `)` attr-dict
  }];
}

def Kx_SubtractHalvesOp : Kx_StageOp<"subtract_halves",
    "C(m, n) =D, high(m, k) any, low(m, k) any, Y(k, n) -> D(m, n)"> {
  let summary = "D = C - V Y, for the V of a `kx.split_halves`";
  let details = [{
    Y counts as C does in `kx.project_halves`. `d` is either `c` itself or
    disjoint from it. m and k are not 0.
  }];
  let arguments = (ins
    Arg<Kx_Singles, "", [MemRead]>:$c,
    Arg<Kx_Halves, "", [MemRead]>:$high,
    Arg<Kx_Halves, "", [MemRead]>:$low,
    Arg<Kx_Singles, "", [MemRead]>:$y,
    Arg<Kx_Singles, "", [MemWrite]>:$d,
    Kx_HalvesAttr:$schedule);
  let assemblyFormat = [{
    `ins` `(` $c `,` $high `,` $low `,` $y `:` type($c) `,` type($high) `,`
    type($low) `,` type($y) `)` `outs` `(` $d `:` type($d) `)` attr-dict
  }];
}

def Kx_BuildTOp : Kx_StageOp<"build_t",
    "tau(k) -> T(k, k)"> {
  let summary = "Turns V^H V into the plain T factor, in place";
  let details = [{
    On entry the strict upper triangle of `t` holds that of V^H V. On exit `t`
    is the T of LAPACK's larft, with zeros below the diagonal. A generated
    kernel takes k <= 128, or 64 for `complex<f64>`.
  }];
  let arguments = (ins
    Arg<Kx_Vectors, "", [MemRead]>:$tau,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$t);
  let assemblyFormat = [{
    `ins` `(` $tau `:` type($tau) `)` `outs` `(` $t `:` type($t) `)` attr-dict
  }];
  let members = [{
    Owner getTeam() { return Owner::Block; }
  }];
}

def Kx_BuildDiagonalOp : Kx_StageOp<"build_diagonal", "tau(k) -> T(k, k)"> {
  let summary = "`kx.build_t` on all the diagonal blocks of a larger T at once";
  let details = [{
    The blocks have the largest order that a kernel of `kx.build_t` takes. The
    rest of `t` is left as it is.
  }];
  let arguments = (ins
    Arg<Kx_Vectors, "", [MemRead]>:$tau,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$t);
  let assemblyFormat = [{
    `ins` `(` $tau `:` type($tau) `)` `outs` `(` $t `:` type($t) `)` attr-dict
  }];
}

def Kx_FlipColumnsOp : Kx_StageOp<"flip_columns",
    "H(m, k) -> Q(m, k)"> {
  let summary = "Gives Q the signs that make R's diagonal non-negative";
  let details = [{
    Negates column j of `q` if entry (j, j) of `h` is negative.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$h,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$q);
  let assemblyFormat = [{
    `ins` `(` $h `:` type($h) `)` `outs` `(` $q `:` type($q) `)` attr-dict
  }];
}

def Kx_ConvertOp : Kx_Op<"convert", [Kx_StageOpInterface]> {
  let summary = "A copy that rounds or widens each element";
  let description = [{
    The operands have one shape, and any rank and strides. One is f32, and the
    other has 16 bits.
  }];
  let arguments = (ins
    Arg<MemRefOf<[F16, BF16, F32]>, "", [MemRead]>:$source,
    Arg<MemRefOf<[F16, BF16, F32]>, "", [MemWrite]>:$target);
  let assemblyFormat = [{
    `ins` `(` $source `:` type($source) `)`
    `outs` `(` $target `:` type($target) `)` attr-dict
  }];
  let hasVerifier = 1;
}

def Kx_ConjugateOp : Kx_StageOp<"conjugate", "X(m, n) =Y -> Y(m, n)"> {
  let summary = "A copy that conjugates each element";
  let details = [{
    `y` is either `x` itself or disjoint from it.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$x,
    Arg<Kx_Matrices, "", [MemWrite]>:$y);
  let assemblyFormat = [{
    `ins` `(` $x `:` type($x) `)` `outs` `(` $y `:` type($y) `)` attr-dict
  }];
}

def Kx_ProbeRankOp : Kx_StageOp<"probe_rank",
    "R(n, n) -> U(n, n), G(n, p)"> {
  let summary = "Sets up the triangular system that tests a rank";
  let details = [{
    The upper triangle of `u` becomes that of `r`, with columns of norm 1. The
    first p rows of `g` become the identity, and the others fixed pseudo-random
    numbers of variance 1 / p. So in the solution of U^T Z = G, the norm of row j
    estimates that of column j of U^-1, and is exact for j < p.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$r,
    Arg<Kx_Matrices, "", [MemWrite]>:$u,
    Arg<Kx_Matrices, "", [MemWrite]>:$g);
  let assemblyFormat = [{
    `ins` `(` $r `:` type($r) `)`
    `outs` `(` $u `,` $g `:` type($u) `,` type($g) `)` attr-dict
  }];
  let members = [{
    Owner getTeam() { return Owner::Warp; }
  }];
}

def Kx_ReportRankOp : Kx_StageOp<"report_rank",
    "R(n, n), Z(n, p) -> X(_, _), info() i32"> {
  let summary = "Names the first dependent column, and voids the solution";
  let details = [{
    `z` solves the system of `kx.probe_rank`. Column j is dependent if entry
    (j, j) of `r` is zero or not finite, or if `rcond` is positive and the norm
    of row j of `z` is not below 1 / `rcond`. `info` becomes 1 more than the
    first such j, and `x` NaN.

    If there is none, `x` stays, and `info` becomes 0, or -1 if the first row of
    `x` is not finite. That row is solved for last, so a NaN or an infinity in
    any other reaches it.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$r,
    Arg<Kx_Matrices, "", [MemRead]>:$z,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$x,
    Arg<Kx_Counts, "", [MemWrite]>:$info,
    F64:$rcond);
  let assemblyFormat = [{
    `ins` `(` $r `,` $z `:` type($r) `,` type($z) `)`
    `outs` `(` $x `,` $info `:` type($x) `,` type($info) `)`
    `rcond` `(` $rcond `)` attr-dict
  }];
  let members = [{
    Owner getTeam() { return Owner::Warp; }
  }];
}

defvar Kx_Room = Arg<Optional<Type<
    And<[MemRefRankOf<[I8], [1]>.predicate,
         CPred<"::llvm::cast<::mlir::MemRefType>($_self).getLayout().isIdentity()">]>,
    "packed bytes", "::mlir::MemRefType">>, "", [MemRead, MemWrite]>;

def Kx_PivotColumnsOp : Kx_StageOp<"pivot_columns",
    "A(m, n) =H -> H(m, n), tau(min), P(n) i32", [Kx_CrewOpInterface]> {
  let summary = "Factors with column pivoting, one reflector at a time";
  let details = [{
    Gives the results of `kx.pivoted_qr`. `--kx-tile-crews` adds the `room`.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_Matrices, "", [MemWrite]>:$h,
    Arg<Kx_Vectors, "", [MemWrite]>:$tau,
    Arg<MemRefRankOf<[I32], [2]>, "", [MemWrite]>:$p,
    Kx_Room:$room, OptionalAttr<Kx_PivotScheduleListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $h `,` $tau `,` $p `:` type($h) `,` type($tau) `,` type($p) `)`
    (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
}

def Kx_CompleteLstsqOp : Kx_StageOp<"complete_lstsq",
    "A(m, n), B(m, r), R(min, min), order() i32 -> D(m, r), X(n, r), " #
    "info() i32, rank() i32, residuals(r) real",
    [AttrSizedOperandSegments, Kx_CrewOpInterface]> {
  let summary = "Solves what has failed the rank's test, and sums the residuals";
  let details = [{
    On entry `x` and `info` are those of `kx.report_rank`, `r` is A's R, and `d`
    is Q^H B. With `wide`, which an A of m < n must have, `r` and `d` are not read,
    and rows and columns change their roles below. On exit `x`, `info`, `rank` and
    `residuals` are those of `kx.lstsq`. With `order`, each matrix has only so many
    columns.

    A matrix whose `info` is positive takes these steps:

    1. A row is *heavy* if its largest entry is over 2^8 times that of the median
       row, rounded down to a power of two. Rows of zeros do not count. Heavy rows
       are scaled down to that median, and the test is made again. Its outcome
       replaces `info`.
    2. If the test still fails, the same matrix is factored with pivoting, and
       with columns of norm 1. The rank is the number of columns before the first
       that fails the test in this order. Where `r` shows a wide gap between the
       dependent columns and the others, it needs no pivoting.
    3. The other columns count as exact combinations of those, and X is the
       shortest solution for that matrix. Heavy rows have their own weight here,
       and the rows are pivoted too.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "", [MemRead]>:$a,
    Arg<Kx_Matrices, "", [MemRead]>:$b,
    Arg<Kx_Matrices, "", [MemRead]>:$r,
    Arg<Optional<Kx_Counts>, "", [MemRead]>:$order,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$d,
    Arg<Kx_Matrices, "", [MemRead, MemWrite]>:$x,
    Arg<Kx_Counts, "", [MemRead, MemWrite]>:$info,
    Arg<Kx_Counts, "", [MemWrite]>:$rank,
    Arg<MemRefRankOf<[F32, F64], [2]>, "", [MemWrite]>:$residuals,
    F64:$rcond, Kx_Room:$room, UnitAttr:$wide,
    OptionalAttr<Kx_CrewListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `,` $b `,` $r `:` type($a) `,` type($b) `,` type($r) `)`
    (`order` `(` $order^ `:` type($order) `)`)?
    `outs` `(` $d `,` $x `,` $info `,` $rank `,` $residuals `:` type($d) `,`
               type($x) `,` type($info) `,` type($rank) `,` type($residuals) `)`
    `rcond` `(` $rcond `)` (`room` `(` $room^ `:` type($room) `)`)? attr-dict
  }];
}

def Kx_KernelOp : Kx_Op<"kernel", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Stages that run as one launch";
  let description = [{
    The region holds stages, public ops that need no more tiling, `memref.copy`
    or an op of linalg, and means the same as running them in order. Between
    them it may have `scf.for`, `scf.if`, arithmetic on indices, and views.

    `owner` names the threads that take one matrix of the batch through all the
    stages, with a barrier between any two. So with several stages, matrix i of
    one operand may overlap only matrix i of another. A stage that is alone in its
    kernel spreads over the grid as it likes.

    | `owner` | holds |
    |---|---|
    | `lanes`, `warp` | stages whose tile fits a warp, triangular solves and rank tests |
    | `block` | any stages whose schedule fits one block, but matmuls, streamed panels, crews, `wgmma` and linalg's ops other than fills |
    | `cluster` | a panel, with the stages that take its H from the registers |
    | `grid` | one stage, or a streamed Gram panel with its `kx.build_wy` |

    A stage that reads the H of the resident panel just before it takes that from
    the registers, if it has the same tile. An H or tau that the region allocates
    is never stored. Other stages reuse each other's shared memory.

    ```mlir
    kx.kernel <block> {
      scf.for %j = %c0 to %n step %c32 {
        // The views of the panel, of its tau and of the columns on its right.
        kx.panel_qr ins(%p : !m) outs(%p, %tau : !m, !v) {schedule = #resident}
        kx.build_wy ins(%p, %tau : !m, !v) outs(%v, %t : !f, !f) form(split)
        kx.apply_wy ins(%v, %t, %rest : !f, !f, !m) outs(%rest : !m)
            form(split) {schedule = #update}
      }
    }
    ```
  }];
  let arguments = (ins Kx_OwnerAttr:$owner);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$owner attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def Kx_WhereOp : Kx_Op<"where", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Stages that act on only some matrices of the batch";
  let description = [{
    Each stage in the region skips the matrices whose entry in `flags` is not
    `value`. The flags stay on the device, so the host launches the same kernels
    whatever they are, and a graph can hold the choice.

    Every array of these stages has the batch as its first dimension, and none is
    `flags`. On a GPU the region takes matmuls, copies, fills and the stages of a
    blocked QR. It takes no tile that is part of a warp, and no `kx.kernel` whose
    stages have different tiles.

    ```mlir
    kx.where %failed is 1 : memref<?xi32> {
      kx.panel_qr ins(%a : !m) outs(%h, %tau : !m, !v)
    }
    ```
  }];
  let arguments = (ins Arg<Kx_Counts, "", [MemRead]>:$flags, I32Attr:$value);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $flags `is` $value attr-dict `:` type($flags) $region
  }];
  let hasRegionVerifier = 1;
}

def Kx_OverlapOp : Kx_Op<"overlap", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Two sequences of stages that may run at the same time";
  let description = [{
    Neither region writes memory that the other uses, and the op ends when both
    have. So either order is valid too. On a GPU `urgent` goes to a side stream
    whose blocks get a free multiprocessor first, unless the regions are `equal`.

    A function has one `kx.scratch`, which only one of the regions may use.
    cuBLASLt, split-k matmuls, streamed panels and crews do.

    ```mlir
    kx.overlap {
      kx.apply_wy ins(%v, %t, %next : !f, !f, !m) outs(%next : !m)
      kx.panel_qr ins(%next : !m) outs(%next, %tau : !m, !v)
    } and {
      kx.apply_wy ins(%v, %t, %rest : !f, !f, !m) outs(%rest : !m)
    }
    ```
  }];
  let arguments = (ins UnitAttr:$equal);
  let regions = (region SizedRegion<1>:$urgent, SizedRegion<1>:$other);
  let assemblyFormat = [{
    (`equal` $equal^)? attr-dict-with-keyword $urgent `and` $other
  }];
  let hasRegionVerifier = 1;
}

#endif // KX_DIALECT_KXSTAGEOPS_TD
