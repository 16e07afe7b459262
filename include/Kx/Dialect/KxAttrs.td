//===- KxAttrs.td - Enums and schedules --------------------*- tablegen -*-===//

#ifndef KX_DIALECT_KXATTRS_TD
#define KX_DIALECT_KXATTRS_TD

include "Kx/Dialect/KxBase.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

class Kx_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::mlir::kx";
}

def Kx_Precision : Kx_Enum<"Precision", "accuracy of a computation", [
  I32EnumCase<"Full", 0, "full">,
  I32EnumCase<"Fast", 1, "fast">,
  I32EnumCase<"Compensated", 2, "compensated">,
  I32EnumCase<"Normwise", 3, "normwise">
]>;
def Kx_PrecisionAttr : EnumAttr<Kx_Dialect, Kx_Precision, "precision"> {
  let assemblyFormat = "`<` $value `>`";
}

def Kx_Backend : Kx_Enum<"Backend", "who runs a matmul", [
  I32EnumCase<"Auto", 0, "auto">,
  I32EnumCase<"CublasLt", 1, "cublaslt">,
  I32EnumCase<"Generated", 2, "generated">
]>;
def Kx_BackendAttr : EnumAttr<Kx_Dialect, Kx_Backend, "backend"> {
  let assemblyFormat = "`<` $value `>`";
}

// The numbers are those of KxDevice.
def Kx_Device : Kx_Enum<"Device", "where buffers live and work runs", [
  I32EnumCase<"Cuda", 0, "cuda">,
  I32EnumCase<"Cpu", 1, "cpu">,
  I32EnumCase<"Emulate", 2, "emulate">
]>;
def Kx_DeviceAttr : EnumAttr<Kx_Dialect, Kx_Device, "device"> {
  let assemblyFormat = "`<` $value `>`";
}

def Kx_Owner : Kx_Enum<"Owner", "the threads that share one matrix", [
  I32EnumCase<"Lanes", 0, "lanes">,
  I32EnumCase<"Warp", 1, "warp">,
  I32EnumCase<"Block", 2, "block">,
  I32EnumCase<"Cluster", 3, "cluster">,
  I32EnumCase<"Grid", 4, "grid">
]>;
def Kx_OwnerAttr : EnumAttr<Kx_Dialect, Kx_Owner, "owner"> {
  let assemblyFormat = "`<` $value `>`";
}

def Kx_WyForm : Kx_Enum<"WyForm", "how V and T are stored", [
  I32EnumCase<"Plain", 0, "plain">,
  I32EnumCase<"Split", 1, "split">,
  I32EnumCase<"Stacked", 2, "stacked">
]>;
def Kx_WyFormAttr : EnumAttr<Kx_Dialect, Kx_WyForm, "wy_form"> {
  let assemblyFormat = "`<` $value `>`";
}

def Kx_Instruction : Kx_Enum<"Instruction", "how tensor cores are driven", [
  I32EnumCase<"Mma", 0, "mma">,
  I32EnumCase<"Wgmma", 1, "wgmma">,
  I32EnumCase<"Dmma", 2, "dmma">
]>;

def Kx_Activation : Kx_Enum<"Activation", "a nonlinear function", [
  I32EnumCase<"Relu", 0, "relu">,
  I32EnumCase<"Gelu", 1, "gelu">,
  I32EnumCase<"GeluTanh", 2, "gelu_tanh">,
  I32EnumCase<"Silu", 3, "silu">
]>;
def Kx_ActivationAttr : EnumAttr<Kx_Dialect, Kx_Activation, "activation">;

