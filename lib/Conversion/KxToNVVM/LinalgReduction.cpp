//===- LinalgReduction.cpp - Launches of a linalg op that sums ------------===//
//
// Each element of the outputs has a team of threads, which share the points of
// its reduction loops and keep their sums in registers. Upstream's mapping of
// parallel loops to a GPU would give every reduction to one thread, in memory.
//
// Few elements with many terms would leave the card idle. Each then gets a team
// for each of several parts, and a second launch adds up what the parts found.
//
//===----------------------------------------------------------------------===//

#include "LinalgBody.h"

#include "Kx/Kernels/Hardware/Threads.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kx {

static constexpr int kThreads = 256;
/// A thread of a team takes at least so many points, and loads them together.
static constexpr int kPointsInFlight = 8;
/// And at least so many before a second launch pays.
static constexpr int kPointsPerPart = 64;
/// About as many threads fill a card.
static constexpr int64_t kEnoughThreads = 1 << 18;
/// The most sums of parts, for each output.
static constexpr int64_t kSlots = 1 << 15;

namespace {

/// Some loops, from the outermost in, and their extents on the device.
struct Loops {
  SmallVector<unsigned> positions;
  Ints extents;
  /// The product of the extents, on the host.
  Int count;

  Loops(ArrayRef<unsigned> positions, ArrayRef<Int> ranges,
        KernelLaunch &launch)
      : positions(positions), count(launch.getHost().index(1)) {
    for (unsigned position : positions) {
      count = ranges[position] * count;
      extents.push_back(launch.pass(max(ranges[position], 1)));
    }
  }

  /// The index of each loop in their iteration `number`.
  Ints split(Int number) const {
    Ints digits(positions.size(), number);
    for (size_t i = digits.size(); i-- > 1;) {
      digits[i - 1] = digits[i] / extents[i];
      digits[i] = digits[i] - digits[i - 1] * extents[i];
    }
    return digits;
  }

  /// The sum of two results of `split`, with carries in place of divisions.
  Ints add(ArrayRef<Int> first, ArrayRef<Int> second) const {
    Ints digits;
    for (auto [x, y] : llvm::zip_equal(first, second))
      digits.push_back(x + y);
    for (size_t i = digits.size(); i-- > 1;) {
      Bool carries = digits[i] >= extents[i];
      digits[i] = select(carries, digits[i] - extents[i], digits[i]);
      digits[i - 1] = select(carries, digits[i - 1] + 1, digits[i - 1]);
    }
    return digits;
  }

  void place(ArrayRef<Int> digits, MutableArrayRef<Int> point) const {
    for (auto [position, digit] : llvm::zip_equal(positions, digits))
      point[position] = digit;
  }
};

/// The sums of the parts of each element. Both are values of the host.
struct Parts {
  Int count;
  Value scratch;
};

class Reduction {
public:
  Reduction(linalg::LinalgOp op, ArrayRef<unsigned> parallelLoops,
            KernelLaunch &launch);

  /// The first launch. It leaves nothing to do if it returns one part.
  FailureOr<Parts> sumTerms();
  LogicalResult sumParts(const Parts &parts);

private:
  /// One thread's place. It is `member` of the team that has `task`.
  struct Seat {
    Int task, member, members;
    /// Between the threads of consecutive members.
    Int distance;
  };

  Int chooseTeamSize(Int tasks, Int terms) const;
  Seat takeSeat(Int teamSize) const;
  Registers<Scalar> getNeutralSums() const;
  /// Holds a sum of any output.
  Type getSlotType() const;
  Scalar add(size_t output, Scalar sum, Scalar term) const;
  void accumulate(Registers<Scalar> &sums, Ints point, Int first, Int step,
                  Int count) const;
  void combine(Registers<Scalar> &sums, Int member, Int members,
               Int distance) const;
  Ptr getSlot(Ptr scratch, size_t output, Int number) const;
  void store(const Registers<Scalar> &sums, ArrayRef<Int> point) const;
  LogicalResult finish(Int tasks, Int teamSize);

