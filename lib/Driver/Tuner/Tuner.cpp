//===- Tuner.cpp - Finds the fastest way to run each op -------------------===//
//
// A short heat removes the slow candidates before a longer final.
//
//===----------------------------------------------------------------------===//

#include "Tuner/Tuner.h"

#include "Kx/Conversion/Pipelines.h"
#include "Kx/Planning/PlanQr.h"
#include "Kx/Planning/PlanWarpgroupGemm.h"
#include "Kx/Planning/Tuned.h"
#include "Kx/Runtime/TuningFile.h"
#include "Kx/Runtime/Turns.h"
#include "Kx/Transforms/Passes.h"
#include "Tuner/Checks.h"
#include "Tuner/Track.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Threading.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx::tuner {

static constexpr int kHeatRounds = 5, kFinalRounds = 31;
/// How much slower than the heat's winner a finalist may be.
static constexpr double kFinalistRatio = 1.1;
static constexpr size_t kMaxGemms = 3, kMaxWarpgroupGemms = 12;

/// Clears any L2 cache, and keeps the card busy while the host enqueues a call.
static constexpr int64_t kFlushBytes = 256 << 20;
static constexpr StringLiteral kFlush = R"(
func.func @flush(%x: memref<?xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%x : memref<?xf32>)
  return
})";

namespace {

struct Candidate {
  std::string name;
  DictionaryAttr choice;
  Track::Run run;
  /// Set for one of cuBLASLt's.
  std::optional<KxMatmulChoice> algorithm;
  double microseconds = 0;
};

/// The race of one op.
class Race {
public:
  Race(Operation *op, const Chip &chip, const Options &options, ReportFn report)
      : op(op), chip(chip), options(options), report(report), operands(op),
        track(options.device, operands) {}

  /// Fills `candidates` with the right ones, the fastest first.
  LogicalResult run();

  std::vector<Candidate> candidates;

private:
  SmallVector<Attribute> listSchedules();
  void enterSchedules(ArrayRef<Attribute> schedules);
  void enterLibrary(MatmulOp matmul);
  LogicalResult dropWrong();
  void runRounds(MutableArrayRef<Candidate> entrants, int rounds);

  Operation *op;
  const Chip &chip;
  const Options &options;
  ReportFn report;
  Operands operands;
  Track track;
  std::vector<std::optional<Program>> programs;
};

} // namespace

template <typename T>
static std::string print(T value) {
  return llvm::formatv("{0}", value);
}

SmallVector<Attribute> Race::listSchedules() {
  if (auto qr = dyn_cast<QrOp>(op))
    return llvm::to_vector_of<Attribute>(
        listQrSchedules(QrProblem::of(qr, Backend::Auto), chip));
  GemmProblem problem = GemmProblem::of(cast<MatmulOp>(op));
  SmallVector<Attribute> schedules;
  if (problem.backend == Backend::CublasLt)
    return schedules;
  if (ThreadGemmAttr tiny = planThreadGemm(problem))
    schedules.push_back(tiny);
  llvm::append_range(
      schedules, ArrayRef<WarpgroupGemmAttr>(listWarpgroupGemms(problem, chip))
                     .take_front(kMaxWarpgroupGemms));
  llvm::append_range(
      schedules,
      ArrayRef<GemmAttr>(listGemms(problem, chip)).take_front(kMaxGemms));
  return schedules;
}

void Race::enterSchedules(ArrayRef<Attribute> schedules) {
  mlir::Builder b(op->getContext());
  auto describe = [](std::vector<Array> &arrays) {
    return llvm::map_to_vector(arrays,
                               [](Array &array) { return array.describe(); });
  };
  auto choose = [&](Attribute schedule) {
    return b.getDictionaryAttr(
        b.getNamedAttr("schedules", b.getArrayAttr(schedule)));
  };
  SmallVector<std::string> texts;
  for (Attribute schedule : schedules)
    texts.push_back(isolate(op, describe(operands.inputs),
                            describe(operands.outputs), choose(schedule)));
  programs.resize(texts.size());
  parallelFor(op->getContext(), 0, texts.size(), [&](size_t i) {
    programs[i].emplace(texts[i], options.device, options.chip);
  });
  for (auto [schedule, program] : llvm::zip_equal(schedules, programs))
    if (program && program->getFunction())
      candidates.push_back({print(schedule), choose(schedule),
                            track.enter(*program->getFunction())});
    else if (program)
      report("  does not compile: " + print(schedule) + "\n" +
             program->getDiagnostics().rtrim());
}

