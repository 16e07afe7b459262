//===- BlockReflectors.cpp - Q as a list of WY blocks ---------------------===//

#include "BlockReflectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

PrecisionAttr getSumPrecision(PrecisionAttr precision) {
  bool isSpecial =
      precision && (precision.getValue() == Precision::Compensated ||
                    precision.getValue() == Precision::Normwise);
  return isSpecial ? precision : PrecisionAttr();
}

Bool hasFarColumns(QrScheduleAttr schedule, Int m, Int n) {
  if (!schedule.getFarColumns())
    return m.getBuilder().boolean(false);
  return min(m, n) >= QrScheduleAttr::getLeastFarOrder(schedule.getOuter());
}

static int getOuterOfQ(QrScheduleAttr schedule, Keeping keeping) {
  return schedule.getQOuter() && keeping == Keeping::Stored
             ? schedule.getQOuter()
             : schedule.getOuter();
}

static WyStorage makeStorage(Value h, Int k, QrScheduleAttr schedule,
                             Int columns, Keeping keeping) {
  // With the usual budget, a slice stays in L2.
  constexpr int kSlicesInBudget = 8;
  Builder &b = k.getBuilder();
  Type element = getComputeType(h);
  int outer = getOuterOfQ(schedule, keeping);
  if (keeping == Keeping::Rebuilt)
    return {WyForm::Plain,  element,        getSize(b, h, 0), getSize(b, h, 1),
            b.index(outer), b.index(outer), columns};
  if (keeping == Keeping::Stored)
    return {
        schedule.getWyForm(), element, getSize(b, h, 0), getSize(b, h, 1), k,
        min(k, outer),        columns};
  int64_t rows = schedule.getBudget().getBytes() / kSlicesInBudget / outer /
                 getElementBytes(element);
  return {h, k, min(k, outer), columns, b.index(std::max<int64_t>(rows, 1))};
}

static Bool takesHalves(QrScheduleAttr schedule, Int m, Int n, Int columns) {
  return schedule.getHalves() ? hasFarColumns(schedule, m, n) &
                                    (columns >= schedule.getFarColumns())
                              : m.getBuilder().boolean(false);
}

BlockReflectors::BlockReflectors(Value h, Value tau, QrScheduleAttr schedule,
                                 Int columns, PrecisionAttr precision,
                                 Keeping keeping, Bool mayHalve)
    : b(columns.getBuilder()), h(h), tau(tau), schedule(schedule),
      keeping(keeping), sums(getSumPrecision(precision)),
      outer(getOuterOfQ(schedule, keeping)), m(getSize(b, h, 1)),
      k(getSize(b, tau, 1)), hasHalves(b.boolean(false)),
      storage(makeStorage(h, k, schedule, columns, keeping)) {
  if (keeping == Keeping::Stored)
    update =
        schedule.getQUpdate() ? schedule.getQUpdate() : schedule.getUpdate();
  if (!update)
    hasHalves = mayHalve & takesHalves(schedule, m, k, columns);
}

Int BlockReflectors::countBytes(QrScheduleAttr schedule, Type element, Int m,
                                Int n, Int columns, Bool areRebuilt) {
  Int k = min(m, n), outer = m.constant(schedule.getOuter());
  return select(
      areRebuilt,
      WyStorage::countBytes(WyForm::Plain, element, m, outer, outer, columns),
      WyStorage::countBytes(schedule.getWyForm(), element, m, k,
                            min(k, getOuterOfQ(schedule, Keeping::Stored)),
                            columns));
}

Int BlockReflectors::countHalvesBytes(QrScheduleAttr schedule, Int m, Int n,
                                      Int columns) {
  return select(takesHalves(schedule, m, n, columns),
                HalvesStorage::countBytes(m, schedule.getOuter()), 0);
}

Bool BlockReflectors::areWorthRebuilding(QrScheduleAttr schedule, Int batch,
                                         Int m, Int n, Int columns) {
  if (!schedule.getUpdate())
    return m.getBuilder().boolean(false);
  return hasFarColumns(schedule, min(m, n), columns) &
         (batch * m * columns >= schedule.getFarEntries());
}