def Kx_AlgorithmAttr : AttrDef<Kx_Dialect, "Algorithm"> {
  let mnemonic = "algorithm";
  let summary = "One of cuBLASLt's algorithms, as `kx tune` finds it";
  let description = [{
    `bytes` is a `cublasLtMatmulAlgo_t` in 128 hexadecimal digits. It holds only
    on the `platform` that it was found on: the card, its multiprocessors and
    the library's version. Anywhere else, or for operands that it does not take,
    the runtime warns once and uses the library's own choice.
  }];
  let parameters = (ins StringRefParameter<>:$platform,
                        StringRefParameter<>:$bytes);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Kx_KernelScheduleInterface : AttrInterface<"KernelScheduleInterface"> {
  let cppNamespace = "::mlir::kx";
  let description = "The schedule of one kernel, and what that needs of a chip.";
  let methods = [
    InterfaceMethod<"The most blocks in a cluster.", "int", "getClusterBlocks",
                    (ins), "", "return 1;">,
    InterfaceMethod<"", "bool", "usesWarpgroups", (ins), "", "return false;">,
    InterfaceMethod<[{
        The shared memory of a block with all its warps. 0 if it is little, or
        depends on the operands.
      }], "int", "getSharedBytes", (ins), "", "return 0;">
  ];
}

class Kx_Schedule<string name, string attrMnemonic,
                  list<Trait> traits = [Kx_KernelScheduleInterface]>
    : AttrDef<Kx_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
  let genVerifyDecl = 1;
}

def Kx_ResidentAttr : Kx_Schedule<"Resident", "resident"> {
  let summary = "A matrix or panel that stays in registers while it is factored";
  let description = [{
    Each pair is rows x columns. A warp's `lanes` form a grid, a block's `warps`
    form a grid, and each thread holds a `registers` patch of the matrix. Up to
    `blocks` blocks of one cluster stack their rows. The product of the four is
    the capacity; a launch leaves out the warps and blocks whose rows are empty.

    With fewer than 32 lanes, a warp holds several matrices. Warps split either
    the rows (a panel) or the columns (a squarish matrix), not both.

    With `gram = true` the kernel first tries to get the reflectors from the
    panel's Gram matrix, which takes one sum across threads in all, and not one
    for each column. It tests on the device whether that is accurate for each
    matrix, and otherwise goes on column by column. This takes 32 real columns,
    and 8 warps along the rows, none of which a launch leaves out.

    ```mlir
    #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 16 x 4, blocks = 4>
    ```
  }];
  let parameters = (ins
    "int":$rowLanes, "int":$columnLanes, "int":$rowWarps, "int":$columnWarps,
    "int":$rowRegisters, "int":$columnRegisters,
    DefaultValuedParameter<"int", "1">:$blocks,
    DefaultValuedParameter<"bool", "false">:$gram);
  let assemblyFormat = [{
    `<` `lanes` `=` $rowLanes `x` $columnLanes `,`
    `warps` `=` $rowWarps `x` $columnWarps `,`
    `registers` `=` $rowRegisters `x` $columnRegisters
    (`,` struct($blocks, $gram)^)? `>`
  }];
  let extraClassDeclaration = [{
    int getRowsPerWarp() const { return getRowLanes() * getRowRegisters(); }
    int getMaxRows() const {
      return getRowsPerWarp() * getRowWarps() * getBlocks();
    }
    int getMaxColumns() const {
      return getColumnLanes() * getColumnWarps() * getColumnRegisters();
    }
    int getClusterBlocks() const { return getBlocks(); }
    Owner getOwner() const;
  }];
}

def Kx_StreamedAttr : Kx_Schedule<"Streamed", "streamed"> {
  let summary = "A panel of any height that stays in memory";
  let description = [{
    The panel has at most `columns` columns and is swept once for each. Blocks
    of `warps` warps share its rows. `blocks` is how many the chip holds at
    once, and is divided among the matrices of the batch.

    `gram` is as in `#kx.resident`. Where it succeeds, it takes two sweeps, or
    in f64 up to three.

    With `gram`, and in f32, the kernel takes up to 4 such `panels` in turn, and
    applies each to the later ones. That is slower than a blocked QR, but is one
    launch.
  }];
  let parameters = (ins "int":$columns, "int":$warps, "int":$blocks,
                        DefaultValuedParameter<"bool", "false">:$gram,
                        DefaultValuedParameter<"int", "1">:$panels);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    int getMaxColumns() const { return getColumns() * getPanels(); }
  }];
}

