//===- Factorizations.cpp - LAPACK's routines as Kx's ops -----------------===//

#include "Factorizations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::kx {

using Sizes = SmallVector<OpFoldResult>;

bool areOperands(ValueRange arrays, ArrayRef<int> ranks) {
  if (arrays.size() != ranks.size() || llvm::is_contained(arrays, Value()))
    return false;
  SmallVector<ArrayRef<int64_t>> batches;
  for (auto [array, rank] : llvm::zip_equal(arrays, ranks)) {
    auto type = dyn_cast<RankedTensorType>(array.getType());
    if (!type || type.getRank() < rank ||
        !isa<Float32Type, Float64Type>(getPartType(type.getElementType())) ||
        type.getElementType() != getElementTypeOrSelf(arrays.front()))
      return false;
    batches.push_back(type.getShape().drop_back(rank));
    if (failed(verifyCompatibleShape(batches.front(), batches.back())))
      return false;
  }
  return true;
}

static Sizes getSizes(ImplicitLocOpBuilder &b, Value tensor) {
  return tensor::getMixedSizes(b, b.getLoc(), tensor);
}

static Value createEmpty(ImplicitLocOpBuilder &b, const Sizes &sizes,
                         Value like) {
  return tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(like));
}

/// min(m, n).
static OpFoldResult countReflectors(ImplicitLocOpBuilder &b, Value matrices) {
  int64_t rank = cast<ShapedType>(matrices.getType()).getRank();
  Value rows = b.createOrFold<tensor::DimOp>(matrices, rank - 2);
  return getAsOpFoldResult(b.createOrFold<arith::MinSIOp>(
      rows, b.createOrFold<tensor::DimOp>(matrices, rank - 1)));
}

static int64_t getLastSize(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape().back();
}

static Value takeColumns(ImplicitLocOpBuilder &b, Value matrices,
                         int64_t count) {
  Sizes sizes = getSizes(b, matrices);
  sizes.back() = b.getIndexAttr(count);
  return b.createOrFold<tensor::ExtractSliceOp>(
      matrices, Sizes(sizes.size(), b.getIndexAttr(0)), sizes,
      Sizes(sizes.size(), b.getIndexAttr(1)));
}

static Value dropPadding(ImplicitLocOpBuilder &b, Value h, Value tau) {
  int64_t count = getLastSize(tau), columns = getLastSize(h);
  return ShapedType::isStaticShape({count, columns}) && count < columns
             ? takeColumns(b, h, count)
             : h;
}

QrOp createGeqrf(ImplicitLocOpBuilder &b, Value a) {
  Sizes sizes = getSizes(b, a);
  Value h = createEmpty(b, sizes, a);
  sizes.pop_back();
  sizes.back() = countReflectors(b, a);
  Value tau = createEmpty(b, sizes, a);
  return QrOp::create(b, TypeRange{h.getType(), tau.getType()}, a, h, tau,
                      PrecisionAttr(), ArrayAttr());
}

Value createQ(ImplicitLocOpBuilder &b, Value h, Value tau, bool complete) {
  Sizes sizes = getSizes(b, h);
  sizes.back() = complete ? sizes.rbegin()[1] : countReflectors(b, h);
  Value q = createEmpty(b, sizes, h);
  return FormQOp::create(b, q.getType(), h, tau, q, complete,
                         /*positive=*/false, ArrayAttr())
      .getResult(0);
}

Value createR(ImplicitLocOpBuilder &b, Value h, bool complete) {
  Sizes sizes = getSizes(b, h);
  if (!complete)
    sizes.rbegin()[1] = countReflectors(b, h);
  Value r = createEmpty(b, sizes, h);
  return ExtractROp::create(b, r.getType(), h, r, complete, /*positive=*/false)
      .getResult(0);
}

Value createOrgqr(ImplicitLocOpBuilder &b, Value h, Value tau) {
  Value reflectors = dropPadding(b, h, tau);
  Value q = createQ(b, reflectors, tau, /*complete=*/reflectors != h);
  return reflectors == h ? q : takeColumns(b, q, getLastSize(h));
}

