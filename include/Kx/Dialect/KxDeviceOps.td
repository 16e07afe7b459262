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
  let arguments = (ins AnyTypeOf<[F32, F64, VectorOfLengthAndType<[4], [F32]>,
                                  VectorOfLengthAndType<[2], [F64]>]>:$value,
                       LLVM_PointerInAddressSpace<7>:$address,
                       LLVM_PointerInAddressSpace<7>:$barrier);
  let assemblyFormat = [{
    $value `,` $address `,` $barrier attr-dict `:` type($value)
  }];
}

def Kx_WarpgroupMmaOp : Kx_Op<"warpgroup_mma"> {
  let summary = "A chain of PTX's wgmma, with the left operand in registers";
  let description = [{
    Four warps compute the sum of some 64 x 16 by 16 x n products of f16 values,
    or of `bf16` ones, and wait for it. n is 32 or a multiple of 64, and a thread
    receives n / 2 of the `sums`.
    Each warp has 16 rows, laid out as for `mma.sync` m16n8k16.

    Product i takes four registers of `lhs`, and its right operand from
    `offsets[i]` bytes into `tile`. The tile is aligned to 1024 bytes, and has
    rows of 128 bytes in the 128-byte swizzle. They run along k, or if
    `transposed` along n, and then each 64 columns have 64 rows.
  }];
  let arguments = (ins Variadic<I32>:$lhs, LLVM_PointerInAddressSpace<3>:$tile,
                       DenseI32ArrayAttr:$offsets, UnitAttr:$transposed,
                       UnitAttr:$bf16);
  let useCustomPropertiesEncoding = 1;
  let results = (outs Variadic<F32>:$sums);
  let assemblyFormat = "`(` $lhs `)` $tile $offsets attr-dict `:` type($sums)";
  let hasVerifier = 1;
}

def Kx_WarpgroupMmaAsyncOp : Kx_Op<"warpgroup_mma_async"> {
  let summary = "PTX's wgmma, with both operands in shared memory";
  let description = [{
    Four warps start to add a product of 64 rows, 32 bytes of depth and n columns
    to `addend`, or if that is empty to zero. A thread has n / 2 of the `sums`.
    Until `kx.await_sums` has returned them, only another such op may take them.
    NVVM's op cannot leave its addend out, nor tie its results to a wait.

    Both tiles have rows of 128 bytes in the 128-byte swizzle, which run along k.
    Those of a 16-bit operand that is transposed run along m or n, and each 64
    of those indices have 64 rows. `lhs_type` and `rhs_type` are f16, bf16, tf32
    or any two of 8 bits.
  }];
  let arguments = (ins LLVM_PointerInAddressSpace<3>:$lhs,
                       LLVM_PointerInAddressSpace<3>:$rhs, Variadic<F32>:$addend,
                       TypeAttr:$lhs_type, TypeAttr:$rhs_type,
                       UnitAttr:$transpose_lhs, UnitAttr:$transpose_rhs);
  let results = (outs Variadic<F32>:$sums);
  let assemblyFormat = [{
    $lhs `,` $rhs `(` $addend `)` attr-dict `:` type($sums)
  }];
  let hasVerifier = 1;
}

def Kx_AwaitSumsOp : Kx_Op<"await_sums"> {
  let summary = "Waits for every wgmma of the warp, and returns their sums";
  let arguments = (ins Variadic<F32>:$pending);
  let results = (outs Variadic<F32>:$sums);
  let assemblyFormat = "`(` $pending `)` attr-dict `:` type($sums)";
  let hasVerifier = 1;
}

#endif // KX_DIALECT_KXDEVICEOPS_TD