def Kx_WideGramAttr : Kx_Schedule<"WideGram", "wide_gram"> {
  let summary = "The kernels that factor a wide panel through its Gram matrix";
  let description = [{
    The panel has at most `columns` columns: 8, or a multiple of 16 up to 128, or
    to 64 for complex numbers. `blocks` is how many multiprocessors the matrices
    of the batch divide among them.
  }];
  let parameters = (ins "int":$columns, "int":$blocks);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Kx_HalvesAttr : Kx_Schedule<"Halves", "halves"> {
  let summary = "The kernels that multiply by a V in two halves of f16";
  let description = [{
    Up to `blocks` blocks stay on their multiprocessors, and take the tiles of a
    product in turn. Beside the panels of a `look_ahead` with an `update`, a QR
    takes three quarters of them. The kernels need `wgmma`.
  }];
  let parameters = (ins "int":$blocks);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    bool usesWarpgroups() const { return true; }
    int getSharedBytes() const { return 225 * 1024; }
  }];
}

def Kx_FusedUpdateAttr : Kx_Schedule<"FusedUpdate", "fused_update"> {
  let summary = "A block update that keeps its strip of C in registers";
  let description = [{
    The strip crosses memory once, however many blocks of reflectors are applied
    to it. A block has up to `warps` warps.

    | `instruction` | type | V and T | `columns` of a strip | who holds `rows` of its rows | copies |
    |---|---|---|---|---|---|
    | `mma` | f32 | split | 32 | a warp | `cp.async` |
    | `wgmma`, on `sm_90a` | f32 | split | 64 | a warpgroup of four | bulk copies |
    | `dmma` | f64 | stacked | 32 | a warp | `cp.async` |

    `instruction` or `columns` may be left out, and follows from the other; by
    default they are `mma` and 32. A cluster of up to `blocks` blocks shares a
    strip. With `wgmma`, four more warps do the copying. A cluster then takes up
    to `strips` strips in turn, and copies one while it updates another.

    In f32, `products` is 3 for f32's accuracy, or 1 to leave out the low parts of the
    two large products' operands.
  }];
  let parameters = (ins EnumParameter<Kx_Instruction>:$instruction,
                        "int":$columns, "int":$rows, "int":$warps,
                        "int":$blocks, "int":$strips, "int":$products);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    bool usesWarpgroups() const {
      return getInstruction() == Instruction::Wgmma;
    }
    int getClusterBlocks() const { return getBlocks(); }
    int getSharedBytes() const;
    WyForm getWyForm() const {
      return getInstruction() == Instruction::Dmma ? WyForm::Stacked
                                                   : WyForm::Split;
    }
    /// The warps that hold the same rows.
    int getGroupWarps() const { return usesWarpgroups() ? 4 : 1; }
    int getGroups() const { return getWarps() / getGroupWarps(); }
    int getMaxRows() const { return getRows() * getGroups() * getBlocks(); }
  }];
}

