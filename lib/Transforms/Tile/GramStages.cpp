//===- GramStages.cpp - The try at a wide panel ---------------------------===//

#include "GramStages.h"

#include "Regions.h"
#include "Views.h"

namespace mlir::kx {

/// f64 has no digits to spare for it.
static bool hasSecondTry(Type element) { return getPartType(element).isF32(); }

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
  Value first, again;
  if (hasSecondTry(element)) {
    first = allocate({batch, 2 * n + 1, n}, getWideType(element));
    again = allocate(batch, b.getI32Type());
  }
  auto factor = [&](Value next) {
    FactorGramOp::create(b, getWindow(a, {top, top}), g,
                         getWindow(square, {top, top}), failed, targets.tau,
                         first, next, targets.positive, schedule);
  };
  FormGramOp::create(b, a, g, Value(), schedule);
  around ? around([&] { factor(again); }) : factor(again);
  if (again)
    emitWhere(b, again, 1, [&] {
      FormGramOp::create(b, a, g, first, schedule);
      factor(Value());
    });
  if (targets.h || targets.q)
    emitWhere(b, failed, 0, [&] {
      Span rows = targets.h ? rest : Span::first(m);
      MultiplyUpperOp::create(
          b, getWindow(a, {rows, top}), g,
          getWindow(targets.h ? targets.h : targets.q, {rows, top}),
          targets.h ? Value() : first, schedule);
    });
  deallocate(b, {g, ownR, first, again});
  emitWhere(b, failed, 1, fallBack);
  deallocate(b, failed);
}

Int countGramBytes(WideGramAttr schedule, Type element, Int n) {
  if (!schedule)
    return n.constant(0);
  Int columns = min(n, schedule.getColumns());
  Int rows = hasSecondTry(element) ? 3 * columns + 1 : columns;
  return rows * columns * getElementBytes(getWideType(element));
}

} // namespace mlir::kx
