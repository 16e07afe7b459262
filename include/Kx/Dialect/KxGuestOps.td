//===- KxGuestOps.td - Kx's work in a host's function ------*- tablegen -*-===//

#ifndef KX_DIALECT_KXGUESTOPS_TD
#define KX_DIALECT_KXGUESTOPS_TD

include "Kx/Dialect/KxAttrs.td"
include "mlir/Dialect/GPU/IR/GPUBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kx_Stream : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">,
                     "a CUstream, as an LLVM pointer">,
                BuildableType<"$_builder.getType<::mlir::LLVM::LLVMPointerType>()">;

def Kx_CallArray : AnyTypeOf<[AnyRankedTensor, AnyStridedMemRef]>;
def Kx_CallInput
    : AnyTypeOf<[AnyRankedTensor, AnyStridedMemRef, F32, F64, Complex<F32>,
                 Complex<F64>, I1, I8, I16, I32, I64, Index]>;

def Kx_CallOp : Kx_Op<"call", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, GPU_AsyncOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a function that Kx compiles, from a host's function";
  let description = [{
    `--kx-offload` leaves this op where a group of Kx's ops was. The `callee`
    takes the inputs and then the outputs as its arguments. It only reads the
    inputs. On tensors the op has a result for each output, and reads only those
    whose positions are `updated`. Memrefs may have any strides, in any memory space that the `device` can
    reach.

    | the op has | the work goes to | the op returns |
    |---|---|---|
    | a token in `async`, and one as its last result | that token's stream | at once |
    | a `stream` | that stream | at once |
    | neither | the default stream | when the work is done |

    Upstream's `--gpu-async-region` turns the last form into the first.

    On memrefs, the `workspace` holds the callee's temporaries, and has at least
    the size that `kx.workspace_bytes` gives. On tensors there is none yet:
    bufferization allocates it as it does any other buffer.

    ```mlir
    %bytes = kx.workspace_bytes @factor(%a, %h, %tau
        : memref<64x32xf32>, memref<64x32xf32>, memref<32xf32>)
    %room, %t1 = gpu.alloc async [%t0] (%bytes) : memref<?xi8>
    %t2 = kx.call @factor async [%t1] ins(%a : memref<64x32xf32>)
        outs(%h, %tau : memref<64x32xf32>, memref<32xf32>)
        workspace(%room : memref<?xi8>) -> !gpu.async.token
    ```

    `--gpu-to-llvm` and `--convert-to-llvm` lower both ops. If either fails at run
    time, it calls `kxReportFailure`.
  }];
  let arguments = (ins
    Variadic<GPU_AsyncToken>:$asyncDependencies,
    SymbolRefAttr:$callee,
    Variadic<Kx_CallInput>:$inputs,
    Variadic<Kx_CallArray>:$outputs,
    Optional<MemRefRankOf<[I8], [1]>>:$workspace,
    Optional<Kx_Stream>:$stream,
    OptionalAttr<DenseI32ArrayAttr>:$updated,
    DefaultValuedAttr<Kx_DeviceAttr, "::mlir::kx::Device::Cuda">:$device);
  let results = (outs
    Variadic<AnyTypeOf<[AnyRankedTensor, GPU_AsyncToken]>>:$results);
  let assemblyFormat = [{
    $callee (`async` ` ` `[` $asyncDependencies^ `]`)? (`stream` `(` $stream^ `)`)?
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)`
    (`workspace` `(` $workspace^ `:` type($workspace) `)`)?
    attr-dict (`->` type($results)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    /// Null if the op has none.
    Value getAsyncToken();
    /// The inputs, and then the outputs.
    SmallVector<Value> getArguments();
  }];
}

def Kx_WorkspaceBytesOp : Kx_Op<"workspace_bytes", [
    NoMemoryEffect, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The size of the workspace that a `kx.call` needs";
  let description = [{
    The `arguments` are the call's inputs and outputs, of which only the sizes
    and strides count. The result leaves room to align the workspace, so any
    allocation of that size will do.
  }];
  let arguments = (ins
    SymbolRefAttr:$callee, Variadic<Kx_CallInput>:$arguments,
    DefaultValuedAttr<Kx_DeviceAttr, "::mlir::kx::Device::Cuda">:$device);
  let results = (outs Index:$bytes);
  let assemblyFormat = [{
    $callee `(` $arguments `:` type($arguments) `)` attr-dict
  }];
}

def Kx_EnqueueOp : Kx_Op<"enqueue", [
    AttrSizedOperandSegments, NoRegionArguments, NoTerminator,
    RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Work on memrefs that a host orders by a token or a stream";
  let description = [{
    Kx's ops have no tokens of their own. A host that has placed its tokens or
    chosen its stream says with this op where their work belongs. `--kx-offload`
    makes one `kx.call` of the whole region, which may hold all that a program
    may, such as loops and linalg's ops.

    ```mlir
    %t1 = kx.enqueue async [%t0] {
      kx.qr ins(%a : memref<64x32xf32>)
            outs(%h, %tau : memref<64x32xf32>, memref<32xf32>)
    }
    ```
  }];
  let arguments = (ins Optional<GPU_AsyncToken>:$dependency,
                       Optional<Kx_Stream>:$stream);
  let results = (outs Optional<GPU_AsyncToken>:$token);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Dependency>($dependency, type($token))
    (`stream` `(` $stream^ `)`)? $region attr-dict
  }];
  let hasVerifier = 1;
}

#endif // KX_DIALECT_KXGUESTOPS_TD
