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

static int getOuterOfQ(QrScheduleAttr schedule) {
  return schedule.getQOuter() ? schedule.getQOuter() : schedule.getOuter();
}

static WyStorage makeStorage(Value h, Int k, QrScheduleAttr schedule,
                             Int columns, bool staysInH) {
  // With the usual budget, a slice stays in L2.
  constexpr int kSlicesInBudget = 8;
  Builder &b = k.getBuilder();
  Type element = getComputeType(h);
  int outer = getOuterOfQ(schedule);
  if (!staysInH)
    return {
        schedule.getWyForm(), element, getSize(b, h, 0), getSize(b, h, 1), k,
        min(k, outer),        columns};
  int64_t rows = schedule.getBudget().getBytes() / kSlicesInBudget / outer /
                 getElementBytes(element);
  return {h, k, min(k, outer), columns, b.index(std::max<int64_t>(rows, 1))};
}

BlockReflectors::BlockReflectors(Value h, Value tau, QrScheduleAttr schedule,
                                 Int columns, PrecisionAttr precision,
                                 bool staysInH)
    : b(columns.getBuilder()), h(h), tau(tau),
      update(schedule.getQUpdate() ? schedule.getQUpdate()
                                   : schedule.getUpdate()),
      sums(getSumPrecision(precision)), outer(getOuterOfQ(schedule)),
      m(getSize(b, h, 1)), k(getSize(b, tau, 1)),
      storage(makeStorage(h, k, schedule, columns, staysInH)) {}

Int BlockReflectors::countBytes(QrScheduleAttr schedule, Type element, Int m,
                                Int n, Int columns) {
  Int k = min(m, n);
  return WyStorage::countBytes(schedule.getWyForm(), element, m, k,
                               min(k, getOuterOfQ(schedule)), columns);
}

void BlockReflectors::build(Int first) {
  auto buildWy = [&](Span reflectors) {
    Value panel =
        getWindow(h, {Span::between(reflectors.offset, m), reflectors});
    WyFactors factors = getFactors(reflectors);
    factors.use(
        b, [&] { factors.build(b, panel, getWindow(tau, reflectors), sums); });
  };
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
  forEachBlock(/*backward=*/!transpose, [&](Span block, Bool isFirst) {
    Span rows = Span::between(block.offset, m);
    Value target = getWindow(d, {rows, columns});
    Value source = c == d
                       ? target
                       : selectMatrices(isFirst & !isCopied,
                                        getWindow(c, {rows, columns}), target);
    WyFactors factors = getFactors(block);
    factors.use(b, [&] {
      factors.apply(b, source, target, update, /*inverse=*/!transpose, sums);
    });
  });
}

void BlockReflectors::form(Value q, bool positive) {
  Int batch = getSize(b, q, 0), columns = getSize(b, q, 2);
  // Q may take the place of H.
  Value signs = positive ? allocate({batch, k}, getComputeType(h)) : Value();
  if (positive)
    memref::CopyOp::create(b, getDiagonal(h, k), signs);
  forEachBlock(/*backward=*/true, [&](Span block, Bool isFirst) {
    Span rows = Span::between(block.offset, m);
    Span rest = Span::between(block.offset, columns);
    Int order = select(isFirst, rest.size, block.size);
    getFactors(block).expand(b, getWindow(q, {rows, rest}), order, update);
  });
  if (!positive)
    return;
  Layout repeated{b.index(0), {batch, m, k}, {k, b.index(0), b.index(1)}};
  FlipColumnsOp::create(b, repeated.applyTo(signs),
                        getWindow(q, {Span::first(m), Span::first(k)}));
  deallocate(b, signs);
}

} // namespace mlir::kx
