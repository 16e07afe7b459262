//===- Tuned.cpp - A tuning database's choices for ops --------------------===//

#include "Kx/Planning/Tuned.h"

#include "Kx/Dialect/Epilogue.h"
#include "Kx/Planning/GemmProblem.h"
#include "Kx/Planning/PlanQr.h"
#include "Kx/Runtime/TuningFile.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

static std::string getKey(MatmulOp op) {
  GemmProblem problem = GemmProblem::of(op);
  return llvm::formatv(
      "matmul {0}x{1}x{2}x{3} {4},{5}->{6} {7}{8} {9}{10}{11}", *problem.batch,
      *problem.m, *problem.n, *problem.k, problem.input,
      getElementTypeOrSelf(op.getB()), problem.output,
      problem.transposeA ? 't' : 'n', problem.transposeB ? 't' : 'n',
      stringifyPrecision(problem.precision == Precision::Fast &&
                                 !getPartType(problem.input).isF32()
                             ? Precision::Full
                             : problem.precision),
      problem.hasC ? " c" : "",
      problem.hasEpilogue ? " epilogue " + getEpilogueDigest(op) : "");
}

static std::string getKey(HouseholderOpInterface op) {
  QrProblem problem = QrProblem::of(op, Backend::Auto);
  return llvm::formatv("qr {0}x{1}x{2} {3} {4}", *problem.batch, *problem.rows,
                       *problem.columns, problem.element,
                       stringifyPrecision(problem.precision == Precision::Fast
                                              ? Precision::Fast
                                              : Precision::Full));
}

std::optional<std::string> getTuningKey(Operation *op) {
  for (Type type : op->getOperandTypes())
    if (auto shaped = dyn_cast<ShapedType>(type);
        shaped && (!shaped.hasStaticShape() || shaped.getNumElements() == 0))
      return std::nullopt;
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return getKey(matmul);
  if (auto qr = dyn_cast<HouseholderOpInterface>(op);
      qr && !op->hasTrait<ReadsFactors>())
    return getKey(qr);
  return std::nullopt;
}

/// Null unless `text` is a dictionary that suits the op of `problem`.
static DictionaryAttr parseChoice(StringRef problem, StringRef text,
                                  MLIRContext *context) {
  auto choice =
      dyn_cast_if_present<DictionaryAttr>(parseAttribute(text, context));
  bool isQr = problem.starts_with("qr ");
  auto isValid = [&](NamedAttribute attribute) {
    if (attribute.getName() == "algorithm")
      return !isQr && isa<AlgorithmAttr>(attribute.getValue());
    auto list = dyn_cast<ArrayAttr>(attribute.getValue());
    return attribute.getName() == "schedules" && list && list.size() == 1 &&
           (isQr ? isa<QrScheduleAttr>(list[0])
                 : isa<GemmAttr, ThreadGemmAttr, WarpgroupGemmAttr>(list[0]));
  };
  return choice && choice.size() == 1 && isValid(*choice.begin()) ? choice
                                                                  : nullptr;
}

/// Whether `choice` has no larger clusters than the planner may choose.
static bool fitsClusters(DictionaryAttr choice, const Chip &chip) {
  auto check = [&](KernelScheduleInterface kernel) {
    return WalkResult(success(kernel.getClusterBlocks() <= chip.clusterBlocks));
  };
  return !choice.walk(check).wasInterrupted();
}

FailureOr<TunedChoices> loadTunedChoices(StringRef path, const Chip &chip,
                                         StringRef platform, Location loc) {
  std::vector<::kx::tuning::Entry> entries;
  if (std::string error = ::kx::tuning::read(path.str(), entries);
      !error.empty())
    return emitError(loc) << error;
  llvm::erase_if(entries, [&](const ::kx::tuning::Entry &entry) {
    StringRef kind = StringRef(entry.problem).split(' ').first;
    return (kind != "matmul" && kind != "qr") || entry.chip != chip.name ||
           (!platform.empty() && entry.platform != platform);
  });

  TunedChoices choices;
  for (const ::kx::tuning::Entry &entry : entries) {
    if (entry.platform != entries.front().platform)
      return emitError(loc)
             << path << " has entries for '" << entries.front().platform
             << "' and for '" << entry.platform << "'; name one as 'platform'";
    DictionaryAttr choice =
        parseChoice(entry.problem, entry.choice, loc.getContext());
    if (!choice)
      return emitError(loc)
             << path << ":" << entry.line << ": damaged tuning database: '"
             << entry.choice << "' is no choice for " << entry.problem;
    if (fitsClusters(choice, chip))
      choices[entry.problem] = choice;
  }
  return choices;
}

} // namespace mlir::kx