def Kx_BudgetAttr : Kx_Schedule<"Budget", "budget", []> {
  let summary = "The memory in which an op keeps V and T for its Q";
  let description = [{
    They may take a quarter of the bytes of A, and `bytes` more. A batch that
    would need more is cut into equal slices, which run one after another.

    If even one matrix would need more, its panels are streamed, and Q is formed
    in the place of its H, then V stays in H.
  }];
  let parameters = (ins "int64_t":$bytes);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Kx_QrScheduleAttr : Kx_Schedule<"QrSchedule", "qr_schedule", []> {
  let summary = "One way to run a `kx.qr`";
  let description = [{
    Panels, as wide as `panel` allows, are factored from left to right. They
    update the rest of their block of `outer` columns, and each such block then
    updates the trailing matrix: by the kernel `update`, or without one by
    matmuls. `narrow_update`, if given, takes over where at most 64 columns of a
    block are updated. As soon as the trailing matrix fits `tail`, one kernel
    finishes it. A schedule with only a `tail` factors the whole matrix in that
    kernel. With `wide = true` the tail need only hold the leading square of
    what is left, and the columns after that take its reflectors one at a time.

    The columns beyond a block are *far* if there are at least `far_columns` of
    them. Matmuls then take over from `update`, which with `look_ahead` keeps the
    next block's. With `halves`, for f32, the two large ones are
    `kx.project_halves` and `kx.subtract_halves`. Both sizes must be at least five
    blocks, as the temporaries would outgrow a smaller matrix.

    With `look_ahead = true`, a `kx.overlap` updates and factors the next block
    while the columns beyond it are updated. Without an `update`, only the
    `kx.factor_gram` of each wide panel runs beside a share of those columns.

    With `two_streams = true`, the first and the second part of the batch are the
    regions of an `equal` `kx.overlap`. One's kernels then fill the gaps between
    the other's. It needs an `update`, and no `look_ahead`, `gram` or
    `far_columns`.

    The schedule `rest`, which has an `update`, takes over as soon as it holds the
    rows that are left. It does not if V and T are kept for Q in another form than
    its own.

    With `gram`, so many columns at once are first tried by `kx.factor_gram`, and
    only the matrices that fail take the panels. With an `update` too, the
    schedule is for matrices that have no more columns than that, or than rows.

    Q is formed or applied by the kernel `q_update`, `q_outer` reflectors at a
    time. Without them, `update` and `outer` serve. `--kx-plan` adds both, and a
    `budget`, where an op needs them. With `far_columns` and an `update`, matmuls
    do it all instead, if they are to write at least `far_entries` entries, in at
    least five blocks of columns. They build each block's V and T again.

    A schedule applies when the matrix fits these capacities and the batch is at
    most `max_batch`, if that is given.
  }];
  let parameters = (ins
    OptionalParameter<"::mlir::Attribute">:$panel,
    DefaultValuedParameter<"int", "0">:$outer,
    OptionalParameter<"FusedUpdateAttr">:$update,
    OptionalParameter<"FusedUpdateAttr">:$narrow_update,
    DefaultValuedParameter<"bool", "false">:$look_ahead,
    OptionalParameter<"ResidentAttr">:$tail,
    DefaultValuedParameter<"int64_t", "0">:$max_batch,
    OptionalParameter<"FusedUpdateAttr">:$q_update,
    DefaultValuedParameter<"int", "0">:$q_outer,
    DefaultValuedParameter<"bool", "false">:$wide,
    OptionalParameter<"BudgetAttr">:$budget,
    OptionalParameter<"WideGramAttr">:$gram,
    DefaultValuedParameter<"int", "0">:$far_columns,
    OptionalParameter<"HalvesAttr">:$halves,
    DefaultValuedParameter<"bool", "false">:$two_streams,
    DefaultValuedParameter<"int64_t", "0">:$far_entries,
    OptionalParameter<"QrScheduleAttr">:$rest);
  let assemblyFormat = [{
    `<` struct($panel, $outer, qualified($update), qualified($narrow_update),
               $look_ahead, qualified($tail), $max_batch, qualified($q_update),
               $q_outer, $wide, qualified($budget), qualified($gram),
               $far_columns, $far_entries, qualified($halves), $two_streams,
               qualified($rest)) `>`
  }];
  let builders = [AttrBuilder<(ins "const Fields &":$fields)>];
  let extraClassDeclaration = [{
    /// The parameters, by name.
    struct Fields;
    Fields getFields() const;

    /// The width of a panel. The schedule must have one.
    int getInner() const;
    WyForm getWyForm() const {
      return getUpdate() ? getUpdate().getWyForm() : WyForm::Plain;
    }
    /// Whether `gram` is tried on the whole matrix, and not panel by panel.
    bool triesWhole() const { return getGram() && getUpdate(); }
    /// The least rows and columns for `far_columns`.
    static int getLeastFarOrder(int outer) { return 5 * outer; }
    bool isWideTile() const { return getWide() && !getPanel(); }
    /// The largest sizes that the schedule takes, where it has a limit.
    std::optional<int64_t> getMaxRows() const;
    std::optional<int64_t> getMaxColumns() const;
  }];
}

def Kx_CrewAttr : Kx_Schedule<"Crew", "crew"> {
  let summary = "The threads of a stage that no tile fits";
  let description = [{
    A *crew* takes one matrix through the whole op. It is a block of up to `warps`
    warps; a small matrix gets fewer.

    With `shared`, the crew works in so many bytes of shared memory, and the
    schedule applies if those suffice. Otherwise it works in the workspace, and
    always applies. `blocks` is then how many full blocks the chip holds at once.
    If the matrices are few and large, each crew gets several of them.

    ```mlir
    [#kx.crew<warps = 16, shared = 98304>, #kx.crew<warps = 16, blocks = 108>]
    ```
  }];
  let parameters = (ins "int":$warps, DefaultValuedParameter<"int", "0">:$shared,
                        DefaultValuedParameter<"int", "0">:$blocks);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// What a block needs beside `shared`.
    static constexpr int kOwnSharedBytes = 512;
    int getSharedBytes() const { return getShared() + kOwnSharedBytes; }
  }];
}

