//===- Driver.cpp - Compile a program and get its entries -----------------===//

#include "Kx/Driver/Driver.h"

#include "CacheEntry.h"
#include "Jit.h"
#include "Library/Library.h"
#include "Narrow.h"
#include "Recipe.h"
#include "Tuner/Tuner.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/InitAll.h"
#include "Kx/Transforms/Recipes.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::kx;

struct KxProgram {
  /// Makes the image's functions callable, and drops its object.
  KxStatus load();

  Image image;
  std::string source;
  bool wasCached = false;
  std::unique_ptr<Jit> jit;
  /// These point into the image and the JIT.
  std::vector<KxFunction> functions;
};

static KxStatus refuse(KxProgram &program, KxStatus status, llvm::Error error) {
  program.functions.clear();
  program.image.diagnostics += "error: " + toString(std::move(error)) + "\n";
  return status;
}

KxStatus KxProgram::load() {
  if (llvm::Error error =
          Jit::load(std::exchange(image.object, {})).moveInto(jit))
    return refuse(*this, KX_COMPILE_ERROR, std::move(error));
  for (const Image::Function &function : image.functions) {
    llvm::Expected<Jit::Function> code = jit->lookup(function.name);
    if (!code)
      return refuse(*this, KX_COMPILE_ERROR, code.takeError());
    functions.push_back({function.name.c_str(), int32_t(function.inputs.size()),
                         int32_t(function.outputs.size()),
                         function.inputs.data(), function.outputs.data(),
                         code->entry, code->query});
  }
  return KX_SUCCESS;
}

namespace {
/// The arguments of one call, once checked.
struct Request {
  /// Calls `use` on the parsed source, with diagnostics going to the program.
  KxStatus withModule(function_ref<LogicalResult(ModuleOp)> use) const;

  StringRef source, sourceName;
  Options options;
  KxProgram &program;
};
} // namespace

/// Makes a new program, and has `serve` fill it if the arguments are sound.
static KxStatus withRequest(const char *source, int64_t sourceBytes,
                            const char *sourceName,
                            const KxCompileOptions *given, KxProgram *&program,
                            function_ref<KxStatus(const Request &)> serve) {
  program = new KxProgram;
  llvm::Expected<Options> options =
      source && sourceBytes >= 0 && given
          ? Options::parse(*given)
          : llvm::createStringError("the source or the options are missing");
  if (!options)
    return refuse(*program, KX_INVALID_ARGUMENT, options.takeError());
  return serve({StringRef(source, sourceBytes),
                sourceName && *sourceName ? sourceName : "<source>", *options,
                *program});
}

/// The parser stops at the first op or type in a foreign dialect's own syntax,
/// before any pass could say what to do about it.
static void addRecipe(Diagnostic &diagnostic) {
  std::string text = diagnostic.str();
  if (StringRef rest = text; rest.consume_front("Dialect `"))
    diagnostic << "; " << getRecipe(rest.split('\'').first);
}

KxStatus Request::withModule(function_ref<LogicalResult(ModuleOp)> use) const {
  DialectRegistry registry;
  registerKxDialects(registry);
  MLIRContext context(registry);
  // For the custom calls of JAX.
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(source, sourceName), SMLoc());
  llvm::raw_string_ostream diagnostics(program.image.diagnostics);
  SourceMgrDiagnosticHandler printer(sources, &context, diagnostics);
  ScopedDiagnosticHandler remarks(&context, [&](Diagnostic &diagnostic) {
    addRecipe(diagnostic);
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    program.image.explanation += diagnostic.str() + "\n";
    return success();
  });
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  return module && succeeded(use(*module)) ? KX_SUCCESS : KX_COMPILE_ERROR;
}

/// With KX_LOG, says what the wait is for.
static void announce(ModuleOp module, const Request &request) {
  StringRef setting = std::getenv("KX_LOG");
  if (setting.empty() || setting == "0")
    return;
  llvm::SetVector<StringRef> names;
  module.walk([&](PublicOpInterface op) {
    names.insert(op->getName().getStringRef());
  });
  if (names.empty())
    names.insert(request.sourceName);
  llvm::errs() << llvm::formatv("kx: compiling {0} for {1}\n",
                                llvm::join(names, ", "), request.options.chip)
                      .str();
}