Value createOrmqr(ImplicitLocOpBuilder &b, Value h, Value tau, Value c,
                  bool right, bool transpose) {
  h = dropPadding(b, h, tau);
  Value d = createEmpty(b, getSizes(b, c), c);
  return ApplyQOp::create(b, d.getType(), h, tau, c, d, right, transpose,
                          ArrayAttr(), PrecisionAttr())
      .getResult(0);
}

/// Room for min(m, n) real numbers for each matrix.
static Value createValues(ImplicitLocOpBuilder &b, Value a) {
  Sizes sizes = getSizes(b, a);
  sizes.pop_back();
  sizes.back() = countReflectors(b, a);
  return tensor::EmptyOp::create(b, sizes,
                                 getPartType(getElementTypeOrSelf(a)));
}

std::array<Value, 2> createEigh(ImplicitLocOpBuilder &b, Value a, bool upper,
                                bool wanted) {
  Value w = createValues(b, a);
  if (!wanted)
    return {EigvalshOp::create(b, w.getType(), a, w, upper, SharedColumnsAttr())
                .getResult(0)};
  Value v = createEmpty(b, getSizes(b, a), a);
  auto op = EighOp::create(b, TypeRange{w.getType(), v.getType()}, a, w, v,
                           upper, SharedColumnsAttr());
  return {op.getResult(0), op.getResult(1)};
}

std::array<Value, 3> createSvd(ImplicitLocOpBuilder &b, Value a, bool complete,
                               bool wanted) {
  Value s = createValues(b, a);
  if (!wanted)
    return {Value(),
            SvdvalsOp::create(b, s.getType(), a, s, SharedColumnsAttr())
                .getResult(0)};
  Sizes ofU = getSizes(b, a), ofVh = ofU;
  ofU.back() = complete ? ofU.rbegin()[1] : countReflectors(b, a);
  ofVh.rbegin()[1] = complete ? ofVh.back() : ofU.back();
  Value u = createEmpty(b, ofU, a), vh = createEmpty(b, ofVh, a);
  auto op = SvdOp::create(b, TypeRange{u.getType(), s.getType(), vh.getType()},
                          a, u, s, vh, complete, SharedColumnsAttr());
  return {op.getResult(0), op.getResult(1), op.getResult(2)};
}

Value createAdjoint(ImplicitLocOpBuilder &b, Value matrices) {
  Sizes sizes = getSizes(b, matrices);
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(sizes)));
  std::swap(sizes.rbegin()[1], sizes.back());
  std::swap(order.rbegin()[1], order.back());
  Value room = createEmpty(b, sizes, matrices);
  Value turned =
      linalg::TransposeOp::create(b, matrices, room, order)->getResult(0);
  if (!isComplex(matrices.getType()))
    return turned;
  auto conjugate = [](OpBuilder &inside, Location loc, ValueRange entries) {
    Value entry = complex::ConjOp::create(inside, loc, entries[0]);
    linalg::YieldOp::create(inside, loc, entry);
  };
  return linalg::MapOp::create(b, turned, room, conjugate)->getResult(0);
}

Value createSuccess(ImplicitLocOpBuilder &b, Value matrices) {
  Sizes sizes = getSizes(b, matrices);
  Value room =
      tensor::EmptyOp::create(b, ArrayRef(sizes).drop_back(2), b.getI32Type());
  Value zero = arith::ConstantOp::create(b, b.getI32IntegerAttr(0));
  return linalg::FillOp::create(b, zero, room).getResult(0);
}

Value createTrsm(ImplicitLocOpBuilder &b, Value a, Value sides,
                 TrsmFlags flags) {
  Value x = createEmpty(b, getSizes(b, sides), sides);
  return SolveTriangularOp::create(b, x.getType(), a, sides, x, flags.lower,
                                   flags.right, flags.transpose,
                                   flags.unitDiagonal,
                                   flags.conjugate && isComplex(a.getType()))
      .getResult(0);
}

} // namespace mlir::kx
