//===- KxDeviceOps.td - Instructions that NVVM lacks -------*- tablegen -*-===//
//
// They stay ops until the emulator has branched off, so that it never parses
// assembly.
//
//===----------------------------------------------------------------------===//

#ifndef KX_DIALECT_KXDEVICEOPS_TD
#define KX_DIALECT_KXDEVICEOPS_TD

include "Kx/Dialect/KxBase.td"
include "mlir/Dialect/LLVMIR/LLVMOpBase.td"

def Kx_StoreAsyncOp : Kx_Op<"store_async"> {
  let summary = "PTX's st.async: a store to another block of the cluster";
  let description = [{
    Stores `value` at `address` and counts its bytes as arrived on the mbarrier
    at `barrier`. Both are `nvvm.mapa` results for the same block.
  }];
  let arguments = (ins AnyTypeOf<[F32, F64]>:$value,
                       LLVM_PointerInAddressSpace<7>:$address,
                       LLVM_PointerInAddressSpace<7>:$barrier);
  let assemblyFormat = [{
    $value `,` $address `,` $barrier attr-dict `:` type($value)
  }];
}

#endif // KX_DIALECT_KXDEVICEOPS_TD
