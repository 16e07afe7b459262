//===- QrStages.cpp - QR and its Q under one schedule ---------------------===//

#include "QrStages.h"

#include "BlockedQr.h"
#include "GramStages.h"
#include "Slices.h"

#include "Kx/Planning/PlanQr.h"

namespace mlir::kx {

//===----------------------------------------------------------------------===//
// The budget
//===----------------------------------------------------------------------===//

/// The bytes that the temporaries of `op` may take.
static Int countAllowed(Builder &b, Operation *op, BudgetAttr budget) {
  Value a = op->getOperand(0);
  Ints sizes = getSizes(b, a);
  return sizes[0] * sizes[1] * sizes[2] *
             (getElementBytes(getComputeType(a)) / 4) +
         budget.getBytes();
}

/// Whether temporaries that only save time may take `more` beside the `bytes`
/// of a matrix. They must not break a `budget` that one would keep without
/// them.
static Bool mayAdd(Operation *op, BudgetAttr budget, Int bytes, Int more) {
  Builder &b = bytes.getBuilder();
  if (!budget || (more == 0).isAlways())
    return b.boolean(true);
  Int allowed = countAllowed(b, op, budget);
  return (bytes + more <= allowed) | (bytes > allowed);
}

/// Runs `body` on each stream's part of each slice of the batch of `op`. A
/// slice's temporaries, of `bytes` for each matrix, take at most `allowed`.
template <typename OpTy>
static void keepWithin(OpTy op, QrScheduleAttr schedule, Int allowed, Int bytes,
                       function_ref<void(OpTy)> body) {
  forEachSlice<OpTy>(op, max(allowed / max(bytes, 1), 1), [&](OpTy slice) {
    forEachStream(bytes.getBuilder(), slice, schedule, body);
  });
}

/// For an op that uses Q: keeps any budget of the `schedule`.
template <typename OpTy>
static void keepBudget(OpTy op, QrScheduleAttr schedule, Int bytes,
                       function_ref<void(OpTy)> body) {
  Builder &b = bytes.getBuilder();
  BudgetAttr budget = schedule.getBudget();
  if (!budget)
    return forEachStream(b, op, schedule, body);
  keepWithin(op, schedule, countAllowed(b, op, budget), bytes, body);
}

/// For an op that only factors: keeps the size of A, and kSpareBytes. The
/// padding of V can be many times as large as a narrow matrix, and the Gram
/// matrices as a short one.
template <typename OpTy>
static void keepSizeOfA(OpTy op, QrScheduleAttr schedule, const QrSizes &sizes,
                        function_ref<void(OpTy)> body) {
  if (!schedule.getPanel())
    return body(op);
  auto [batch, m, n] = sizes;
  Type element = getComputeType(op.getA());
  Int allowed = batch * m * n * getElementBytes(element) + kSpareBytes;
  Int factors = QrBounds(op.getA()).isOnePanel(schedule)
                    ? m.constant(0)
                    : countFactorBytes(schedule, element, m, n);
  Int gram = countGramBytes(schedule.getGram(), element, n);
  // A try of the whole matrix is over before V and T are needed.
  Int bytes = schedule.triesWhole() ? max(factors, gram) : factors + gram;
  keepWithin(op, schedule, allowed, bytes, body);
}

//===----------------------------------------------------------------------===//
// QR, and Q from H
//===----------------------------------------------------------------------===//

static ArrayAttr listAlone(QrScheduleAttr schedule) {
  return ArrayAttr::get(schedule.getContext(), {schedule});
}

void emitStages(QrOp op, QrScheduleAttr schedule, const QrSizes &sizes) {
  Int m = sizes.m, n = sizes.n;
  QrBounds bounds(op.getA());
  keepSizeOfA<QrOp>(op, schedule, sizes, [&](QrOp part) {
    Int batch = getSize(m.getBuilder(), part.getA(), 0);
    emitQrStages({part.getA(), part.getH(), part.getTau(), batch, m, n, bounds,
                  op.getPrecisionAttr()},
                 schedule);
  });
}

/// An op that multiplies `columns` columns by the reflectors of its H.
template <typename OpTy>
static void useReflectors(OpTy op, QrScheduleAttr schedule, Int columns,
                          PrecisionAttr precision,
                          function_ref<void(OpTy, BlockReflectors &)> use) {
  Builder &b = columns.getBuilder();
  if (!schedule.getPanel())
    return cast<OpTy>(b.clone(*op)).setSchedulesAttr(listAlone(schedule));
  Ints sizes = getSizes(b, op.getH());
  Bool rebuilds = BlockReflectors::areWorthRebuilding(
      schedule, sizes[0], sizes[1], sizes[2], columns);
  Int bytes =
      BlockReflectors::countBytes(schedule, getComputeType(op.getH()), sizes[1],
                                  sizes[2], columns, rebuilds);
  Int halves =
      BlockReflectors::countHalvesBytes(schedule, sizes[1], sizes[2], columns);
  Bool mayHalve = mayAdd(op, schedule.getBudget(), bytes, halves);
  bytes = bytes + select(mayHalve, halves, 0);
  keepBudget<OpTy>(op, schedule, bytes, [&](OpTy part) {
    auto useAs = [&](Keeping keeping) {
      BlockReflectors reflectors(part.getH(), part.getTau(), schedule, columns,
                                 precision, keeping, mayHalve);
      reflectors.build(b.index(0));
      use(part, reflectors);
    };
    b.when(
        rebuilds, [&] { useAs(Keeping::Rebuilt); },
        [&] { useAs(Keeping::Stored); });
  });
}

void emitStages(FormQOp op, QrScheduleAttr schedule, const QrSizes &sizes) {
  useReflectors<FormQOp>(op, schedule, sizes.n, PrecisionAttr(),
                         [](FormQOp part, BlockReflectors &reflectors) {
                           reflectors.form(part.getQ(), part.getPositive());
                         });
}

void emitStages(ApplyQOp op, QrScheduleAttr schedule, const QrSizes &sizes) {
  useReflectors<ApplyQOp>(
      op, schedule, getSize(sizes.m.getBuilder(), op.getC(), 2),
      op.getPrecisionAttr(), [](ApplyQOp part, BlockReflectors &reflectors) {
        reflectors.apply(part.getC(), part.getD(), part.getTranspose());
      });
}

//===----------------------------------------------------------------------===//
// Both in one op
//===----------------------------------------------------------------------===//

namespace {
/// Where H is factored, unless it is a result.
struct Home {
  Bool isInR, isInQ, isOwn;
};
} // namespace

/// An output of H's shape can hold it until the kept V and T stand in for it,
/// or under a wide schedule until Q has been used. With `positive`, R is not
/// extracted in place.
static Home findHome(FusedQrOp op, QrScheduleAttr schedule, Int m, Int n) {
  Bool never = m.getBuilder().boolean(false);
  if (op.getH())
    return {never, never, never};
  bool hasR = op.getR() && !op.getPositive() &&
              (schedule.getPanel() || schedule.isWideTile());
  bool hasQ = op.getQ() && schedule.getPanel();
  Bool isInR = hasR ? m <= n : never, isInQ = hasQ ? m >= n : never;
  return {isInR, isInQ, hasR && hasQ ? never : !(isInR | isInQ)};
}

/// The most columns that Q multiplies.
static Int countColumns(FusedQrOp op, Int n) {
  return op.getD() ? max(n, getSize(n.getBuilder(), op.getD(), 2)) : n;
}

static void emitFused(FusedQrOp op, QrScheduleAttr schedule, Int m, Int n,
                      const QrBounds &bounds, const Home &home, Keeping keeping,
                      bool triesGram, Bool mayGoFar) {
  Builder &b = m.getBuilder();
  Int batch = getSize(b, op.getA(), 0);
  Type element = getComputeType(op.getA());
  Value h = op.getH(), tau = op.getTau(), q = op.getQ(), d = op.getD();
  Value ownH, ownTau;
  if (!home.isOwn.isNever())
    h = ownH =
        allocate({batch * select(home.isOwn, b.index(1), 0), m, n}, element);
  for (auto [isHome, output] :
       {std::pair<Bool, Value>(home.isInQ, q), {home.isInR, op.getR()}})
    if (!isHome.isNever())
      h = h ? selectMatrices(isHome, output, h) : output;
  if (!tau)
    tau = ownTau = allocate({batch, min(m, n)}, element);

  std::optional<BlockReflectors> kept;
  auto keep = [&] {
    kept.emplace(h, tau, schedule, countColumns(op, n), op.getPrecisionAttr(),
                 keeping, mayGoFar);
  };
  bool rebuilds = keeping == Keeping::Rebuilt;
  if (schedule.getPanel() && op.usesQ() && !rebuilds)
    keep();
  emitQrStages({op.getA(), h, tau, batch, m, n, bounds, op.getPrecisionAttr(),
                triesGram, mayGoFar},
               schedule, kept ? &*kept : nullptr);
  if (rebuilds)
    keep();
  auto extractFrom = [&](Value source) {
    ExtractROp::create(b, TypeRange(), source, op.getR(), /*complete=*/false,
                       op.getPositive());
  };
  // Extracting R in place overwrites V.
  bool readsH = rebuilds || schedule.isWideTile();
  auto extractInPlace = [&] {
    b.when(home.isInR, [&] { extractFrom(op.getR()); });
  };
  if (op.getR())
    b.when(!home.isInR, [&] { extractFrom(h); });
  if (!readsH)
    extractInPlace();
  if (d && kept)
    kept->apply(op.getC(), d, op.getTranspose());
  else if (d)
    ApplyQOp::create(b, TypeRange(), h, tau, op.getC(), d, /*right=*/false,
                     op.getTranspose(), listAlone(schedule), PrecisionAttr());
  if (q && kept)
    kept->form(q, op.getPositive());
  else if (q)
    FormQOp::create(b, TypeRange(), h, tau, q, /*complete=*/false,
                    op.getPositive(), listAlone(schedule));
  if (readsH)
    extractInPlace();
  deallocate(b, {ownH, ownTau});
}

/// Whether the Gram matrix can give all the results, with no H between.
static bool skipsReflectors(FusedQrOp op, QrScheduleAttr schedule) {
  if (!schedule.getGram() || op.needsReflectors())
    return false;
  QrBounds bounds(op.getA());
  return schedule.triesWhole() ||
         (bounds.isTall() &&
          bounds.columns.isAtMost(schedule.getGram().getColumns()));
}

void emitStages(FusedQrOp op, QrScheduleAttr schedule, const QrSizes &sizes) {
  Int m = sizes.m, n = sizes.n;
  Builder &b = m.getBuilder();
  QrBounds bounds(op.getA());
  Home home = findHome(op, schedule, m, n);
  bool isDirect = skipsReflectors(op, schedule);
  Bool never = b.boolean(false), keepsVInH = never, mayGoFar = !never;
  Bool rebuilds =
      op.usesQ() ? BlockReflectors::areWorthRebuilding(schedule, sizes.batch, m,
                                                       n, countColumns(op, n))
                 : never;
  auto emitReflectors = [&](FusedQrOp part) {
    auto emitAs = [&](Keeping keeping, const Home &where) {
      emitFused(part, schedule, m, n, bounds, where, keeping, !isDirect,
                mayGoFar);
    };
    b.when(
        keepsVInH, [&] { emitAs(Keeping::InH, {never, !never, never}); },
        [&] {
          b.when(
              rebuilds, [&] { emitAs(Keeping::Rebuilt, home); },
              [&] { emitAs(Keeping::Stored, home); });
        });
  };
  auto emit = [&](FusedQrOp part) {
    if (!isDirect)
      return emitReflectors(part);
    tryGram(
        b, schedule.getGram(), part.getA(),
        {.r = part.getR(), .q = part.getQ(), .positive = part.getPositive()},
        [&] { emitReflectors(part); });
  };
  if (!op.usesQ())
    return keepSizeOfA<FusedQrOp>(op, schedule, sizes, emit);
  BudgetAttr budget = schedule.getBudget();
  if (!budget || !schedule.getPanel())
    return forEachStream<FusedQrOp>(b, op, schedule, emit);

  Type element = getComputeType(op.getA());
  auto countKept = [&] {
    return BlockReflectors::countBytes(schedule, element, m, n,
                                       countColumns(op, n), rebuilds);
  };
  // No slice is smaller than one matrix.
  if (isa<StreamedAttr>(schedule.getPanel())) {
    Bool exceeds = countKept() > countAllowed(b, op, budget);
    keepsVInH = home.isInQ & exceeds;
    if (!bounds.isTall())
      rebuilds = (m < n) & exceeds;
  }
  Int kept = countKept();
  Int bytes = kept + (select(home.isOwn, m * n, 0) + min(m, n)) *
                         getElementBytes(element);
  bytes = bytes + countGramBytes(schedule.getGram(), element, n);
  if (schedule.getFarColumns() || !rebuilds.isNever()) {
    // Rebuilt factors take the room that the factorization's own have left.
    Int far = countFarBytes(schedule, element, m, n);
    far = select(rebuilds,
                 max(far + countFactorBytes(schedule, element, m, n) - kept,
                     BlockReflectors::countHalvesBytes(schedule, m, n,
                                                       countColumns(op, n))),
                 far);
    mayGoFar = rebuilds | mayAdd(op, budget, bytes, far);
    bytes = bytes + select(mayGoFar, far, 0);
  }
  keepBudget<FusedQrOp>(op, schedule, bytes, emit);
}

} // namespace mlir::kx
