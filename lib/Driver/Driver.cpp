//===- Driver.cpp - Compile a program and get its entries -----------------===//

#include "Kx/Driver/Driver.h"

#include "Jit.h"
#include "Library/Library.h"
#include "Lowering.h"
#include "Tuner/Tuner.h"

#include "Kx/Conversion/ElementTypes.h"
#include "Kx/InitAll.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Error.h"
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
  FailureOr<Jit::Function> code = program.jit->lookup(name, signature.loc);
  if (failed(code))
    return failure();
  KxProgram::Function &function = program.functions.emplace_back(
      name, describe(signature.inputs), describe(signature.outputs));
  function.view = {function.name.c_str(),
                   int32_t(function.inputs.size()),
                   int32_t(function.outputs.size()),
                   function.inputs.data(),
                   function.outputs.data(),
                   code->entry,
                   code->query};
  return success();
}

static LogicalResult compile(KxProgram &program, ModuleOp module,
                             const Options &options) {
  SmallVector<Signature> signatures = getSignatures(module);
  if (failed(lowerToLLVM(module, options)))
    return failure();
  program.jit = Jit::create(module, options.device);
  if (!program.jit)
    return failure();
  for (const Signature &signature : signatures)
    if (failed(addFunction(program, signature))) {
      program.functions.clear();
      return failure();
    }
  return success();
}

/// Calls `use` on the parsed source, with diagnostics going to a new program.
static KxStatus
withModule(const char *source, int64_t sourceBytes, const char *sourceName,
           const KxCompileOptions *given, KxProgram *&program,
           function_ref<LogicalResult(ModuleOp, const Options &)> use) {
  program = new KxProgram;
  llvm::raw_string_ostream diagnostics(program->diagnostics);
  llvm::Expected<Options> options =
      source && sourceBytes >= 0 && given
          ? Options::parse(*given)
          : llvm::createStringError("the source or the options are missing");
  if (!options) {
    diagnostics << "error: " << toString(options.takeError()) << "\n";
    return KX_INVALID_ARGUMENT;
  }

  DialectRegistry registry;
  registerKxDialects(registry);
  MLIRContext context(registry);
  // For the custom calls of JAX.
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(
          StringRef(source, sourceBytes),
          sourceName && *sourceName ? sourceName : "<source>"),
      SMLoc());
  SourceMgrDiagnosticHandler printer(sources, &context, diagnostics);
  ScopedDiagnosticHandler remarks(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    program->explanation += diagnostic.str() + "\n";
    return success();
  });
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  return module && succeeded(use(*module, *options)) ? KX_SUCCESS
                                                     : KX_COMPILE_ERROR;
}

KxStatus kxProgramCompile(const char *source, int64_t sourceBytes,
                          const char *sourceName,
                          const KxCompileOptions *options,
                          KxProgram **program) {
  return withModule(source, sourceBytes, sourceName, options, *program,
                    [&](ModuleOp module, const Options &parsed) {
                      return compile(**program, module, parsed);
                    });
}

KxStatus kxProgramTune(const char *source, int64_t sourceBytes,
                       const char *sourceName, const KxCompileOptions *options,
                       KxReport report, void *user, KxProgram **program) {
  return withModule(source, sourceBytes, sourceName, options, *program,
                    [&](ModuleOp module, const Options &parsed) {
                      return tuner::tune(module, parsed,
                                         [&](const Twine &line) {
                                           if (report)
                                             report(user, line.str().c_str());
                                         });
                    });
}

KxStatus kxProgramWriteLibrary(const char *source, int64_t sourceBytes,
                               const char *sourceName,
                               const KxCompileOptions *options,
                               const char *path, KxProgram **program) {
  return withModule(source, sourceBytes, sourceName, options, *program,
                    [&](ModuleOp module, const Options &parsed) {
                      return library::write(module, parsed, path ? path : "");
                    });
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