  mutable linalg::LinalgOp op;
  KernelLaunch &launch;
  Builder &b;
  LinalgBody body;
  Loops parallel, reduction;
  MutableArrayRef<OpOperand> outputs;
  /// For each output, the op that adds a term to it. Empty unless all outputs
  /// have one, and so may be summed in parts.
  SmallVector<Operation *> combiners;
  /// Whether consecutive terms, and not consecutive outputs, are neighbours in
  /// the first input.
  bool readsAlongSums = true;
};

} // namespace

static SmallVector<Operation *> findCombiners(linalg::LinalgOp op) {
  SmallVector<Operation *> combiners;
  for (unsigned output = 0; output < op.getNumDpsInits(); ++output) {
    SmallVector<Operation *, 4> chain;
    if (!matchReduction(op.getRegionOutputArgs(), output, chain) ||
        chain.size() != 1 || chain[0]->getResult(0).getType().isIndex() ||
        !(isa<complex::AddOp>(chain[0]) || arith::getNeutralElement(chain[0])))
      return {};
    combiners.push_back(chain[0]);
  }
  return combiners;
}

static SmallVector<unsigned> getOtherLoops(linalg::LinalgOp op,
                                           ArrayRef<unsigned> loops) {
  return llvm::filter_to_vector(
      llvm::seq(op.getNumLoops()),
      [&](unsigned loop) { return !llvm::is_contained(loops, loop); });
}

Reduction::Reduction(linalg::LinalgOp op, ArrayRef<unsigned> parallelLoops,
                     KernelLaunch &launch)
    : op(op), launch(launch), b(launch.getDevice()), body(op, launch),
      parallel(parallelLoops, body.getExtents(), launch),
      reduction(getOtherLoops(op, parallelLoops), body.getExtents(), launch),
      outputs(op->getOpOperands().take_back(op.getNumDpsInits())),
      combiners(findCombiners(op)) {
  ArrayRef<AffineExpr> indices = op.getIndexingMapsArray().front().getResults();
  readsAlongSums = indices.empty() || reduction.positions.empty() ||
                   indices.back().isFunctionOfDim(reduction.positions.back());
}

/// A power of two. It depends on the sizes alone, and so do the result's bits.
Int Reduction::chooseTeamSize(Int tasks, Int terms) const {
  Int members = launch.getHost().index(1);
  for (int size = 2; size <= kThreads && !combiners.empty(); size *= 2) {
    // A team may grow to fill the card, as long as a warp reads neighbours.
    Bool helps = tasks * size <= kEnoughThreads;
    if (readsAlongSums && size <= kWarpSize)
      helps = members.getBuilder().boolean(true);
    else if (!readsAlongSums)
      helps = helps & (min(tasks, kWarpSize) * size <= kThreads);
    members = select(helps & (terms >= int64_t{size} * kPointsInFlight / 2),
                     members.constant(size), members);
  }
  return members;
}

Reduction::Seat Reduction::takeSeat(Int teamSize) const {
  Int members = combiners.empty() ? b.i32(1) : launch.pass(teamSize).toI32();
  Int thread = getThreadIndex(b), teams = kThreads / members;
  Int first = getBlockIndex(b).toI64() * teams;
  if (readsAlongSums)
    return {first + thread / members, thread % members, members, b.i32(1)};
  return {first + thread % teams, thread / teams, members, teams};
}

Registers<Scalar> Reduction::getNeutralSums() const {
  Registers<Scalar> sums(static_cast<int>(outputs.size()), 1, b.i32(0));
  for (auto [index, output] : llvm::enumerate(outputs)) {
    Type type = getElementTypeOrSelf(output.get());
    Var<Scalar> &sum = sums(static_cast<int>(index));
    if (isComplex(type))
      sum = b.real(type, 0);
    else
      sum = {b, arith::ConstantOp::create(
                    b, combiners.empty()
                           ? b.getZeroAttr(type)
                           : *arith::getNeutralElement(combiners[index]))};
  }
  return sums;
}

