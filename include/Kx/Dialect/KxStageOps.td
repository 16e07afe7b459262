//===- KxStageOps.td - The steps of a blocked QR -----------*- tablegen -*-===//
//
// Stages work on memrefs with one batch dimension and unit column stride.
//
//===----------------------------------------------------------------------===//

#ifndef KX_DIALECT_KXSTAGEOPS_TD
#define KX_DIALECT_KXSTAGEOPS_TD

include "Kx/Dialect/KxAttrs.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kx_Matrices : MemRefRankOf<[F32, F64], [3]>;
def Kx_Vectors : MemRefRankOf<[F32, F64], [2]>;
def Kx_WyFactor : MemRefRankOf<[F16, F32, F64], [3]>;

class Kx_StageOp<string mnemonic> : Kx_Op<mnemonic> {
  let hasVerifier = 1;
}

def Kx_PanelQrOp : Kx_StageOp<"panel_qr"> {
  let summary = "Factors a block of columns, one reflector at a time";
  let description = [{
    Gives the H and tau of `kx.qr`, as LAPACK's unblocked geqr2 does. `h` is
    either `a` itself or disjoint from it.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "batch x m x n", [MemRead]>:$a,
    Arg<Kx_Matrices, "batch x m x n", [MemWrite]>:$h,
    Arg<Kx_Vectors, "batch x min(m, n)", [MemWrite]>:$tau,
    OptionalAttr<Kx_PanelScheduleAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $a `:` type($a) `)`
    `outs` `(` $h `,` $tau `:` type($h) `,` type($tau) `)` attr-dict
  }];
}