void Race::enterLibrary(MatmulOp matmul) {
  std::optional<LibraryForm> form = matchLibraryForm(matmul);
  if (!form || matmul.getBackend() == Backend::Generated ||
      options.device != KX_DEVICE_CUDA || track.hasFailed())
    return;
  KxContext &context = track.getContext();
  KxMatmul problem = track.describe(matmul, *form);
  int32_t count = 0, chosen = 0;
  if (kxListMatmulCandidates(&context, &problem, &count, &chosen) ==
      KX_UNAVAILABLE) {
    report(Twine("  ") + context.message);
    context.status = KX_SUCCESS;
  }
  mlir::Builder b(op->getContext());
  for (int32_t i = 0; i < count; ++i) {
    KxMatmulChoice choice;
    if (kxDescribeMatmulCandidate(&context, &problem, i, &choice))
      return;
    auto pin =
        AlgorithmAttr::get(b.getContext(), options.platform, choice.algorithm);
    candidates.push_back({"cuBLASLt's candidate " + std::to_string(i + 1),
                          b.getDictionaryAttr(b.getNamedAttr("algorithm", pin)),
                          [&context, problem, i] {
                            kxRunMatmulCandidate(&context, &problem, i);
                          },
                          choice});
  }
}

LogicalResult Race::dropWrong() {
  FailureOr<Check> check = isa<QrOp>(op)
                               ? makeCheck(cast<QrOp>(op), operands)
                               : makeCheck(cast<MatmulOp>(op), operands);
  if (failed(check))
    return failure();
  llvm::erase_if(candidates, [&](const Candidate &candidate) {
    track.fetch(candidate.run);
    KxContext &context = track.getContext();
    if (context.status == KX_UNAVAILABLE) {
      report("  does not run: " + candidate.name + ": " + context.message);
      context.status = KX_SUCCESS;
      return true;
    }
    bool isWrong = !track.hasFailed() && !(*check)();
    if (isWrong)
      report("  wrong result: " + candidate.name);
    return isWrong;
  });
  return success();
}

/// Leaves the entrants sorted, fastest first.
void Race::runRounds(MutableArrayRef<Candidate> entrants, int rounds) {
  std::vector<double> medians =
      ::kx::tuning::timeInTurns(entrants.size(), rounds, [&](size_t i) {
        return track.timeMicroseconds(entrants[i].run);
      });
  for (auto [entrant, median] : llvm::zip_equal(entrants, medians))
    entrant.microseconds = median;
  std::ranges::sort(entrants, {}, &Candidate::microseconds);
}

LogicalResult Race::run() {
  SmallVector<Attribute> schedules = listSchedules();
  report("  compiling " + Twine(schedules.size()) + " schedules");
  enterSchedules(schedules);
  if (auto matmul = dyn_cast<MatmulOp>(op))
    enterLibrary(matmul);
  report("  checking and timing " + Twine(candidates.size()) + " candidates");
  if (failed(dropWrong()))
    return failure();

  if (options.device == KX_DEVICE_CUDA) {
    const Program &flush =
        programs.emplace_back().emplace(kFlush, options.device, options.chip);
    if (!flush.getFunction())
      return op->emitError("cannot be timed: ") << flush.getDiagnostics();
    track.setFlush(*flush.getFunction(), kFlushBytes);
    runRounds(candidates, kHeatRounds);
    auto isFinalist = [&](const Candidate &each) {
      return each.microseconds <=
             kFinalistRatio * candidates.front().microseconds;
    };
    runRounds(MutableArrayRef(candidates).take_while(isFinalist), kFinalRounds);
  } else {
    runRounds(candidates, 1);
  }
  if (track.hasFailed())
    return op->emitError("cannot be tuned: ")
           << StringRef(track.getContext().message).str();
  if (candidates.empty())
    return op->emitError("has no candidate that runs and is right");
  return success();
}