Type Reduction::getSlotType() const {
  bool hasPairs = llvm::any_of(outputs, [](OpOperand &output) {
    return isComplex(output.get().getType());
  });
  return hasPairs ? Type(ComplexType::get(b.getF64Type())) : b.getI64Type();
}

Scalar Reduction::add(size_t output, Scalar sum, Scalar term) const {
  Operation *copy = b.clone(*combiners[output]);
  copy->setOperands({sum.getValue(), term.getValue()});
  return {b, copy->getResult(0)};
}

void Reduction::accumulate(Registers<Scalar> &sums, Ints point, Int first,
                           Int step, Int count) const {
  Registers<Int> digits(static_cast<int>(reduction.positions.size()), 1, first);
  digits.assign(reduction.split(first));
  Ints leap = reduction.split(step);
  auto addTerm = [&](Int) {
    reduction.place(digits.read(), point);
    SmallVector<Scalar> elements(op.getNumDpsInputs());
    elements.append(sums.read());
    sums.assign(body.evaluate(point, elements));
    digits.assign(reduction.add(digits.read(), leap));
  };
  Var<Int> next = first;
  int unrolled = body.isLong() ? kPointsInFlight / 2 : kPointsInFlight;
  Int stride = step * unrolled;
  b.forRange(first, count - (stride - step), stride, [&](Int number) {
    for (int i = 0; i < unrolled; ++i)
      addTerm(number);
    next = number + stride;
  });
  b.forRange(next, count, step, addTerm);
}

/// Leaves the team's sums in its first member. Members are `distance` apart.
void Reduction::combine(Registers<Scalar> &sums, Int member, Int members,
                        Int distance) const {
  SmallVector<Ptr> slots;
  for (int output = 0; output < sums.getRows(); ++output)
    slots.push_back(launch.getArena().allocate(getSlotType(), kThreads) +
                    getThreadIndex(b));
  Var<Int> half = members / 2;
  b.when(half > 0, [&] {
    b.doWhile([&] {
      b.when((member >= half) & (member < 2 * half), [&] {
        for (auto [slot, sum] : llvm::zip_equal(slots, sums.read()))
          slot.as(LinalgBody::getStoredType(sum.getType()))
              .store(LinalgBody::toStored(sum));
      });
      syncBlock(b);
      b.when(member < half, [&] {
        for (auto [output, slot] : llvm::enumerate(slots)) {
          Var<Scalar> &sum = sums(static_cast<int>(output));
          Ptr other = (slot + half * distance)
                          .as(LinalgBody::getStoredType(sum.getType()));
          sum = add(output, sum,
                    LinalgBody::fromStored(other.load(), sum.getType()));
        }
      });
      half = half / 2;
      return half > 0;
    });
  });
}

Ptr Reduction::getSlot(Ptr scratch, size_t output, Int number) const {
  Ptr slot = scratch.as(getSlotType()) +
             (number + static_cast<int64_t>(output) * kSlots);
  return slot.as(body.getData(outputs[output]).getElementType());
}

void Reduction::store(const Registers<Scalar> &sums,
                      ArrayRef<Int> point) const {
  for (auto [output, sum] : llvm::zip_equal(outputs, sums.read()))
    body.store(output, point, sum);
}

LogicalResult Reduction::finish(Int tasks, Int teamSize) {
  Builder &host = launch.getHost();
  return launch.finish({kThreads / kWarpSize},
                       {ceilDiv(tasks * teamSize, kThreads),
                        host.index(kThreads), host.index(1)});
}

