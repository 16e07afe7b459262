//===- KxPublicOps.td - What users write -------------------*- tablegen -*-===//

#ifndef KX_DIALECT_KXPUBLICOPS_TD
#define KX_DIALECT_KXPUBLICOPS_TD

include "Kx/Dialect/KxAttrs.td"
include "Kx/Dialect/KxInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Kx_TensorOrMemRef<list<Type> elements>
    : AnyTypeOf<[RankedTensorOf<elements>, MemRefOf<elements>], "",
                "::mlir::ShapedType">;

def Kx_MatmulOperand : Kx_TensorOrMemRef<Kx_MatmulTypes # Kx_ComplexTypes>;
def Kx_QrOperand : Kx_TensorOrMemRef<[F16, BF16] # Kx_ComputedTypes>;
def Kx_QrFactor : Kx_TensorOrMemRef<Kx_ComputedTypes>;
def Kx_Norms : Kx_TensorOrMemRef<[F32, F64]>;
def Kx_Integers : Kx_TensorOrMemRef<[I32]>;

class Kx_PublicOp<string mnemonic, string signature, list<Trait> traits = []>
    : Kx_SignedOp<mnemonic, signature, traits # [
        Kx_PublicOpInterface, ConditionallySpeculatable,
        DestinationStyleOpInterface, MemoryEffectsOpInterface]> {
  let results = (outs Variadic<AnyRankedTensor>:$results);
}

