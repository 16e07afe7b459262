//===- GramStages.cpp - The stages of a wide Gram panel -------------------===//

#include "Lowerings.h"
#include "MatmulLaunch.h"
#include "Stage.h"

#include "Kx/Kernels/Qr/Gram/WideGram.h"

namespace mlir::kx {

/// Fewer elements are not worth a block of their own.
static constexpr int kMinBlockEntries = 128 * 128;
/// Up to rows of so many bytes, two blocks share a multiprocessor.
static constexpr int kMaxNarrowBytes = 256;
static constexpr int kHalfRegisters = 128;

template <typename OpTy>
static FailureOr<WideGramOptions> getOptions(OpTy op, Operands &operands) {
  int columns = op.getSchedule().getColumns();
  if (failed(checkWidth(operands.kernel, op, op.getA(), columns)))
    return failure();
  return WideGramOptions{columns, operands.chip.hasWideF64Mma,
                         operands.chip.sharedBytes};
}

template <typename OpTy>
static int countResident(OpTy op) {
  return op.getSchedule().getColumns() * countWords(op.getA()) * 4 <=
                 kMaxNarrowBytes
             ? 2
             : 1;
}

/// The blocks that divide the rows of each matrix.
template <typename OpTy>
static Int countSharers(OpTy op, Operands &operands) {
  WideGramAttr schedule = op.getSchedule();
  Ints sizes = operands.getLayout(op.getA()).sizes;
  Int most = ceilDiv(sizes[1], kMinBlockEntries / schedule.getColumns() /
                                   countParts(getComputeType(op.getA())));
  return max(
      min(countResident(op) * schedule.getBlocks() / max(sizes[0], 1), most),
      1);
}

/// Returns what gives a matrix's `first`, if `op` has any.
template <typename OpTy>
static auto passFirst(OpTy op, Operands &operands) {
  std::optional<Batch> all;
  if (op.getFirst())
    all = operands.passBatch(op.getFirst());
  return [=](Int i) {
    return all ? std::optional(FirstTry((*all)[i])) : std::nullopt;
  };
}

/// With several blocks for a matrix, a second launch adds their sums.
LogicalResult lowerFormGram(KernelOp kernel, FormGramOp op,
                            KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  FailureOr<WideGramOptions> options = getOptions(op, launch);
  if (failed(options))
    return failure();
  Builder &host = launch.getHost();
  Ints sizes = launch.getLayout(op.getA()).sizes;
  Type wide = getComputeType(op.getG());
  int64_t order = options->columns;
  Value scratch = ScratchOp::create(
      host, MemRefType::get({order * order * getElementBytes(wide) *
                             countResident(op) * op.getSchedule().getBlocks()},
                            host.getI8Type()));
  // Ranges start at whole lines, whichever way the matrix lies.
  constexpr int kRowMultiple = 32;
  Int height = max(
      roundUp(ceilDiv(sizes[1], countSharers(op, launch)), kRowMultiple), 1);
  HostSplit split{scratch,
                  wide,
                  max(ceilDiv(sizes[1], height), 1),
                  height,
                  host.index(order),
                  host.index(order),
                  /*isUpper=*/true};

  Batch a = launch.passBatch(op.getA()), g = launch.passBatch(op.getG());
  GemmSplit ranges = split.pass(launch);
  auto getFirst = passFirst(op, launch);
  Selection selection = launch.passSelection();
  auto emit = [&](const Team &team, Int task) {
    Int matrix = task / ranges.count.toI32(),
        range = task % ranges.count.toI32();
    Int top = range * ranges.tiles;
    Matrix rows = a[matrix].from(top, task.constant(0));
    rows.rows = min(rows.rows, ranges.tiles);
    team.getBuilder().when(selection.contains(matrix), [&] {
      formGram(team, *options, rows, top, getFirst(matrix),
               select(ranges.count == 1, g[matrix],
                      ranges.partials[range * a.size + matrix]));
    });
  };
  if (failed(
          launchAlone({.tasks = select(sizes[2] > 0, sizes[0] * split.count, 0),
                       .emit = emit,
                       .warps = kWideGramWarps,
                       .registers = countResident(op) > 1 ? kHalfRegisters : 0},
                      launch)))
    return failure();
  return split.launchSum(kernel, kernels, op.getG());
}

FailureOr<Stage> prepare(FactorGramOp op, Operands &operands) {
  FailureOr<WideGramOptions> options = getOptions(op, operands);
  if (failed(options))
    return failure();
  options->columns = std::max(options->columns, kWideGramStep);
  Batch a = operands.passBatch(op.getA()), g = operands.passBatch(op.getG());
  Batch h = operands.passBatch(op.getH());
  Batch flags = operands.passBatch(op.getFailed());
  auto getFirst = passFirst(op, operands);
  std::optional<Batch> tau, again;
  if (op.getAgain())
    again = operands.passBatch(op.getAgain());
  if (op.getTau())
    tau = operands.passBatch(op.getTau());
  // A thread has half a row, and one column of eight in the making.
  constexpr int kOtherEntries = 40, kOtherRegisters = 40;
  int entries = options->columns / 2 + kOtherEntries;
  return Stage{
      .tasks = operands.getSize(op.getA(), 0),
      .emit =
          [=, options = *options, positive = op.getPositive()](const Team &team,
                                                               Int i) {
            factorGram(team, options,
                       {a[i], g[i], h[i], flags[i].data,
                        tau ? std::optional((*tau)[i]) : std::nullopt,
                        getFirst(i),
                        again ? std::optional((*again)[i].data) : std::nullopt,
                        positive});
          },
      .warps = options->columns / kWideGramStep,
      .registers = entries * countWords(op.getG()) + kOtherRegisters,
      .getMatrix = std::identity()};
}

FailureOr<Stage> prepare(MultiplyUpperOp op, Operands &operands) {
  FailureOr<WideGramOptions> options = getOptions(op, operands);
  if (failed(options))
    return failure();
  Batch a = operands.passBatch(op.getA()), m = operands.passBatch(op.getM());
  Batch d = operands.passBatch(op.getD());
  Ints sizes = operands.getLayout(op.getA()).sizes;
  auto getFirst = passFirst(op, operands);
  Int sharers = countSharers(op, operands);
  Int count = operands.pass(sharers).toI32();
  Int tasks = select(min(sizes[1], sizes[2]) > 0, sizes[0] * sharers, 0);
  return Stage{
      .tasks = tasks,
      .emit =
          [=, options = *options](const Team &team, Int task) {
            Int i = task / count;
            multiplyUpper(team, options, a[i], m[i], getFirst(i), d[i],
                          task % count, count);
          },
      .warps = kWideGramWarps,
      .registers = countResident(op) > 1 ? kHalfRegisters : 0,
      .getMatrix = [=](Int task) { return task / count; },
      .grid =
          LaunchGrid{tasks, tasks.constant(int64_t{kWideGramWarps} * kWarpSize),
                     tasks.constant(1)}};
}

} // namespace mlir::kx
