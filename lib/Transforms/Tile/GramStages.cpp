//===- GramStages.cpp - The try at a wide panel ---------------------------===//

#include "GramStages.h"

#include "Products.h"
#include "Views.h"

namespace mlir::kx {

void tryGram(Builder &b, WideGramAttr schedule, Value a,
             const GramTargets &targets, function_ref<void()> fallBack,
             function_ref<void(function_ref<void()>)> around) {
  Int batch = getSize(b, a, 0), m = getSize(b, a, 1);
  // The workspace needs this bound, which a panel's size may not show.
  Int n = min(getSize(b, a, 2), schedule.getColumns());
  Span top = Span::first(n), rest = Span::between(n, m);
  Type element = getComputeType(a);
  Value failed = allocate(batch, b.getI32Type());
  Value g = allocate({batch, n, n}, getWideType(element));
  Value ownR =
      targets.h || targets.r ? Value() : allocate({batch, n, n}, element);
  Value square = targets.h ? targets.h : ownR ? ownR : targets.r;
  FormGramOp::create(b, a, g, schedule);
  auto factor = [&] {
    FactorGramOp::create(b, getWindow(a, {top, top}), g,
                         getWindow(square, {top, top}), failed, targets.tau,
                         targets.positive, schedule);
  };
  around ? around(factor) : factor();
  if (targets.h || targets.q)
    emitWhere(b, failed, 0, [&] {
      Span rows = targets.h ? rest : Span::first(m);
      MultiplyUpperOp::create(
          b, getWindow(a, {rows, top}), g,
          getWindow(targets.h ? targets.h : targets.q, {rows, top}), schedule);
    });
  deallocate(b, {g, ownR});
  emitWhere(b, failed, 1, fallBack);
  deallocate(b, failed);
}

Int countGramBytes(Type element, Int columns) {
  return columns * columns * getElementBytes(getWideType(element));
}

} // namespace mlir::kx
