//===- Driver.cpp - Compile a program and get its entries -----------------===//

#include "Kx/Driver/Driver.h"

#include "Jit.h"

#include "Kx/Conversion/ElementTypes.h"
#include "Kx/Conversion/Pipelines.h"
#include "Kx/InitAll.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>

using namespace mlir;
using namespace mlir::kx;

struct KxProgram {
  /// What a KxFunction points into.
  struct Function {
    std::string name;
    std::vector<KxArrayType> inputs, outputs;
    KxFunction view;
  };

  std::string diagnostics, explanation;
  std::deque<Function> functions;
  std::unique_ptr<Jit> jit;
};

namespace {
/// A public function as its author wrote it.
struct Signature {
  StringAttr name;
  Location loc;
  SmallVector<Type> inputs, outputs;
};
} // namespace

static StringRef valueOr(const char *text, StringRef absent) {
  return text && *text ? text : absent;
}

static llvm::Error addPasses(PassManager &pm, const KxCompileOptions &options) {
  auto refuse = [](StringRef option, auto value, StringRef choices) {
    return llvm::createStringError(
        llvm::formatv("unknown {0} '{1}'; use {2}", option, value, choices));
  };
  std::optional<Backend> gemm = symbolizeBackend(valueOr(options.gemm, "auto"));
  if (!gemm)
    return refuse("gemm", options.gemm, "auto, cublaslt or generated");
  std::optional<Precision> precision =
      symbolizePrecision(valueOr(options.precision, "full"));
  if (!precision)
    return refuse("precision", options.precision, "full or fast");
  auto setCommon = [&](auto &pipeline) {
    pipeline.chip = valueOr(options.chip, pipeline.chip).str();
    pipeline.precision = *precision;
    pipeline.explain = true;
  };

  if (options.device == KX_DEVICE_CPU) {
    LowerToCpuOptions pipeline;
    setCommon(pipeline);
    buildLowerToCpuPipeline(pm, pipeline);
    return llvm::Error::success();
  }
  if (options.device != KX_DEVICE_CUDA && options.device != KX_DEVICE_EMULATE)
    return refuse("device", options.device, "a KX_DEVICE_ value");
  LowerToCudaOptions pipeline;
  setCommon(pipeline);
  pipeline.gemm = *gemm;
  pipeline.autotune = options.autotune != 0;
  pipeline.emulate = options.device == KX_DEVICE_EMULATE;
  pipeline.dumpDir = valueOr(options.dumpDir, "").str();
  buildLowerToCudaPipeline(pm, pipeline);
  return llvm::Error::success();
}

static SmallVector<Signature> getSignatures(ModuleOp module) {
  SmallVector<Signature> signatures;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    Signature signature{function.getSymNameAttr(), function.getLoc()};
    for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
      (function.getArgAttr(i, KxDialect::kOutputAttrName) ? signature.outputs
                                                          : signature.inputs)
          .push_back(type);
    llvm::append_range(signature.outputs, function.getResultTypes());
    signatures.push_back(std::move(signature));
  }
  return signatures;
}

/// The pipeline has refused every type that does not fit.
static std::vector<KxArrayType> describe(ArrayRef<Type> types) {
  std::vector<KxArrayType> arrays;
  for (Type type : types) {
    auto shaped = cast<ShapedType>(type);
    KxArrayType array{*getAbiType(shaped.getElementType()),
                      int32_t(shaped.getRank())};
    for (auto [i, size] : llvm::enumerate(shaped.getShape()))
      array.sizes[i] = ShapedType::isDynamic(size) ? KX_DYNAMIC_SIZE : size;
    arrays.push_back(array);
  }
  return arrays;
}

static LogicalResult addFunction(KxProgram &program,
                                 const Signature &signature) {
  std::string name = signature.name.str();
  void *entry = program.jit->lookup(name, signature.loc);
  void *query =
      entry ? program.jit->lookup(name + "_query", signature.loc) : nullptr;
  if (!query)
    return failure();
  KxProgram::Function &function = program.functions.emplace_back(
      name, describe(signature.inputs), describe(signature.outputs));
  function.view = {function.name.c_str(),
                   int32_t(function.inputs.size()),
                   int32_t(function.outputs.size()),
                   function.inputs.data(),
                   function.outputs.data(),
                   reinterpret_cast<KxEntry>(entry),
                   reinterpret_cast<KxQuery>(query)};
  return success();
}

static KxStatus compile(KxProgram &program, StringRef source, StringRef name,
                        const KxCompileOptions &options) {
  DialectRegistry registry;
  registerKxDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);

  llvm::raw_string_ostream diagnostics(program.diagnostics);
  PassManager pm(&context, ModuleOp::getOperationName());
  if (llvm::Error error = addPasses(pm, options)) {
    diagnostics << "error: " << toString(std::move(error)) << "\n";
    return KX_INVALID_ARGUMENT;
  }

  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(source, name),
                             SMLoc());
  SourceMgrDiagnosticHandler printer(sources, &context, diagnostics);
  ScopedDiagnosticHandler remarks(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    program.explanation += diagnostic.str() + "\n";
    return success();
  });

  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return KX_COMPILE_ERROR;
  SmallVector<Signature> signatures = getSignatures(*module);
  if (failed(pm.run(*module)))
    return KX_COMPILE_ERROR;
  program.jit = Jit::create(*module, options.device);
  if (!program.jit)
    return KX_COMPILE_ERROR;
  for (const Signature &signature : signatures)
    if (failed(addFunction(program, signature))) {
      program.functions.clear();
      return KX_COMPILE_ERROR;
    }
  return KX_SUCCESS;
}

KxStatus kxProgramCompile(const char *source, int64_t sourceBytes,
                          const char *sourceName,
                          const KxCompileOptions *options,
                          KxProgram **program) {
  *program = new KxProgram;
  if (!source || sourceBytes < 0 || !options) {
    (*program)->diagnostics = "error: the source or the options are missing\n";
    return KX_INVALID_ARGUMENT;
  }
  return compile(**program, StringRef(source, sourceBytes),
                 valueOr(sourceName, "<source>"), *options);
}

const char *kxProgramDiagnostics(const KxProgram *program) {
  return program->diagnostics.c_str();
}

const char *kxProgramExplanation(const KxProgram *program) {
  return program->explanation.c_str();
}

int32_t kxProgramNumFunctions(const KxProgram *program) {
  return program->functions.size();
}

const KxFunction *kxProgramFunction(const KxProgram *program, int32_t index) {
  if (index < 0 || index >= kxProgramNumFunctions(program))
    return nullptr;
  return &program->functions[index].view;
}

void kxProgramDestroy(KxProgram *program) { delete program; }