/// Stores the winner for the compiler, and cuBLASLt's best for the runtime.
static LogicalResult tuneOp(Operation *op, const std::string &key,
                            const Chip &chip, const Options &options,
                            ReportFn report) {
  if (!Operands::fitMemory(op))
    return op->emitError(
        "cannot be tuned: its operands do not fit this machine's memory");
  Race race(op, chip, options, report);
  if (failed(race.run()))
    return failure();
  std::vector<::kx::tuning::Entry> entries;
  for (const Candidate &candidate : race.candidates) {
    std::string time = llvm::formatv("{0:f1}", candidate.microseconds);
    report(llvm::formatv("  {0,10} us  {1}", time, candidate.name));
    if (entries.empty())
      entries.push_back({chip.name.str(), options.platform, key,
                         print(candidate.choice), time});
    if (entries.size() == 1 && candidate.algorithm)
      entries.push_back({chip.name.str(), options.platform,
                         candidate.algorithm->problem,
                         candidate.algorithm->algorithm, time});
  }
  std::string error = ::kx::tuning::store(options.tuningDb, entries);
  return error.empty() ? success()
                       : emitError(UnknownLoc::get(op->getContext())) << error;
}

/// A fused op takes the entry of its factorization, so that is what races.
static void keepFactorization(FusedQrOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<int64_t> shape(op.getA().getType().getShape());
  auto standIn = [&](ArrayRef<int64_t> sizes) {
    Type type = MemRefType::get(sizes, getComputeType(op.getA()));
    return UnrealizedConversionCastOp::create(b, type, ValueRange())
        .getResult(0);
  };
  Value h = standIn(shape);
  Value tau = standIn({shape[0], std::min(shape[1], shape[2])});
  QrOp::create(b, TypeRange(), op.getA(), h, tau, op.getPrecisionAttr(),
               ArrayAttr());
}

/// The ops as `--kx-plan` will meet them, one for each key.
static FailureOr<std::vector<std::pair<std::string, Operation *>>>
findProblems(ModuleOp module, const Options &options, ReportFn report) {
  PassManager pm(module.getContext(), ModuleOp::getOperationName());
  buildPlanningPipeline(pm, {.chip = options.chip,
                             .gemm = options.gemm,
                             .precision = options.precision});
  if (failed(pm.run(module)))
    return failure();

  std::vector<std::pair<std::string, Operation *>> problems;
  module.walk(keepFactorization);
  module.walk([&](Operation *op) {
    if (!isa<MatmulOp, QrOp>(op))
      return;
    std::optional<std::string> key = getTuningKey(op);
    if (!key)
      report(llvm::formatv("skipping the {0} at {1}: a size is dynamic or 0",
                           op->getName(), op->getLoc()));
    else if (!llvm::is_contained(llvm::make_first_range(problems), *key))
      problems.emplace_back(*key, op);
  });
  return problems;
}

LogicalResult tune(ModuleOp module, const Options &options, ReportFn report) {
  Location nowhere = UnknownLoc::get(module.getContext());
  if (options.device == KX_DEVICE_CPU || options.tuningDb.empty())
    return emitError(nowhere,
                     "tuning needs a database, and a GPU or the emulator");
  std::optional<Chip> chip = lookUpChip(options.chip, nowhere);
  if (!chip || (llvm::sys::fs::exists(options.tuningDb) &&
                failed(loadTunedChoices(options.tuningDb, *chip,
                                        options.platform, nowhere))))
    return failure();

  auto problems = findProblems(module, options, report);
  if (failed(problems))
    return failure();
  if (problems->empty())
    return emitError(nowhere,
                     "the program has no matmul and no QR of static shape");
  for (auto [index, problem] : llvm::enumerate(*problems)) {
    report(llvm::formatv("[{0}/{1}] {2}", index + 1, problems->size(),
                         problem.first));
    if (failed(tuneOp(problem.second, problem.first, *chip, options, report)))
      return failure();
  }
  return success();
}

} // namespace mlir::kx::tuner