FailureOr<Parts> Reduction::sumTerms() {
  Builder &host = launch.getHost();
  Int teamSize = chooseTeamSize(parallel.count, reduction.count);
  Parts parts{host.index(1), {}};
  if (Int some = max(parallel.count, 1); !combiners.empty())
    parts.count = max(min(min(kEnoughThreads / teamSize, kSlots) / some,
                          reduction.count / (teamSize * kPointsPerPart)),
                      1);
  Ptr scratch;
  Int partCount = b.i64(1);
  if (!(parts.count == 1).isAlways()) {
    parts.scratch = ScratchOp::create(
        host, MemRefType::get(std::ssize(outputs) * kSlots *
                                  getElementBytes(getSlotType()),
                              host.getI8Type()));
    scratch = launch.passPointer(parts.scratch);
    partCount = launch.pass(parts.count);
  }

  Int elements = launch.pass(max(parallel.count, 1));
  Int terms = launch.pass(reduction.count);
  Seat seat = takeSeat(teamSize);
  Int part = seat.task / elements, element = seat.task - part * elements;
  Bool exists = part < partCount, leads = exists & (seat.member == 0);
  Ints point(op.getNumLoops(), b.i64(0));
  parallel.place(parallel.split(element), point);

  Registers<Scalar> sums = getNeutralSums();
  b.when(leads & (part == 0), [&] {
    for (auto [index, output] : llvm::enumerate(outputs))
      sums(static_cast<int>(index)) = body.load(output, point);
  });
  b.when(exists, [&] {
    accumulate(sums, point, part * seat.members + seat.member,
               partCount * seat.members, terms);
  });
  if (!combiners.empty())
    combine(sums, seat.member, seat.members, seat.distance);
  b.when(leads, [&] {
    b.when(
        partCount == 1, [&] { store(sums, point); },
        [&] {
          for (auto [output, sum] : llvm::enumerate(sums.read()))
            getSlot(scratch, output, element * partCount + part)
                .store(LinalgBody::toStored(sum));
        });
  });
  if (failed(finish(parallel.count * parts.count, teamSize)))
    return failure();
  return parts;
}

LogicalResult Reduction::sumParts(const Parts &parts) {
  readsAlongSums = true;
  Int tasks = select(parts.count > 1, parallel.count, 0);
  Int teamSize = chooseTeamSize(tasks, parts.count);
  Ptr scratch = launch.passPointer(parts.scratch);
  Int partCount = launch.pass(parts.count), elements = launch.pass(tasks);
  Seat seat = takeSeat(teamSize);
  Bool exists = seat.task < elements;

  Registers<Scalar> sums = getNeutralSums();
  b.forRange(seat.member.toI64(), select(exists, partCount, 0),
             seat.members.toI64(), [&](Int part) {
               for (auto [output, sum] : llvm::enumerate(sums.read())) {
                 Ptr slot =
                     getSlot(scratch, output, seat.task * partCount + part);
                 sums(static_cast<int>(output)) =
                     add(output, sum,
                         LinalgBody::fromStored(slot.load(), sum.getType()));
               }
             });
  combine(sums, seat.member, seat.members, seat.distance);
  b.when(exists & (seat.member == 0), [&] {
    Ints point(op.getNumLoops(), b.i64(0));
    parallel.place(parallel.split(seat.task), point);
    store(sums, point);
  });
  return finish(tasks, teamSize);
}

LogicalResult lowerReduction(KernelOp kernel, linalg::LinalgOp op,
                             ArrayRef<unsigned> parallelLoops,
                             KernelTable &kernels) {
  KernelLaunch first(kernel, kernels);
  FailureOr<Parts> parts = Reduction(op, parallelLoops, first).sumTerms();
  if (failed(parts) || !parts->scratch)
    return parts;
  KernelLaunch second(kernel, kernels, "parts");
  return Reduction(op, parallelLoops, second)
      .sumParts(
          {Int(second.getHost(), parts->count.getValue()), parts->scratch});
}

} // namespace mlir::kx
