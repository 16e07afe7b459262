//===- Passes.td - Passes that stay within the kx dialect --*- tablegen -*-===//

#ifndef KX_TRANSFORMS_PASSES_TD
#define KX_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def KxCheckInputPass : Pass<"kx-check-input", "::mlir::func::FuncOp"> {
  let summary = "Refuse IR that verifies, but has no meaning";
  let description = [{
    Reports a `dim` of a dimension that its operand lacks, which upstream leaves
    undefined and its patterns crash on, a slice with a stride of 0, and an array
    of 2^63 bytes or more.
  }];
}

def KxRaiseJaxPass : Pass<"kx-raise-jax", "::mlir::func::FuncOp"> {
  let summary = "Take the ops that StableHLO's lowering to linalg leaves";
  let description = [{
    Matches ops of `stablehlo`, `mhlo` and `chlo` by name, so they may be
    unregistered ops in the generic form.

    | op, or target of a `custom_call` | becomes |
    |---|---|
    | `Qr`, `cusolver_geqrf_ffi`, `lapack_?geqrf_ffi` | `kx.qr` |
    | `ProductOfElementaryHouseholderReflectors`, `cusolver_orgqr_ffi`, `lapack_?orgqr_ffi` | `kx.form_q` |
    | `cusolver_ormqr_ffi`, `lapack_?ormqr_ffi` | `kx.apply_q` |
    | `cusolver_syevd_ffi`, `lapack_?syevd_ffi`, `lapack_?heevd_ffi` | `kx.eigh`, or `kx.eigvalsh` if no vector is used |
    | `cusolver_gesvd_ffi` and its variants, `lapack_?gesdd_ffi`, `lapack_?gesvd_ffi` | `kx.svd` or `kx.svdvals`, likewise |
    | `triangular_solve`, `lapack_?trsm_ffi` | `kx.solve_triangular` |
    | `while` | `scf.while` |
    | `case` | `scf.index_switch` |
    | `shape_assertion` | `kx.require` |
    | `get_dimension_size`, `dynamic_broadcast_in_dim`, `dynamic_reshape`, `dot_general` | ops of `tensor` and `linalg` |
    | `dynamic_update_slice`, and a `dynamic_gather` or `scatter` of one window | slices |
    | `optimization_barrier` | its operands |
    | `chlo.erfc`, and the others that `math` has | those |

    The calls' layouts and aliases say nothing about values, and are dropped.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::kx::KxDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def KxRaiseTorchPass : Pass<"kx-raise-torch", "::mlir::func::FuncOp"> {
  let summary = "Take the ops that torch-mlir's lowering to linalg leaves";
  let description = [{
    Matches ops by name, so they may be unregistered ops in the generic form.

    | op of `torch.aten` | becomes |
    |---|---|
    | `linalg_qr` | `kx.qr`, `kx.form_q` and `kx.extract_r` |
    | `geqrf` | `kx.qr` |
    | `linalg_householder_product` | `kx.form_q` |
    | `ormqr` | `kx.apply_q` |
    | `linalg_solve_triangular` | `kx.solve_triangular` |

    The casts of `torch_c` around them go, and so do their constants.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::kx::KxDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def KxPlaceScalarsPass : Pass<"kx-place-scalars", "::mlir::func::FuncOp"> {
  let summary = "Give each scalar to the host or to the device";
  let description = [{
    The host never reads device memory, but front ends keep sizes and counters in
    tensors, and take single elements out of data.

    | a `tensor.extract` outside linalg's ops | becomes |
    |---|---|
    | of a value that follows from sizes, constants and counters | arithmetic on the host |
    | of data, for a linalg op or a `tensor.pad` | a part of that op |
    | of data, for the offset of a slice | a gather |
    | of data, for a branch without side effects | both sides, and a choice on the device |

    An `scf.while` that counts becomes an `scf.for`. `tensor.from_elements`,
    `tensor.insert` and `tensor.splat` become linalg ops, and a `tensor.reshape`
    takes its sizes from the host.

    A `cf.assert` becomes a `kx.require`. Inside a linalg op, where it guards an
    index and no kernel could fail the call, it makes the op yield NaN, or the
    most negative integer, and read nothing.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::kx::KxDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def KxRaiseLinalgPass : Pass<"kx-raise-linalg", "::mlir::func::FuncOp"> {
  let summary = "Turn contractions and their elementwise tails into kx.matmul";
  let description = [{
    Takes any linalg op that adds a contraction of two arrays to its destination,
    named or generic. Its loops are sorted into the batch, m, n and k, and
    `kx.regroup` brings the operands into that form. An input that is a
    transposition, a broadcast or a widening to f32 is read from its source. A
    destination of zeros is not read, and one that is a broadcast becomes a bias.

    On tensors, the elementwise ops after the result join the epilogue, also
    behind a reshape, as long as nothing else needs a value between them. Their
    other operands may be broadcast, but not transposed. They may do plain
    arithmetic, compare, select, change the type of a float, and apply ReLU,
    either GELU or SiLU in any algebraically equal form.

    Sums and epilogues of 16 bits are then computed in f32. They are rounded at
    the end, and wherever the program casts them.

    A contraction that stays goes to MLIR's remark engine with the reason, as a
    missed optimization of the category `kx-raise-linalg`. With `explain` it is a
    diagnostic too.
  }];
  let options = [
    Option<"explain", "explain", "bool", "false",
           "Say in a remark why a contraction stays">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::kx::KxDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def KxFuseLinalgPass : Pass<"kx-fuse-linalg", "::mlir::func::FuncOp"> {
  let summary = "Merge the linalg ops between Kx's ops into few kernels' worth";
  let description = [{
    Applies upstream's patterns to ops on tensors: `linalg.softmax` is
    decomposed, named ops other than fills are generalized, and an elementwise
    op is fused into its only consumer, or into all if it only copies or counts.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def KxCombinePass : Pass<"kx-combine", "::mlir::func::FuncOp"> {
  let summary = "Merge a kx.qr with the ops that read it";
  let description = [{
    On tensors, a `kx.qr` becomes a `kx.fused_qr` that also does the work of up
    to one each of these ops in its block:

    - a reduced `kx.form_q`
    - a reduced `kx.extract_r`
    - a `kx.apply_q` from the left, whose C does not depend on the factorization

    Tiling then gives them the factorization's own V and T, or its kernel if that
    holds the whole matrix. H and tau are dropped unless another op reads them.
    An op that names its own schedules is left alone.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::kx::KxDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def KxBufferizePass : Pass<"kx-bufferize", "::mlir::ModuleOp"> {
  let summary = "Bufferize tensors, with results as output arguments";
  let description = [{
    Inlines every call and runs one-shot bufferization with read-only tensor
    arguments. Each result of a function becomes a trailing memref argument
    marked `kx.output`, which the op that computes the result writes directly.
    Arguments that are memrefs already keep their types. An `scf.forall` becomes
    an `scf.for`, as the host enqueues its work in turn.

    A tensor that a loop carries stays in one buffer, so it must keep its shape.
    Where its sizes are dynamic, a `kx.require` checks that.

    It is an error if an op is unregistered, or is on tensors and cannot be
    bufferized, or if a kx op is not in a function of this very module.

    A tensor argument becomes a memref with dynamic strides and offset. So does
    a result. A call checks that the caller's buffers fit these types.

    An output with dynamic sizes gets one `kx.result_shape` in the entry block,
    which gives those sizes as arithmetic on the inputs' `memref.dim`. The query
    function returns them, and takes each output to be packed with these sizes;
    a call compares them with the output it is given. An output of static shape
    has no such op.

    ```mlir
    func.func @qr(%a: memref<?x8x4xf32, strided<[?, ?, ?], offset: ?>>,
                  %h: memref<?x8x4xf32, strided<[?, ?, ?], offset: ?>> {kx.output},
                  %tau: memref<?x4xf32, strided<[?, ?], offset: ?>> {kx.output}) {
      %batch = memref.dim %a, %c0 : ...
      kx.result_shape %h[%batch] : ...
      kx.result_shape %tau[%batch] : ...
      kx.qr ins(%a : ...) outs(%h, %tau : ...)
      return
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::kx::KxDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

def KxNormalizeOperandsPass
    : Pass<"kx-normalize-operands", "::mlir::func::FuncOp"> {
  let summary = "Bring the operands of public ops to the form that stages take";
  let description = [{
    Gives every operand of a public op one batch dimension, and checks
    dynamic shapes against its signature with `kx.require`. It checks those of linalg
    ops too, and the bounds of the function's own slices, casts, reshapes and
    copies, unless the function loads from memory outside linalg's ops.

    | operand | becomes |
    |---|---|
    | a single matrix | a batch of 1 |
    | a matmul input that the batch shares | a batch with stride 0 |
    | an extra of a matmul | rank 3, with the static size 1 where it is repeated |
    | several batch dimensions | one, if the matrices are evenly spaced |
    | column-major A or B of a matmul | its transpose, with the flag flipped |
    | a batch that is not evenly spaced | a packed temporary, copied in or out |
    | A or B of 8 or 16 bits, with other strides | a packed temporary |
    | 16 bits, except in a matmul | a packed f32 temporary, converted in or out |

    A `kx.regroup` becomes a view, or a packed temporary if it has to. The op
    before a reshape or a transposition that is a result writes that output
    directly.

    Where strides are dynamic, each call decides whether it needs the temporary.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::kx::KxDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxDecomposePass : Pass<"kx-decompose", "::mlir::func::FuncOp"> {
  let summary = "Write least squares, eigh, svd and their like as other ops";
  let description = [{
    Takes normalized operands, and expands each public op that has upstream's
    `AggregatedOpInterface`. A `kx.lstsq` becomes a factorization of A, or of
    its transpose if it is wide, an application of Q, a triangular solve, the
    test of the rank and `kx.complete_lstsq`. A `kx.pivoted_qr` becomes its stage,
    and a `kx.mask` an op of linalg.
    A `kx.eigh` becomes a scaled copy, `kx.condense`, `kx.diagonalize` and an
    application of Q. So does a `kx.svd`, after a QR unless the matrix is square.
    Up to 24 rows, a `kx.solve_spectrum` stands for all of that.
    A `kx.apply_q` from the right becomes one from the left, on transposed views.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxPlanPass : Pass<"kx-plan", "::mlir::func::FuncOp"> {
  let summary = "Attach schedules to the ops that have none";
  let description = [{
    Chooses from an op's types, the bounds that `kx.require` puts on its sizes
    and the chip's limits, and never by timing. What an op already names is kept,
    and checked against the chip. A matmul's list is made to end in a schedule that
    always applies.

    An op of static shape that names no schedule and no algorithm takes its entry
    of `tuning-db`, if that is for the chip and the `platform`. Without a
    `platform`, the database must have at most one for the chip.

    Each choice goes to MLIR's remark engine, as an analysis of the category
    `kx-plan`. With `explain` it is a diagnostic too.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_90a"}],
           "The chip to plan for, or 'cpu'">,
    Option<"gemm", "gemm", "::mlir::kx::Backend", "::mlir::kx::Backend::Auto",
           "Who runs matmuls", "::mlir::kx::getBackendOptionValues()">,
    Option<"precision", "precision", "::mlir::kx::Precision",
           "::mlir::kx::Precision::Full", "The precision of ops that name none",
           "::mlir::kx::getPrecisionOptionValues()">,
    Option<"autotune", "autotune", "bool", "false",
           "Let matmuls time cuBLASLt's candidates on first use">,
    Option<"explain", "explain", "bool", "false",
           "Describe each schedule in a remark">,
    Option<"copies", "copies", "bool", "true",
           "Allow matmul schedules that may copy A and B to the workspace">,
    Option<"tuningDb", "tuning-db", "std::string", "",
           "A file that 'kx tune' wrote">,
    Option<"platform", "platform", "std::string", "",
           "The card and library whose entries of tuning-db count">
  ];
}

def KxTileMatmulPass : Pass<"kx-tile-matmul", "::mlir::func::FuncOp"> {
  let summary = "Turn a matmul's list of schedules into host branches";
  let description = [{
    Leaves each `kx.matmul` with one schedule. Ahead of a `#kx.warpgroup_gemm`,
    A and B are brought to a form that the copy engine and `wgmma` take:

    | operand | becomes |
    |---|---|
    | f32 at full precision | three bf16 `parts`, which the matmul fills |
    | 8 bits or TF32, with rows that do not run along k | a transposed copy |
    | rows whose length is no multiple of 16 bytes | a padded copy, unless its strides pad it already |

    The memory for these depends on sizes alone. So an operand that is unaligned
    only by its address or its strides goes to the last schedule. So does one
    that needs a copy, if its sizes do not follow from those of the arguments.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxTileQrPass : Pass<"kx-tile-qr", "::mlir::func::FuncOp"> {
  let summary = "Turn kx.qr, kx.form_q and kx.apply_q into loops over stages";
  let description = [{
    Emits a host branch for each schedule that may apply, and in it the loops
    over outer blocks and panels. Temporaries are allocated before the loops, at
    their largest size.

    A `kx.fused_qr` keeps V and T of every panel for its Q, within its schedule's
    `budget`. Where a schedule holds the whole matrix, `kx.form_q` and
    `kx.apply_q` stay, with that one schedule.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxTileSolvePass : Pass<"kx-tile-solve", "::mlir::func::FuncOp"> {
  let summary = "Turn large triangular solves into small ones and matmuls";
  let description = [{
    A `kx.solve_triangular` of an order above 128 becomes a loop that solves with
    one diagonal block at a time. After each, the last 1, 2, 4 ... blocks are
    subtracted from as many next ones. With up to 4 right-hand sides a block has
    the order 512, or 256 in f64.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxTileCrewsPass : Pass<"kx-tile-crews", "::mlir::func::FuncOp"> {
  let summary = "Choose among the crews of a stage";
  let description = [{
    Emits a host branch for each `#kx.crew` that may apply. Where that does not work
    in shared memory, the stage gets room for as many crews as run at once.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxExpandStagesPass : Pass<"kx-expand-stages", "::mlir::func::FuncOp"> {
  let summary = "Write the stages that are no kernel of their own as matmuls";
  let description = [{
    A plain `kx.apply_wy` becomes three `kx.matmul`. A plain `kx.build_wy` that
    does not follow its resident panel becomes `kx.unpack_v`, `kx.matmul` and
    `kx.build_t`. Sums over more than 1024 rows, or in f64 8192, get the backend
    `generated`, whose error does not grow with their length. A plain
    `kx.expand_wy` becomes fills and matmuls.

    A `kx.condense` whose schedule has `steps` becomes a loop over its pieces. A
    `kx.diagonalize` becomes `kx.solve_blocks`, and a loop that doubles the blocks by
    `kx.merge_blocks`, `kx.form_factors` and matmuls.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxFuseStagesPass : Pass<"kx-fuse-stages", "::mlir::func::FuncOp"> {
  let summary = "Group stages into kx.kernel regions";
  let description = [{
    A `kx.build_wy` joins the resident panel before it. So do `kx.extract_r`,
    `kx.apply_q` on a few columns and `kx.form_q`, in this order, if they have the
    panel's tile; a temporary H or tau that nothing else uses then moves into the
    kernel. If a warp holds the matrix, the triangular solves and rank tests that
    read its results join too, up to the order 32. Every other stage, matmul, copy and linalg op becomes a kernel of its
    own.
  }];
  let dependentDialects = ["::mlir::kx::KxDialect"];
}

def KxPackWorkspacePass : Pass<"kx-pack-workspace", "::mlir::func::FuncOp"> {
  let summary = "Place all temporaries at offsets in one kx.workspace";
  let description = [{
    Each `memref.alloc` becomes a view at a multiple of 256 bytes, and its
    `memref.dealloc` goes. Buffers that are never live together share bytes:
    those of consecutive ops, and those of different branches. A branch that the
    shapes of a call rule out takes no bytes in that call.

    Every size must follow from the shapes of the function's arguments, or have an
    upper bound that does. A slice's size has one, and so has a loop's counter, or
    a size that a branch around the buffer compares with a limit. A buffer that is
    allocated in a loop must not outlive its iteration. One that is allocated in a
    `kx.kernel` takes no memory.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::kx::KxDialect",
    "::mlir::memref::MemRefDialect"
  ];
}

#endif // KX_TRANSFORMS_PASSES_TD