def Kx_MatmulOp : Kx_PublicOp<"matmul",
    "A(transpose_a?k:m, transpose_a?m:k) shared any, " #
    "B(transpose_b?n:k, transpose_b?k:n) shared any, " #
    "C(m, n) shared any =D -> D(m, n) any",
    [AttrSizedOperandSegments, IsolatedFromAbove, Kx_StageOpInterface]> {
  let summary = "D = epilogue(alpha op(A) op(B) + beta C)";
  let details = [{
    The inputs are A, B and optionally C. op(A) is m x k and op(B) is k x n,
    where op swaps the last two dimensions if `transpose_a` or `transpose_b` is
    set, and conjugates the elements if `conjugate_a` or `conjugate_b` is. C and
    D are m x n. D is only written, and may be C itself.

    Leading dimensions are the batch. An input of rank 2 is shared by the whole
    batch; otherwise it has D's batch dimensions.

    A and B have one element type, or any two of 8 bits. Sums, `alpha` and
    `beta` (both 1 by default) are f64 for f64 and f32 otherwise. C and D have
    one element type, of 16 bits or more and no wider than the sums. As in BLAS,
    C is not read when beta is 0. If A is complex, every array and number has its
    type. A complex product always takes four real ones.

    ```mlir
    %d = kx.matmul ins(%a, %b : tensor<64x32xf16>, tensor<48x32xf16>)
                   outs(%init : tensor<64x48xf32>) {transpose_b}
                   -> tensor<64x48xf32>
    ```

    The optional `epilogue` turns each sum into an element of D, which is then
    rounded once. Its arguments are the sum and an element of each of the
    `extras`, all in the type of the sums. It holds `kx.activate`, and any of
    the ops of `arith`, `complex` and `math` on scalars.

    The `extras` are broadcast to D's shape as in NumPy: dimensions are matched
    from the last, and one that is missing or has the static size 1 is repeated.
    So a vector is a bias that runs along n, and a tensor of rank 0 is a scale.
    The batch dimensions are all repeated, or none. One of D's shape may be D.

    ```mlir
    %d = kx.matmul ins(%a, %b : tensor<64x32xf16>, tensor<32x48xf16>)
                   outs(%init : tensor<64x48xf16>)
                   extras(%bias : tensor<48xf16>) epilogue {
    ^bb0(%sum: f32, %offset: f32):
      %x = arith.addf %sum, %offset : f32
      %y = kx.activate gelu %x : f32
      kx.yield %y : f32
    } -> tensor<64x48xf16>
    ```

    The `precision` `fast` rounds f32 operands to TF32. With `compensated`, the
    error of an f32 or f64 product does not grow with k, and each term has f32's
    full precision. It then runs as a `#kx.gemm`, whatever its `backend`.
    `normwise` is `full` here.

    The first of the `schedules` that applies at run time is used. Unless the
    `backend` is `generated`, cuBLASLt is asked before a `#kx.gemm`, and runs
    `algorithm` if there is one. `parts` is room for A and B as sums of three
    bf16 matrices; `--kx-tile-matmul` adds it where a schedule needs it.

    The op's loops, for upstream's tiling, are the batch, m, n and k. Tiles along
    k add up in D, so a D of 16 bits is rounded after each. The last one applies
    the epilogue.
  }];
  let arguments = (ins
    Variadic<Kx_MatmulOperand>:$inputs,
    Kx_MatmulOperand:$d,
    Optional<AnyTypeOf<Kx_ComputedTypes>>:$alpha,
    Optional<AnyTypeOf<Kx_ComputedTypes>>:$beta,
    Variadic<Kx_MatmulOperand>:$extras,
    Variadic<MemRefRankOf<[BF16], [3]>>:$parts,
    UnitAttr:$transpose_a,
    UnitAttr:$transpose_b,
    OptionalAttr<Kx_PrecisionAttr>:$precision,
    OptionalAttr<Kx_BackendAttr>:$backend,
    UnitAttr:$autotune,
    OptionalAttr<Kx_AlgorithmAttr>:$algorithm,
    OptionalAttr<Kx_GemmScheduleListAttr>:$schedules,
    UnitAttr:$conjugate_a,
    UnitAttr:$conjugate_b);
  let regions = (region MaxSizedRegion<1>:$epilogue);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs,
                                 "::mlir::Value":$d)>];
  let assemblyFormat = [{
    `ins` `(` $inputs `:` type($inputs) `)` `outs` `(` $d `:` type($d) `)`
    (`alpha` `(` $alpha^ `:` type($alpha) `)`)?
    (`beta` `(` $beta^ `:` type($beta) `)`)?
    (`extras` `(` $extras^ `:` type($extras) `)`)?
    (`parts` `(` $parts^ `:` type($parts) `)`)?
    attr-dict (`epilogue` $epilogue^)? (`->` type($results)^)?
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let useCustomPropertiesEncoding = 1;
  let members = [{
    /// The extras are among them.
    SmallVector<ArrayOperand> getArrays();
    void getEffects(Effects &effects);
    Value getA() { return getInputs()[0]; }
    Value getB() { return getInputs()[1]; }
    /// Null if the op has no C.
    Value getC() { return getInputs().size() > 2 ? getInputs()[2] : Value(); }
    Type getSumType() { return getComputeType(getA()); }
    /// Has the op take A^H, or B^H.
    void setAdjointA() {
      setTransposeA(true);
      setConjugateA(isComplex(getA().getType()));
    }
    void setAdjointB() {
      setTransposeB(true);
      setConjugateB(isComplex(getB().getType()));
    }
  }];
}

def Kx_ActivateOp : Kx_Op<"activate", [
    Pure, SameOperandsAndResultType, HasParent<"MatmulOp">]> {
  let summary = "An activation function, in a matmul's epilogue";
  let description = [{
    | `function` | result |
    |---|---|
    | `relu` | max(x, 0) |
    | `gelu` | x (1 + erf(x / √2)) / 2 |
    | `gelu_tanh` | x (1 + tanh(√(2 / π) (x + 0.044715 x³))) / 2 |
    | `silu` | x / (1 + exp(−x)) |

    A result keeps its digits in the negative tail too. Minus infinity gives 0,
    and a NaN stays one. cuBLASLt's `relu` gives 0 for a NaN, and its `gelu_tanh`
    is only as accurate as f16, so they are used only if the matmul's backend is
    `cublaslt`, and the latter only if D has 16 bits.
  }];
  let arguments = (ins Kx_ActivationAttr:$function, AnyTypeOf<[F32, F64]>:$x);
  let results = (outs AnyTypeOf<[F32, F64]>:$result);
  let assemblyFormat = "$function $x attr-dict `:` type($x)";
}

def Kx_YieldOp : Kx_Op<"yield", [Pure, Terminator, HasParent<"MatmulOp">]> {
  let summary = "The result of a matmul's epilogue";
  let arguments = (ins AnyTypeOf<Kx_ComputedTypes>:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Kx_QrOp : Kx_PublicOp<"qr",
    "A(m, n) =H -> H(m, n) computed, tau(min) computed",
    [Kx_HouseholderOpInterface]> {
  let summary = "Householder QR factorization, as LAPACK's geqrf";
  let details = [{
    Factors each m x n matrix of A as Q R. H has A's shape and holds R on and
    above its diagonal. With k = min(m, n), Q is the product of the k reflectors
    I - tau[j] v v^H, where v is 0 above row j, 1 in row j, and column j of H
    below it. Leading dimensions are the batch. H may be A itself.

    A column that is exactly zero below the diagonal gives tau = 0 and keeps its
    diagonal entry. Any other gives a diagonal entry of the opposite sign.
    R's diagonal is always real. So a complex column gives tau = 0 only if its
    diagonal entry is real too, and the sign is opposite to the real part's.

    An A of 16 bits is factored in f32, which is then the type of H and tau.

    The `precision` `fast` gives up digits of a large f32 matrix. With
    `compensated`, the error does not grow with m even where a column's entries
    are all equal, which a test of the rank relies on. With `normwise`, it is as
    small beside each column's norm as with `full`, but rows that are far lighter
    than others may lose digits. That is faster where there are such rows.

    The first of the `schedules` that applies at run time is used.

    ```mlir
    %h, %tau = kx.qr ins(%a : tensor<?x64x32xf32>)
                     outs(%h0, %tau0 : tensor<?x64x32xf32>, tensor<?x32xf32>)
                     -> tensor<?x64x32xf32>, tensor<?x32xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrFactor:$h, Kx_QrFactor:$tau,
    OptionalAttr<Kx_PrecisionAttr>:$precision,
    OptionalAttr<Kx_QrScheduleListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $h `,` $tau `:` type($h) `,` type($tau) `)`
    attr-dict (`->` type($results)^)?
  }];
  let members = [{
    bool usesQ() { return false; }
  }];
}

def Kx_PivotedQrOp : Kx_PublicOp<"pivoted_qr",
    "A(m, n) =H -> H(m, n) computed, tau(min) computed, P(n) i32"> {
  let summary = "QR with column pivoting, as LAPACK's geqp3";
  let details = [{
    H and tau are those of a `kx.qr` of A's columns in the order P: column j of
    Q R is column P[j] of A, from 0. Each step takes the column of which most is
    left, and among equal ones the one that stands first. So entry (k, k) of R is
    at least as large as the norm of any later column from row k down.

    It always has full precision. The first of the `schedules` that applies at run
    time is used. Without them, a matrix that is known to be tall is pivoted
    through its R, where rounding decides among equal columns.

    ```mlir
    %h, %tau, %p = kx.pivoted_qr ins(%a : tensor<64x32xf32>)
        outs(%h0, %tau0, %p0 : tensor<64x32xf32>, tensor<32xf32>, tensor<32xi32>)
        -> tensor<64x32xf32>, tensor<32xf32>, tensor<32xi32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrFactor:$h, Kx_QrFactor:$tau, Kx_Integers:$p,
    OptionalAttr<Kx_PivotScheduleListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $h `,` $tau `,` $p `:` type($h) `,` type($tau) `,` type($p) `)`
    attr-dict (`->` type($results)^)?
  }];
}

#endif // KX_DIALECT_KXPUBLICOPS_TD
