//===- KxHostOps.td - What a host function asks of the runtime -*- tablegen -*-//

#ifndef KX_DIALECT_KXHOSTOPS_TD
#define KX_DIALECT_KXHOSTOPS_TD

include "Kx/Dialect/KxAttrs.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kx_TensorMapType : TypeDef<Kx_Dialect, "TensorMap"> {
  let mnemonic = "tensor_map";
  let summary = "CUDA's CUtensorMap";
}

def Kx_Bytes : MemRefRankOf<[I8], [1]>;

def Kx_RequireOp : Kx_Op<"require"> {
  let summary = "A condition on the sizes and strides of a call";
  let description = [{
    If `condition` is false the call fails before it writes anything. Each `{}`
    in `message` stands for the next of `values`. The operands may depend on the
    shapes of the function's arguments and on the counters of loops, but not on
    data.

    One at the top level of a function that compares sizes of arguments, with
    each other or with a constant, also bounds them for the planner. It then
    chooses the kernels that fixed sizes within those bounds would get.

    ```mlir
    %rows = tensor.dim %a, %c1 : tensor<?x?x?xf32>
    %fits = arith.cmpi sle, %rows, %c64 : index
    kx.require %fits, "A has {} rows, and at most 64 fit"(%rows)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Kx_ResultShapeOp : Kx_Op<"result_shape"> {
  let summary = "The sizes that an output argument must have";
  let description = [{
    `output` is an argument marked `kx.output`, and `sizes` has a value for each
    of its dynamic dimensions. They are computed from the shapes of the inputs
    alone, so a caller can ask for them before it has an output. The op is in
    the function's entry block.

    ```mlir
    %batch = memref.dim %a, %c0 : memref<?x64x32xf32>
    kx.result_shape %tau[%batch] : memref<?x32xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$output, Variadic<Index>:$sizes);
  let assemblyFormat = "$output `[` $sizes `]` attr-dict `:` type($output)";
  let hasVerifier = 1;
}

def Kx_WorkspaceOp : Kx_Op<"workspace"> {
  let summary = "The caller's memory for a function's temporaries";
  let description = [{
    `bytes` bytes, aligned to 256. A function has at most one, in its entry
    block; `--kx-pack-workspace` makes it.
  }];
  let arguments = (ins Index:$bytes);
  let results = (outs Res<Kx_Bytes, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "$bytes attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def Kx_ScratchOp : Kx_Op<"scratch"> {
  let summary = "Memory that one stage or library call uses and forgets";
  let description = [{
    A buffer of static size, aligned to 256. Every `kx.scratch` of a function
    names the same part of its workspace.
  }];
  let results = (outs Res<StaticShapeMemRefOf<[I8]>, "", [MemAlloc]>:$buffer);
  let assemblyFormat = "attr-dict `:` type($buffer)";
}

def Kx_MultiprocessorsOp : Kx_Op<"multiprocessors", [NoMemoryEffect]> {
  let summary = "How many multiprocessors the caller's GPU has";
  let description = [{
    Cards with one chip differ in this, and a cooperative grid must fit the card.
  }];
  let results = (outs Index:$count);
  let assemblyFormat = "attr-dict";
}

def Kx_TensorMapOp : Kx_Op<"tensor_map"> {
  let summary = "Describes a batch of matrices to Hopper's copy engine";
  let description = [{
    The engine then moves boxes of `rows` rows of 128 bytes, in the 128-byte
    swizzle. It reads zeros beyond a matrix's edges, and writes nothing there.
    With `tf32` it rounds f32 elements to TF32 as it reads them. A batch with
    stride 0 counts as one matrix.

    The rows of `source` are contiguous, start at multiples of 16 bytes, and are
    not empty. If `valid` is false they need not be, and the map is not to be
    used. The result is host memory, which a `kx.launch` passes by value.
  }];
  let arguments = (ins MemRefRankOf<Kx_MatmulTypes, [3]>:$source, I1:$valid,
                       ConfinedAttr<I32Attr, [IntMinValue<1>,
                                              IntMaxValue<256>]>:$rows,
                       UnitAttr:$tf32);
  let results = (outs Res<Kx_TensorMapType, "", [MemAlloc]>:$map);
  let assemblyFormat = [{
    $source `if` $valid `rows` $rows attr-dict `:` type($source)
  }];
}

def Kx_LaunchOp : Kx_Op<"launch", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Launches a generated kernel on the caller's stream";
  let description = [{
    `kernel` is an `llvm.func` in a `gpu.module`, or an entry of the `gpu.binary`
    that the module was compiled to. The grid is one-dimensional:
    `blocks` blocks of `threads` threads and `shared` bytes of shared memory, in
    clusters of `cluster`. Nothing runs when `blocks` is 0. A memref argument is
    passed as the address of its first element, and an index as an i64.

    A `cooperative` launch has all its blocks resident together. A `dependent`
    one may start before its predecessor ends, and waits for it by itself.
    `gpu.launch_func` can express neither.
  }];
  let arguments = (ins
    SymbolRefAttr:$kernel, Index:$blocks, Index:$threads, Index:$cluster,
    Index:$shared, Variadic<AnyType>:$arguments,
    UnitAttr:$cooperative, UnitAttr:$dependent);
  let assemblyFormat = [{
    $kernel `blocks` `(` $blocks `)` `threads` `(` $threads `)`
    `cluster` `(` $cluster `)` `shared` `(` $shared `)`
    (`args` `(` $arguments^ `:` type($arguments) `)`)? attr-dict
  }];
}

def Kx_CublasLtOperand : MemRefRankOf<Kx_MatmulTypes # Kx_ComplexTypes, [3]>;

def Kx_LibraryActivation : AttrConstraint<
    CPred<[{::llvm::is_contained(
        {::mlir::kx::Activation::Relu, ::mlir::kx::Activation::GeluTanh},
        ::llvm::cast<::mlir::kx::ActivationAttr>($_self).getValue())}]>,
    "that is relu or gelu_tanh">;

def Kx_CublasLtOp : Kx_Op<"cublaslt", [AttrSizedOperandSegments]> {
  let summary = "Offers a matmul to cuBLASLt";
  let description = [{
    The operands are those of a `kx.matmul`, with one batch dimension and with
    contiguous rows or columns. The result is true if the product was enqueued. It is false,
    and nothing is written, if the library is missing or has no candidate; with
    `required` the call of the function then fails. If k is 0 the result is
    false, and nothing fails.

    D is activation(alpha scale_a scale_b op(A) op(B) + beta C + bias). The two
    scales are for 8-bit inputs, and each is one f32. The `bias` has D's type
    and one row for each matrix. The `activation` is `relu` or `gelu_tanh`.
    Complex operands take none of these, and a real `alpha` and `beta`.
  }];
  let arguments = (ins
    Arg<Kx_CublasLtOperand, "A", [MemRead]>:$a,
    Arg<Kx_CublasLtOperand, "B", [MemRead]>:$b,
    Arg<Optional<Kx_CublasLtOperand>, "C", [MemRead]>:$c,
    Arg<Kx_CublasLtOperand, "D", [MemWrite]>:$d,
    Optional<AnyTypeOf<[F32, F64]>>:$alpha,
    Optional<AnyTypeOf<[F32, F64]>>:$beta,
    Arg<Optional<Kx_CublasLtOperand>, "bias", [MemRead]>:$bias,
    Arg<Optional<MemRefOf<[F32]>>, "A's scale", [MemRead]>:$scale_a,
    Arg<Optional<MemRefOf<[F32]>>, "B's scale", [MemRead]>:$scale_b,
    Arg<Kx_Bytes, "the library's workspace", [MemRead, MemWrite]>:$scratch,
    UnitAttr:$transpose_a, UnitAttr:$transpose_b,
    UnitAttr:$required, UnitAttr:$autotune,
    OptionalAttr<ConfinedAttr<Kx_ActivationAttr, [Kx_LibraryActivation]>>
        :$activation,
    OptionalAttr<Kx_AlgorithmAttr>:$algorithm,
    UnitAttr:$conjugate_a, UnitAttr:$conjugate_b);
  let useCustomPropertiesEncoding = 1;
  let results = (outs I1:$ran);
  let assemblyFormat = [{
    `ins` `(` $a `,` $b (`,` $c^)? `:` type($a) `,` type($b) (`,` type($c)^)? `)`
    `outs` `(` $d `:` type($d) `)`
    (`alpha` `(` $alpha^ `:` type($alpha) `)`)?
    (`beta` `(` $beta^ `:` type($beta) `)`)?
    (`bias` `(` $bias^ `:` type($bias) `)`)?
    (`scale_a` `(` $scale_a^ `:` type($scale_a) `)`)?
    (`scale_b` `(` $scale_b^ `:` type($scale_b) `)`)?
    (`activation` $activation^)?
    `scratch` `(` $scratch `:` type($scratch) `)` attr-dict
  }];
}

#endif // KX_DIALECT_KXHOSTOPS_TD
