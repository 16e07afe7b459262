//===- WyStorage.cpp - The temporaries that hold V and T ------------------===//

#include "WyStorage.h"

namespace mlir::kx {

/// Rows of whole 16-byte words let the matmuls use their widest loads.
static constexpr int kRowMultiple = 4;

WyStorage::WyStorage(WyForm form, Type element, Int batch, Int rows,
                     Int reflectors, Int width, Int columns)
    : b(batch.getBuilder()), form(form), rows(rows) {
  if (form == WyForm::Split) {
    Int blocks = ceilDiv(reflectors, kSplitWidth);
    v = allocate({batch, blocks, getSplitLength(rows)}, b.getF16Type());
    t = allocate({batch, blocks, b.index(kSplitTile)}, b.getF16Type());
    return;
  }
  v = allocate({batch, rows, roundUp(reflectors, kRowMultiple)}, element);
  if (form == WyForm::Stacked) {
    t = allocate({batch, reflectors, b.index(kSplitWidth)}, element);
    return;
  }
  t = allocate({batch, reflectors, roundUp(width, kRowMultiple)}, element);
  work = allocate({batch, 2 * width, roundUp(columns, kRowMultiple)}, element);
}

WyFactors WyStorage::get(Span places, Int top) const {
  if (form != WyForm::Split) {
    Int width = form == WyForm::Plain ? places.size : b.index(kSplitWidth);
    return {form, getWindow(v, {Span::between(top, rows), places}),
            getWindow(t, {places, Span::first(width)}), work};
  }
  Span blocks{places.offset / kSplitWidth, ceilDiv(places.size, kSplitWidth)};
  return {form, getWindow(v, {blocks, Span::first(getSize(b, v, 2))}),
          getWindow(t, {blocks, Span::first(getSize(b, t, 2))})};
}

/// The part of the room for work that an update of `c` takes, or null.
static Value getWork(Builder &b, const WyFactors &factors, Value c) {
  if (!factors.work)
    return {};
  return getWindow(factors.work, {Span::first(2 * getSize(b, factors.v, 2)),
                                  Span::first(getSize(b, c, 2))});
}

void WyFactors::build(Builder &b, Value h, Value tau,
                      PrecisionAttr precision) const {
  BuildWyOp::create(b, h, tau, v, t, work ? precision : nullptr, form);
}

void WyFactors::apply(Builder &b, Value c, Value d, FusedUpdateAttr kernel,
                      bool inverse, PrecisionAttr precision) const {
  ApplyWyOp::create(b, v, t, c, d, getWork(b, *this, d), kernel, inverse,
                    work ? precision : nullptr, form);
}

void WyFactors::expand(Builder &b, Value q, Int order,
                       FusedUpdateAttr kernel) const {
  ExpandWyOp::create(b, v, t, q, order.getValue(), getWork(b, *this, q), kernel,
                     form);
}

} // namespace mlir::kx