def Kx_ColumnTileAttr : Kx_Schedule<"ColumnTile", "column_tile"> {
  let summary = "A matrix that stays in registers while its columns are pivoted";
  let description = [{
    `lanes` lanes of a warp share a column, and each thread holds a `registers`
    patch (rows x columns). The rest of the warp, the block's `warps` and up to
    `blocks` blocks take further columns. The schedule applies if the matrix
    fits, and the card holds its blocks at once.

    ```mlir
    #kx.column_tile<lanes = 16, warps = 8, registers = 32 x 4, blocks = 132>
    ```
  }];
  let parameters = (ins "int":$lanes, "int":$warps, "int":$rowRegisters,
                        "int":$columnRegisters,
                        DefaultValuedParameter<"int", "1">:$blocks);
  let assemblyFormat = [{
    `<` `lanes` `=` $lanes `,` `warps` `=` $warps `,`
    `registers` `=` $rowRegisters `x` $columnRegisters
    (`,` `blocks` `=` $blocks^)? `>`
  }];
  let extraClassDeclaration = [{
    int getMaxRows() const { return getLanes() * getRowRegisters(); }
    int getBlockColumns() const {
      return 32 / getLanes() * getColumnRegisters() * getWarps();
    }
  }];
}

def Kx_SharedColumnsAttr : Kx_Schedule<"SharedColumns", "shared_columns"> {
  let summary = "A matrix that stays in shared memory while it is condensed";
  let description = [{
    The columns of a `kx.condense` are divided among the blocks of a `cluster`, or
    among up to `blocks` blocks that meet in global memory. A block has up to
    `warps` warps. A thread has `runs` times 16 bytes of each vector, and a block's
    threads must cover a column.

    The columns lie in `shared` bytes of each block, and those of a Hermitian matrix
    also in `registers` registers of each thread. With `blocks`, any others stay in
    the op's `room`.

    With `steps`, `--kx-expand-stages` cuts the op into pieces of up to so many
    steps, so that a matrix takes fewer blocks as it shrinks. The other numbers are
    then limits. Each piece gets the first that fits of one block, a cluster, and
    `blocks` with ever more runs. Where it uses `registers`, it has up to 8 warps. A
    piece that nothing fits becomes a `kx.condense_panel` and a matmul.

    Without `steps` the op is one kernel, and the call fails unless the matrix fits.

    ```mlir
    #kx.shared_columns<warps = 16, shared = 231936, blocks = 132, steps = 64,
                       runs = 4, cluster = 8, registers = 128>
    ```
  }];
  let parameters = (ins "int":$warps, "int":$shared,
                        DefaultValuedParameter<"int", "1">:$blocks,
                        DefaultValuedParameter<"int", "0">:$steps,
                        DefaultValuedParameter<"int", "2">:$runs,
                        DefaultValuedParameter<"int", "1">:$cluster,
                        DefaultValuedParameter<"int", "0">:$registers);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// The most warps whose threads can have all the registers.
    static constexpr int kWarpsWithRegisters = 8;
    int getSharedBytes() const { return getShared() + CrewAttr::kOwnSharedBytes; }
    int getClusterBlocks() const { return getCluster(); }
  }];
}

