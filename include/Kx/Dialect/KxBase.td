//===- KxBase.td - The kx dialect and its op base class ----*- tablegen -*-===//

#ifndef KX_DIALECT_KXBASE_TD
#define KX_DIALECT_KXBASE_TD

include "mlir/IR/OpBase.td"

def Kx_Dialect : Dialect {
  let name = "kx";
  let cppNamespace = "::mlir::kx";
  let summary = "Matmul and blocked Householder QR for NVIDIA GPUs";
  let description = [{
    The dialect has three levels. The *public ops* (`kx.matmul`, `kx.qr`,
    `kx.form_q`, `kx.lstsq` and their like) say what to compute. The *stages*
    (`kx.panel_qr`, `kx.build_wy`, `kx.apply_wy` and others) are the steps of
    the blocked algorithms, grouped into launches by `kx.kernel`. The *host and
    device ops* are what the conversions leave for the runtime.

    Schedules are attributes. `--kx-plan` attaches them, and keeps any that an
    op already has.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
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

defvar Kx_MatmulTypes = [F8E4M3FN, F8E5M2, F16, BF16, F32, F64];

class Kx_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kx_Dialect, mnemonic, traits>;

#endif // KX_DIALECT_KXBASE_TD