void BlockReflectors::withHalves(
    function_ref<void(const HalvesStorage *)> body) {
  if (hasHalves.isNever())
    return body(nullptr);
  HalvesStorage halves(schedule.getHalves(),
                       select(hasHalves, getSize(b, h, 0), 0), m, outer);
  body(&halves);
}

void BlockReflectors::withFactors(Span block, Int columns,
                                  const HalvesStorage *halves,
                                  function_ref<void(const WyFactors &)> body) {
  auto run = [&](bool isFar) {
    bool rebuilds = keeping == Keeping::Rebuilt;
    WyFactors factors = rebuilds
                            ? storage.get(Span::first(block.size), block.offset)
                            : getFactors(block);
    if (isFar)
      factors.halves = halves->get(factors.v);
    if (rebuilds)
      factors.build(b, getWindow(h, {Span::between(block.offset, m), block}),
                    getWindow(tau, block), sums);
    else if (isFar)
      factors.use(b, [&] { factors.split(b, sums); });
    body(factors);
  };
  b.when(
      hasHalves & (columns >= schedule.getFarColumns()), [&] { run(true); },
      [&] { run(false); });
}

void BlockReflectors::build(Int first) {
  auto buildWy = [&](Span reflectors) {
    Value panel =
        getWindow(h, {Span::between(reflectors.offset, m), reflectors});
    WyFactors factors = getFactors(reflectors);
    factors.use(
        b, [&] { factors.build(b, panel, getWindow(tau, reflectors), sums); });
  };
  if (keeping == Keeping::Rebuilt)
    return;
  if (update)
    return b.when(first < k, [&] { buildWy(Span::between(first, k)); });
  b.forRange(first, k, b.index(outer),
             [&](Int start) { buildWy({start, min(k - start, outer)}); });
}

/// With no reflectors there is one empty block, so that the result is written.
void BlockReflectors::forEachBlock(bool backward,
                                   function_ref<void(Span, Bool)> body) {
  Int count = max(ceilDiv(k, outer), 1);
  auto visit = [&](Int step) {
    Int start = (backward ? count - 1 - step : step) * outer;
    body({start, min(k - start, outer)}, step == 0);
  };
  if ((count == 1).isAlways())
    return visit(b.index(0));
  b.forRange(count, visit);
}

void BlockReflectors::apply(Value c, Value d, bool transpose) {
  Span columns = Span::first(getSize(b, d, 2));
  // The last block leaves the rows above it alone, so they must be in place.
  bool copies = !transpose && c != d;
  Bool isCopied = copies ? k > outer : b.boolean(false);
  b.when(isCopied, [&] { memref::CopyOp::create(b, c, d); });
  withHalves([&](const HalvesStorage *halves) {
    forEachBlock(/*backward=*/!transpose, [&](Span block, Bool isFirst) {
      Span rows = Span::between(block.offset, m);
      Value target = getWindow(d, {rows, columns});
      Value source =
          c == d ? target
                 : selectMatrices(isFirst & !isCopied,
                                  getWindow(c, {rows, columns}), target);
      withFactors(block, columns.size, halves, [&](const WyFactors &factors) {
        factors.use(b, [&] {
          factors.apply(b, source, target, update, /*inverse=*/!transpose,
                        sums);
        });
      });
    });
  });
}

void BlockReflectors::form(Value q, bool positive) {
  Int batch = getSize(b, q, 0), columns = getSize(b, q, 2);
  // Q may take the place of H.
  Value signs = positive ? allocate({batch, k}, getComputeType(h)) : Value();
  if (positive)
    memref::CopyOp::create(b, getDiagonal(h, k), signs);
  withHalves([&](const HalvesStorage *halves) {
    forEachBlock(/*backward=*/true, [&](Span block, Bool isFirst) {
      Span rows = Span::between(block.offset, m);
      Span rest = Span::between(block.offset, columns);
      Int order = select(isFirst, rest.size, block.size);
      withFactors(block, rest.size, halves, [&](const WyFactors &factors) {
        factors.expand(b, getWindow(q, {rows, rest}), order, update);
      });
    });
  });
  if (!positive)
    return;
  Layout repeated{b.index(0), {batch, m, k}, {k, b.index(0), b.index(1)}};
  FlipColumnsOp::create(b, repeated.applyTo(signs),
                        getWindow(q, {Span::first(m), Span::first(k)}));
  deallocate(b, signs);
}

} // namespace mlir::kx
