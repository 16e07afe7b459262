//===- Passes.td - Conversions out of the kx dialect -------*- tablegen -*-===//

#ifndef KX_CONVERSION_PASSES_TD
#define KX_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertKxToLoopsPass : Pass<"convert-kx-to-loops", "::mlir::func::FuncOp"> {
  let summary = "Lower ops and stages to reference loops for the CPU";
  let description = [{
    Replaces the public ops, the stages, `memref.copy` and `linalg.fill` on
    memrefs with `scf` loops in an `scf.execute_region`, and inlines each
    `kx.kernel`. Schedules are ignored.
    All arithmetic is in f64 and norms are scaled. The only extra
    memory is on the stack, and its size does not depend on the operands.

    `kx.lstsq` and `kx.fused_qr` need temporaries, and so must have gone through
    `--kx-decompose` and `--kx-tile-qr`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def ConvertKxMathToLibmPass
    : Pass<"convert-kx-math-to-libm", "::mlir::ModuleOp"> {
  let summary = "Turn the host's math ops into calls to libm";
  let description = [{
    Takes `arith.remf` and each scalar math op that is no instruction, in every
    `func.func`. Types narrower than f32 are computed in f32. Unlike upstream's
    conversions, it is right to a few ulps over each function's whole domain.
    Ops of `complex` first take upstream's expansions into real ones.

    If the module already has a symbol NAME, libm's NAME is declared as
    `kx.libm.NAME`. Kx's driver resolves that name; another linker does not.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxOutlineLoopsPass : Pass<"kx-outline-loops", "::mlir::ModuleOp"> {
  let summary = "Move each op's reference loops into a function of their own";
  let description = [{
    Takes the `scf.execute_region` ops that `--convert-kx-to-loops` leaves, after
    `--convert-kx-to-runtime`. LLVM's time grows faster than a function's size,
    and most of these functions are equal and need compiling only once.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
                           "::mlir::func::FuncDialect"];
}

def ConvertKxToCublasLtPass
    : Pass<"convert-kx-to-cublaslt", "::mlir::func::FuncOp"> {
  let summary = "Offer matmuls to cuBLASLt";
  let description = [{
    Takes each normalized `kx.matmul` that stands alone or is all of a
    `kx.kernel`. With the backend `cublaslt` it becomes a `kx.cublaslt` that is
    `required`. With `auto` or none, with an epilogue, or if k may be 0, it stays
    behind the `kx.cublaslt`, under an `scf.if`, for when the library declines at
    run time.

    Whatever its backend, a matmul is left to the generated kernel if the library
    lacks its types or its epilogue. The library can add a bias and a residual of
    D's type, and then apply `relu` or `gelu_tanh` within the limits that
    `kx.activate` names. A product of 8-bit inputs needs `transpose_b` alone, and
    may have two scales.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def ConvertKxToNVVMPass : Pass<"convert-kx-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Generate a kernel and a kx.launch for each kx.kernel";
  let description = [{
    Each kernel is an `llvm.func` in a `gpu.module` of its own, named after its
    stages. Sizes and strides are arguments, and regions that give the same ops
    share one kernel.

    A structured linalg op may hold arith, math, `affine.apply`, `linalg.index`,
    `memref.load`, `memref.dim`, and scf's branches and loops.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_90a"}],
           "The chip to generate code for">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def ConvertKxDeviceToLLVMPass
    : Pass<"convert-kx-device-to-llvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Lower generated kernels to the LLVM and NVVM dialects";
  let description = [{
    Instructions that have no intrinsic become inline assembly. A math op that
    is no instruction becomes a call, and its function is copied into the module
    from LLVM's libclc, which the compiler embeds. The time is linear in the size
    of a kernel.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect"
  ];
}

def KxCompileKernelsPass : Pass<"kx-compile-kernels", "::mlir::ModuleOp"> {
  let summary = "Replace each gpu.module by a gpu.binary of PTX and a cubin";
  let description = [{
    The PTX has the oldest ISA version, from 8.0 on, that knows the module's
    chip and instructions. It fuses no multiply and add by itself.

    A cubin is added if `ptxas` is on `PATH`, or in `$CUDA_HOME/bin` (by default
    `/usr/local/cuda/bin`). One that is too old for the PTX or the chip, or does
    not work, is passed over. It is an error if `ptxas` rejects the kernel itself,
    or reports that it changed the kernel's schedule (its C75xx messages).
  }];
  let options = [
    Option<"dumpDir", "dump-dir", "std::string", "",
           "A folder for each module's NAME.ptx and NAME.ptxas.txt">
  ];
}

def ConvertKxToRuntimePass : Pass<"convert-kx-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Give functions the ABI, and turn host ops into runtime calls";
  let description = [{
    Each public function NAME becomes the `NAME` and `NAME_query` of
    `Kx/Runtime/Abi.h`. Its arguments are ranked memrefs and scalars. Those
    marked `kx.output` are the outputs, and all others the inputs.

    A call checks every buffer against its type and layout, then every
    `kx.require`, then the workspace, and only then starts to work. The
    workspace holds the constants that the device reads, the `kx.workspace` and
    the largest `kx.scratch`, in that order.

    Unless `device` is `cpu`, every memref is device memory, and an op that
    would touch one from the host is an error.
  }];
  let options = [
    Option<"device", "device", "::mlir::kx::Device", "::mlir::kx::Device::Cuda",
           "Where the buffers live", "::mlir::kx::getDeviceOptionValues()">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def KxOutlineCallsPass : Pass<"kx-outline-calls", "::mlir::ModuleOp"> {
  let summary = "Move Kx's ops out of a host's functions, and leave kx.call";
  let description = [{
    Each group of public ops, and each `kx.enqueue`, becomes a function of the
    nested module `@kx_guest`. Ops are in one group if they are in one block,
    share an array, and can all run where the last one stands. No other op
    changes, whatever its dialect.

    On memrefs, the call's workspace comes from a `gpu.alloc`, or for the device
    `cpu` from a `memref.alloc`, and is freed after the call.
  }];
  let options = [
    Option<"device", "device", "::mlir::kx::Device", "::mlir::kx::Device::Cuda",
           "Where the buffers live", "::mlir::kx::getDeviceOptionValues()">
  ];
  let dependentDialects = [
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::func::FuncDialect",
    "::mlir::kx::KxDialect"
  ];
}

def KxLinkGuestPass : Pass<"kx-link-guest", "::mlir::ModuleOp"> {
  let summary = "Lower the module @kx_guest, and move its code into the host's";
  let description = [{
    Runs the `pipelines` on that module alone. Upstream translates no nested module to
    LLVM, so what it then holds moves out, under names that the host does not
    use and with internal linkage.
  }];
  let options = [
    ListOption<"pipelines", "pipelines", "::mlir::OpPassManager",
               "What lowers it, such as builtin.module(kx-lower-to-cuda)">
  ];
}

#endif // KX_CONVERSION_PASSES_TD