static KxStatus compile(const Request &request) {
  KxProgram &program = request.program;
  std::optional<CacheEntry> entry =
      CacheEntry::find(request.source, request.sourceName, request.options);
  if (std::optional<Image> image = entry ? entry->read() : std::nullopt) {
    program.image = std::move(*image);
    program.wasCached = true;
    return program.load();
  }
  if (KxStatus status = request.withModule([&](ModuleOp module) {
        announce(module, request);
        return program.image.compile(module, request.options);
      }))
    return status;
  if (entry)
    entry->write(program.image);
  return program.load();
}

KxStatus kxProgramCompile(const char *source, int64_t sourceBytes,
                          const char *sourceName,
                          const KxCompileOptions *options,
                          KxProgram **program) {
  return withRequest(source, sourceBytes, sourceName, options, *program,
                     compile);
}

/// Makes a new program that has only a text.
static KxStatus keepSource(llvm::Expected<std::string> text,
                           KxProgram *&program) {
  program = new KxProgram;
  if (llvm::Error error = std::move(text).moveInto(program->source))
    return refuse(*program, KX_INVALID_ARGUMENT, std::move(error));
  return KX_SUCCESS;
}

KxStatus kxProgramNarrow(const char *source, int64_t sourceBytes,
                         const KxMatrixSizes *sizes, int32_t numSizes,
                         const char *chip, KxProgram **program) {
  return keepSource(source && sourceBytes >= 0 && chip &&
                            (sizes ? numSizes >= 0 : !numSizes)
                        ? narrowSource(StringRef(source, sourceBytes),
                                       ArrayRef(sizes, numSizes), chip)
                        : llvm::createStringError(
                              "the source, the sizes or the chip are missing"),
                    *program);
}

KxStatus kxProgramWrite(const KxRecipe *recipe, KxProgram **program) {
  return keepSource(writeRecipe(*recipe), *program);
}

int32_t kxProgramDescribe(const char *ops,
                          void (*visit)(void *, const KxArraySpec *),
                          void *user) {
  SmallVector<ArraySpec> specs = describeRecipe(ops);
  for (const ArraySpec &spec : specs) {
    std::string name(spec.name), element(spec.element);
    std::string sizes = llvm::join(spec.sizes, " ");
    KxArraySpec shown{name.c_str(), sizes.c_str(), element.c_str(),
                      spec.isOutput, spec.mayBeShared};
    visit(user, &shown);
  }
  return !specs.empty();
}

const char *kxProgramSource(const KxProgram *program) {
  return program->source.c_str();
}

KxStatus kxProgramTune(const char *source, int64_t sourceBytes,
                       const char *sourceName, const KxCompileOptions *options,
                       KxReport report, void *user, KxProgram **program) {
  auto tell = [&](const Twine &line) {
    if (report)
      report(user, line.str().c_str());
  };
  return withRequest(source, sourceBytes, sourceName, options, *program,
                     [&](const Request &request) {
                       return request.withModule([&](ModuleOp module) {
                         return tuner::tune(module, request.options, tell);
                       });
                     });
}

KxStatus kxProgramWriteLibrary(const char *source, int64_t sourceBytes,
                               const char *sourceName,
                               const KxCompileOptions *options,
                               const char *path, KxProgram **program) {
  return withRequest(source, sourceBytes, sourceName, options, *program,
                     [&](const Request &request) {
                       return request.withModule([&](ModuleOp module) {
                         return library::write(module, request.options,
                                               path ? path : "");
                       });
                     });
}

const char *kxProgramDiagnostics(const KxProgram *program) {
  return program->image.diagnostics.c_str();
}

const char *kxProgramExplanation(const KxProgram *program) {
  return program->image.explanation.c_str();
}

int32_t kxProgramWasCached(const KxProgram *program) {
  return program->wasCached;
}

int32_t kxProgramNumFunctions(const KxProgram *program) {
  return program->functions.size();
}

const KxFunction *kxProgramFunction(const KxProgram *program, int32_t index) {
  if (index < 0 || index >= kxProgramNumFunctions(program))
    return nullptr;
  return &program->functions[index];
}

void kxProgramDestroy(KxProgram *program) { delete program; }