def Kx_BuildWyOp : Kx_StageOp<"build_wy"> {
  let summary = "Writes a panel's reflectors as Q = I - V T V^T";
  let description = [{
    `h` (m x k, with k <= m) and `tau` are a factored panel. The element type of
    `v` and `t` names their form.

    *Plain*, in the type of `h`: V is m x k, with its unit diagonal and zeros
    written out. T is k x k and upper triangular, zeros included.

    *Split*, in f16, for f32 and k <= 32: V and T as the tensor cores read them
    from shared memory, so that one bulk copy brings many rows there.

    - `t` is batch x 1 x 2048, and holds the 32 rows of T. `v` is batch x 1 x at
      least 64 (32 + m'), where m' is m rounded up to a multiple of 32. It holds
      32 rows of zeros and then m' rows of V. Both are padded with zeros.
    - An entry x is high = f16(1024 x) and low = f16(1024 x - high). The scale
      keeps the low parts out of f16's subnormal range.
    - A row is its 32 high parts and then its 32 low parts. Element j of row i
      is stored at 64 i + (j xor 8 (i mod 8)).
    - V's columns may be in any order, and T is permuted to match.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "batch x m x k", [MemRead]>:$h,
    Arg<Kx_Vectors, "batch x k", [MemRead]>:$tau,
    Arg<Kx_WyFactor, "V", [MemWrite]>:$v,
    Arg<Kx_WyFactor, "T", [MemWrite]>:$t);
  let assemblyFormat = [{
    `ins` `(` $h `,` $tau `:` type($h) `,` type($tau) `)`
    `outs` `(` $v `,` $t `:` type($v) `,` type($t) `)` attr-dict
  }];
  let extraClassDeclaration = [{
    bool isSplit() { return getV().getType().getElementType().isF16(); }
  }];
}

def Kx_ApplyWyOp : Kx_StageOp<"apply_wy"> {
  let summary = "The block update D = Q^T C = C - V T^T V^T C";
  let description = [{
    `v` and `t` come from `kx.build_wy`. `d` is either `c` itself or disjoint
    from it.

    In the plain form the op expands to three `kx.matmul`, whose two
    intermediates go to `work`.

    In the split form the op is one kernel. `v` and `t` have p rows, each a
    block of reflectors, and these are applied in turn. Block i acts on the rows
    from 32 i on. Each is aligned to 16 bytes.
  }];
  let arguments = (ins
    Arg<Kx_WyFactor, "V", [MemRead]>:$v,
    Arg<Kx_WyFactor, "T", [MemRead]>:$t,
    Arg<Kx_Matrices, "batch x m x n", [MemRead]>:$c,
    Arg<Kx_Matrices, "batch x m x n", [MemWrite]>:$d,
    Arg<Optional<Kx_Matrices>, "batch x 2k x n", [MemRead, MemWrite]>:$work,
    OptionalAttr<Kx_FusedUpdateAttr>:$schedule);
  let assemblyFormat = [{
    `ins` `(` $v `,` $t `,` $c `:` type($v) `,` type($t) `,` type($c) `)`
    `outs` `(` $d `:` type($d) `)` (`work` `(` $work^ `:` type($work) `)`)?
    attr-dict
  }];
  let extraClassDeclaration = [{
    bool isSplit() { return getV().getType().getElementType().isF16(); }
  }];
}

def Kx_UnpackVOp : Kx_StageOp<"unpack_v"> {
  let summary = "Writes out the plain V of a factored panel";
  let description = [{
    V is `h` below the diagonal, 1 on it and 0 above it. A `kx.build_wy` that
    cannot share its panel's kernel expands to this op, a `kx.matmul` for V^T V
    and `kx.build_t`.
  }];
  let arguments = (ins
    Arg<Kx_Matrices, "batch x m x k", [MemRead]>:$h,
    Arg<Kx_Matrices, "batch x m x k", [MemWrite]>:$v);
  let assemblyFormat = [{
    `ins` `(` $h `:` type($h) `)` `outs` `(` $v `:` type($v) `)` attr-dict
  }];
}

def Kx_BuildTOp : Kx_StageOp<"build_t"> {
  let summary = "Turns V^T V into the plain T factor, in place";
  let description = [{
    On entry the strict upper triangle of `t` holds that of V^T V. On exit `t`
    is the T of LAPACK's larft, with zeros below the diagonal. A generated
    kernel takes k <= 128.
  }];
  let arguments = (ins
    Arg<Kx_Vectors, "batch x k", [MemRead]>:$tau,
    Arg<Kx_Matrices, "batch x k x k", [MemRead, MemWrite]>:$t);
  let assemblyFormat = [{
    `ins` `(` $tau `:` type($tau) `)` `outs` `(` $t `:` type($t) `)` attr-dict
  }];
}

def Kx_KernelOp : Kx_Op<"kernel", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Stages that run as one launch";
  let description = [{
    The region holds stages, `kx.matmul`, `memref.copy` or `linalg.fill`, and
    means the same as running them in order. `owner` names the threads that
    share one matrix of the batch; the stages' schedules say where it lives.

    ```mlir
    kx.kernel <block> {
      kx.panel_qr ins(%a : !m) outs(%h, %tau : !m, !v) {schedule = #resident}
      kx.build_wy ins(%h, %tau : !m, !v) outs(%v, %t : !m, !m)
    }
    ```
  }];
  let arguments = (ins Kx_OwnerAttr:$owner);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$owner attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def Kx_OverlapOp : Kx_Op<"overlap", [
    NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Two sequences of stages that may run at the same time";
  let description = [{
    Neither region writes memory that the other uses, and the op ends when both
    have. So either order is valid too. On a GPU `urgent` goes to a side stream
    whose blocks get a free multiprocessor first.

    A function has one `kx.scratch`, which only one of the regions may use.
    cuBLASLt, split-k matmuls and streamed panels do.

    ```mlir
    kx.overlap {
      kx.apply_wy ins(%v, %t, %next : !f, !f, !m) outs(%next : !m)
      kx.panel_qr ins(%next : !m) outs(%next, %tau : !m, !v)
    } and {
      kx.apply_wy ins(%v, %t, %rest : !f, !f, !m) outs(%rest : !m)
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$urgent, SizedRegion<1>:$other);
  let assemblyFormat = "attr-dict-with-keyword $urgent `and` $other";
  let hasRegionVerifier = 1;
}

#endif // KX_DIALECT_KXSTAGEOPS_TD
