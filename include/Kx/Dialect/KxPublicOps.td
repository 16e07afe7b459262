//===- KxPublicOps.td - What users write -------------------*- tablegen -*-===//

#ifndef KX_DIALECT_KXPUBLICOPS_TD
#define KX_DIALECT_KXPUBLICOPS_TD

include "Kx/Dialect/KxAttrs.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Kx_TensorOrMemRef<list<Type> elements>
    : AnyTypeOf<[RankedTensorOf<elements>, MemRefOf<elements>], "",
                "::mlir::ShapedType">;

def Kx_MatmulOperand : Kx_TensorOrMemRef<[F16, BF16, F32, F64]>;
def Kx_QrOperand : Kx_TensorOrMemRef<[F32, F64]>;

class Kx_PublicOp<string mnemonic, list<Trait> traits = []>
    : Kx_Op<mnemonic, traits # [
        DestinationStyleOpInterface,
        DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let hasVerifier = 1;
}

def Kx_MatmulOp : Kx_PublicOp<"matmul", [AttrSizedOperandSegments]> {
  let summary = "D = alpha op(A) op(B) + beta C";
  let description = [{
    The inputs are A, B and optionally C. op(A) is m x k and op(B) is k x n,
    where op swaps the last two dimensions if `transpose_a` or `transpose_b` is
    set. C and D are m x n. D is only written, and may be C itself.

    Leading dimensions are the batch. An input of rank 2 is shared by the whole
    batch; otherwise it has D's batch dimensions.

    A and B have one element type, and so have C and D: the same one, or f32 for
    16-bit inputs. Sums, `alpha` and `beta` (both 1 by default) are f64 for f64
    and f32 otherwise. As in BLAS, C is not read when beta is 0.

    ```mlir
    %d = kx.matmul ins(%a, %b : tensor<64x32xf16>, tensor<48x32xf16>)
                   outs(%init : tensor<64x48xf32>) {transpose_b}
                   -> tensor<64x48xf32>
    ```
  }];
  let arguments = (ins
    Variadic<Kx_MatmulOperand>:$inputs,
    Kx_MatmulOperand:$d,
    Optional<AnyTypeOf<[F32, F64]>>:$alpha,
    Optional<AnyTypeOf<[F32, F64]>>:$beta,
    UnitAttr:$transpose_a,
    UnitAttr:$transpose_b,
    OptionalAttr<Kx_PrecisionAttr>:$precision,
    OptionalAttr<Kx_BackendAttr>:$backend,
    UnitAttr:$autotune,
    OptionalAttr<Kx_GemmAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $inputs `:` type($inputs) `)` `outs` `(` $d `:` type($d) `)`
    (`alpha` `(` $alpha^ `:` type($alpha) `)`)?
    (`beta` `(` $beta^ `:` type($beta) `)`)?
    attr-dict (`->` type($results)^)?
  }];
  let extraClassDeclaration = [{
    Value getA() { return getInputs()[0]; }
    Value getB() { return getInputs()[1]; }
    /// Null if the op has no C.
    Value getC() { return getInputs().size() > 2 ? getInputs()[2] : Value(); }
    MutableOperandRange getDpsInitsMutable() { return getDMutable(); }
  }];
}

def Kx_QrOp : Kx_PublicOp<"qr"> {
  let summary = "Householder QR factorization, as LAPACK's geqrf";
  let description = [{
    Factors each m x n matrix of A as Q R. H has A's shape and holds R on and
    above its diagonal. With k = min(m, n), Q is the product of the k reflectors
    I - tau[j] v v^T, where v is 0 above row j, 1 in row j, and column j of H
    below it. Leading dimensions are the batch. H may be A itself.

    A column that is exactly zero below the diagonal gives tau = 0 and keeps its
    diagonal entry. Any other gives a diagonal entry of the opposite sign.

    The first of the `schedules` that applies at run time is used.

    ```mlir
    %h, %tau = kx.qr ins(%a : tensor<?x64x32xf32>)
                     outs(%h0, %tau0 : tensor<?x64x32xf32>, tensor<?x32xf32>)
                     -> tensor<?x64x32xf32>, tensor<?x32xf32>
    ```
  }];
  let arguments = (ins
    Kx_QrOperand:$a, Kx_QrOperand:$h, Kx_QrOperand:$tau,
    OptionalAttr<Kx_PrecisionAttr>:$precision,
    OptionalAttr<Kx_QrScheduleListAttr>:$schedules);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $h `,` $tau `:` type($h) `,` type($tau) `)`
    attr-dict (`->` type($results)^)?
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return {*this, 1, 2}; }
  }];
}

#endif // KX_DIALECT_KXPUBLICOPS_TD