def Kx_ThreadGemmAttr : Kx_Schedule<"ThreadGemm", "thread_gemm"> {
  let summary = "A generated matmul for tiny matrices, with no tensor cores";
  let description = [{
    Each thread computes `columns` neighbouring elements of D, and loads `depth`
    terms of each at a time. The schedule always applies.
  }];
  let parameters = (ins "int":$columns, "int":$depth);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Kx_GemmAttr : Kx_Schedule<"Gemm", "gemm"> {
  let summary = "The tiling of a generated matmul on any chip";
  let description = [{
    A block of `warps` (m x n) computes a `tile` (m x n x k) at a time, with
    `stages` operand tiles in flight. While the grid is smaller than `blocks`,
    a long k is split among blocks, whose sums are added in a fixed order.
    The schedule always applies.
  }];
  let parameters = (ins "int":$tileM, "int":$tileN, "int":$tileK,
                        "int":$warpsM, "int":$warpsN, "int":$stages,
                        DefaultValuedParameter<"int", "0">:$blocks);
  let assemblyFormat = [{
    `<` `tile` `=` $tileM `x` $tileN `x` $tileK `,`
    `warps` `=` $warpsM `x` $warpsN `,` `stages` `=` $stages
    (`,` `blocks` `=` $blocks^)? `>`
  }];
}

def Kx_WarpgroupGemmAttr : Kx_Schedule<"WarpgroupGemm", "warpgroup_gemm"> {
  let summary = "The tiling of a generated matmul on `sm_90a`";
  let description = [{
    A block stays resident and computes one `tile` (m x n) after another. One
    warp has the copy engine fill a ring of `stages` operand tiles, each 128
    bytes deep, and `groups` warpgroups multiply them by `wgmma`. They divide
    the rows of a tile. With `alternate = true` they take whole tiles in turn,
    so that one runs its epilogue while the other multiplies.

    The blocks of a `cluster` take tiles that lie below each other, and each
    fetches a share of B for all. There is a block for each multiprocessor. With
    `blocks` there are at most so many, and k is split as in `#kx.gemm`.

    The schedule applies if no size is 0, D holds `min_tiles` whole tiles, and
    every row of A and B starts at a multiple of 16 bytes. An operand whose rows
    have another length is copied to such a layout.

    f32 at full precision is multiplied as three parts of bf16. With
    `split_inside = true` the kernel makes these itself, from operands of any
    layout. Otherwise another kernel writes them out first. Only the former
    takes `complex<f32>`: with no epilogue, if `alpha` and `beta` are real and
    the rows of C and D contiguous. A tile then has half as many columns.

    ```mlir
    #kx.warpgroup_gemm<tile = 128 x 256, groups = 2, stages = 4, cluster = 2>
    ```
  }];
  let parameters = (ins "int":$tileM, "int":$tileN, "int":$groups,
                        "int":$stages,
                        DefaultValuedParameter<"int", "1">:$cluster,
                        DefaultValuedParameter<"bool", "false">:$alternate,
                        DefaultValuedParameter<"int", "0">:$blocks,
                        DefaultValuedParameter<"int", "0">:$min_tiles,
                        DefaultValuedParameter<"bool", "false">:$split_inside);
  let assemblyFormat = [{
    `<` `tile` `=` $tileM `x` $tileN `,`
    struct($groups, $stages, $cluster, $alternate, $blocks, $min_tiles,
           $split_inside) `>`
  }];
  let extraClassDeclaration = [{
    int getClusterBlocks() const { return getCluster(); }
    bool usesWarpgroups() const { return true; }
    /// The warpgroups that share a tile, and the rows that each has.
    int getGroupsPerTile() const { return getAlternate() ? 1 : getGroups(); }
    int getGroupRows() const { return getTileM() / getGroupsPerTile(); }
  }];
}

def Kx_GemmScheduleListAttr : TypedArrayAttrBase<
    AnyAttrOf<[Kx_GemmAttr, Kx_ThreadGemmAttr, Kx_WarpgroupGemmAttr]>,
    "list of matmul schedules">;
def Kx_CrewListAttr : TypedArrayAttrBase<Kx_CrewAttr, "list of crews">;
def Kx_PivotScheduleListAttr : TypedArrayAttrBase<
    AnyAttrOf<[Kx_ColumnTileAttr, Kx_CrewAttr]>, "list of tiles and crews">;
def Kx_PanelScheduleAttr : AnyAttrOf<[Kx_ResidentAttr, Kx_StreamedAttr]>;
def Kx_QrScheduleListAttr
    : TypedArrayAttrBase<Kx_QrScheduleAttr, "list of QR schedules">;

#endif // KX_DIALECT_KXATTRS_TD
