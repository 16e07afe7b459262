//===- KxBase.td - The kx dialect and its op base class ----*- tablegen -*-===//

#ifndef KX_DIALECT_KXBASE_TD
#define KX_DIALECT_KXBASE_TD

include "mlir/IR/OpBase.td"

def Kx_Dialect : Dialect {
  let name = "kx";
  let cppNamespace = "::mlir::kx";
  let summary = "Matmul and Householder factorizations for NVIDIA GPUs";
  let description = [{
    The dialect has three levels. The *public ops* (`kx.matmul`, `kx.qr`,
    `kx.lstsq`, `kx.eigh` and their like) say what to compute. The *stages*
    (`kx.panel_qr`, `kx.build_wy`, `kx.apply_wy` and others) are the steps of
    the blocked algorithms, grouped into launches by `kx.kernel`. The *host and
    device ops* are what the conversions leave for the runtime. In another
    compiler's function, `kx.call` stands for all three.

    Schedules are attributes. `--kx-plan` attaches them, and keeps any that an
    op already has.

    Each op on matrices has a *signature*, which lists its inputs and, after the
    arrow, its outputs. Every array has the same leading dimensions, the batch,
    and then those in its parentheses. Equal letters are equal sizes.

    | in a signature | means |
    |---|---|
    | `min` | the size min(m, n) |
    | `_` | any size |
    | `flag?x:y` | x if the op has the attribute `flag`, and otherwise y |
    | `shared` | The array may lack the batch, and then serves all of it. |
    | `=X` | The input may be the same buffer as the output X. |
    | `computed` | Its elements have the type that the op computes in: f32 for 16 bits, and otherwise the type of the input. |
    | `real` | The same, but for a complex type that of its parts. |
    | `i32`, `any` | Its elements are integers, or follow a rule of the op. |

    An array with none of the last four words may have any type that is computed
    alike, so f16 and bf16 go with f32. An array may have any strides.

    Elements may be `complex<f32>` or `complex<f64>`. X^H is the conjugate
    transpose of X, which for real numbers is the transpose X^T.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::complex::ComplexDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    /// The unit attribute on a function argument that stands for a result.
    static constexpr ::llvm::StringLiteral kOutputAttrName = "kx.output";

    void registerAttributes();
    void registerBytecodeInterface();
  }];
}

defvar Kx_ComplexTypes = [Complex<F32>, Complex<F64>];
defvar Kx_ComputedTypes = [F32, F64] # Kx_ComplexTypes;
defvar Kx_MatmulTypes = [F8E4M3FN, F8E5M2, F16, BF16, F32, F64];

class Kx_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kx_Dialect, mnemonic, traits>;

#endif // KX_DIALECT_KXBASE_TD
