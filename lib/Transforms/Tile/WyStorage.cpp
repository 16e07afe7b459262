//===- WyStorage.cpp - The temporaries that hold V and T ------------------===//

#include "WyStorage.h"

#include "Products.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::kx {

/// Rows of whole 16-byte words let the matmuls use their widest loads.
static Int padRow(Int length, Type element) {
  return roundUp(length, getElementBytes(element) > 8 ? 2 : 4);
}

/// The rows and columns of V, of T and, if the form has it, of the room for
/// work.
static SmallVector<std::pair<Int, Int>> getShapes(WyForm form, Type element,
                                                  Int rows, Int reflectors,
                                                  Int width, Int columns) {
  if (form == WyForm::Split) {
    Int blocks = ceilDiv(reflectors, kSplitWidth);
    return {{blocks, getSplitLength(rows)},
            {blocks, rows.constant(kSplitTile)}};
  }
  std::pair v(rows, padRow(reflectors, element));
  if (form == WyForm::Stacked)
    return {v, {reflectors, rows.constant(kSplitWidth)}};
  return {v,
          {reflectors, padRow(width, element)},
          {2 * width, padRow(columns, element)}};
}

static Type getStoredType(WyForm form, Type element) {
  return form == WyForm::Split ? Float16Type::get(element.getContext())
                               : element;
}

Int WyStorage::countBytes(WyForm form, Type element, Int rows, Int reflectors,
                          Int width, Int columns) {
  Int count = rows.constant(0);
  for (auto [height, length] :
       getShapes(form, element, rows, reflectors, width, columns))
    count = count + height * length;
  return count * getElementBytes(getStoredType(form, element));
}

WyStorage::WyStorage(WyForm form, Type element, Int batch, Int rows,
                     Int reflectors, Int width, Int columns)
    : b(batch.getBuilder()), form(form), rows(rows) {
  for (auto [buffer, shape] :
       llvm::zip(std::array{&v, &t, &work},
                 getShapes(form, element, rows, reflectors, width, columns)))
    *buffer = allocate({batch, shape.first, shape.second},
                       getStoredType(form, element));
}

WyStorage::WyStorage(Value h, Int reflectors, Int width, Int columns,
                     Int sliceRows)
    : b(width.getBuilder()), form(WyForm::Plain), rows(getSize(b, h, 1)), v(h) {
  Type element = getComputeType(h);
  auto shapes = getShapes(form, element, rows, reflectors, width, columns);
  shapes.erase(shapes.begin());
  Int length = padRow(width, element);
  shapes.append({{width, length}, {min(sliceRows, rows), length}});
  for (auto [buffer, shape] :
       llvm::zip_equal(std::array{&t, &work, &square, &slice}, shapes))
    *buffer = allocate({getSize(b, h, 0), shape.first, shape.second}, element);
}

WyFactors WyStorage::get(Span places, Int top) const {
  if (form != WyForm::Split) {
    Int width = form == WyForm::Plain ? places.size : b.index(kSplitWidth);
    return {form,
            getWindow(v, {Span::between(top, rows), places}),
            getWindow(t, {places, Span::first(width)}),
            work,
            square,
            slice};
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

/// The first rows of `matrices`, and as many columns.
static Value getSquare(Value matrices, Int order) {
  return getWindow(matrices, {Span::first(order), Span::first(order)});
}

/// Moves R's part of the top square aside, and returns where it is.
Value WyFactors::openSquare(Builder &b) const {
  Int k = getSize(b, v, 2);
  Value saved = getSquare(square, k);
  memref::CopyOp::create(b, getSquare(v, k), saved);
  UnpackVOp::create(b, saved, getSquare(v, k));
  return saved;
}

void WyFactors::use(Builder &b, function_ref<void()> body) const {
  if (!square)
    return body();
  Value saved = openSquare(b);
  body();
  memref::CopyOp::create(b, saved, getSquare(v, getSize(b, v, 2)));
}

PlainFactors WyFactors::getPlain(PrecisionAttr precision) const {
  return {v, t, work,
          precision ? std::optional(precision.getValue()) : std::nullopt,
          halves};
}

void WyFactors::split(Builder &b, PrecisionAttr precision) const {
  getPlain(precision).split(b);
}

void WyFactors::build(Builder &b, Value h, Value tau,
                      PrecisionAttr precision) const {
  if (halves)
    return getPlain(precision).build(b, square ? v : h, tau, halves->width);
  BuildWyOp::create(b, square ? v : h, tau, v, t, precision, form);
}

void WyFactors::apply(Builder &b, Value c, Value d, FusedUpdateAttr kernel,
                      bool inverse, PrecisionAttr precision) const {
  if (halves)
    return getPlain(precision).apply(b, c, d, inverse);
  ApplyWyOp::create(b, v, t, c, d, getWork(b, *this, d), kernel, inverse,
                    precision, form);
}

/// With V1 the top square, V's own columns become I - V T V1^H. A matmul cannot
/// overwrite its factor, so each slice of V is copied first.
void WyFactors::expandInPlace(Builder &b, Value q) const {
  Int m = getSize(b, q, 1), k = getSize(b, v, 2);
  Span own = Span::first(k), rest = Span::between(k, getSize(b, q, 2));
  Value zero = getNumber(b, q, 0), minusOne = getNumber(b, q, -1);
  Value copy = openSquare(b), top = getSquare(v, k);
  b.when(rest.size > 0, [&] {
    linalg::FillOp::create(b, zero, getWindow(q, {own, rest}));
    Value others = getWindow(q, {Span::first(m), rest});
    apply(b, others, others, {}, /*inverse=*/true, {});
  });

  Value y = getSquare(work, k);
  createMatmul(b, {t, top}, y).setAdjointB();
  Int most = getSize(b, slice, 1);
  b.forRange(k, m, most, [&](Int first) {
    Span rows{first, min(m - first, most)};
    Value target = getWindow(v, {rows, own});
    Value source = getWindow(slice, {Span::first(rows.size), own});
    memref::CopyOp::create(b, target, source);
    createMatmul(b, {source, y}, target, minusOne);
  });
  memref::CopyOp::create(b, top, copy);
  linalg::FillOp::create(b, zero, top);
  linalg::FillOp::create(b, getNumber(b, q, 1), getDiagonal(top, k));
  createMatmul(b, {copy, y, top}, top, minusOne);
}

void WyFactors::expand(Builder &b, Value q, Int order,
                       FusedUpdateAttr kernel) const {
  if (square)
    return expandInPlace(b, q);
  if (halves)
    return getPlain({}).expand(b, q, order);
  ExpandWyOp::create(b, v, t, q, order.getValue(), getWork(b, *this, q), kernel,
                     form);
}

} // namespace mlir::kx
