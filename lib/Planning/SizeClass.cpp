//===- SizeClass.cpp - One program for a class of sizes -------------------===//

#include "Kx/Planning/SizeClass.h"

#include "Dialect/EachOp.h"
#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Planning/PlanWarpgroupGemm.h"
#include "QrTable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::kx {

using Predicate = arith::CmpIPredicate;

//===----------------------------------------------------------------------===//
// The classes
//===----------------------------------------------------------------------===//

/// The range of `size`, where one begins at `first` and after each of `ends`.
static SizeRange findRange(int64_t size, int64_t first, ArrayRef<int> ends) {
  for (int64_t end : ends) {
    if (size <= end)
      return {first, end};
    first = end + 1;
  }
  return {first};
}

namespace {
struct QrClass {
  SizeRange rows, columns, sides;
  int64_t minLonger = 0;
};
} // namespace

/// The class of an m x n matrix whose Q is applied to `sides` columns.
static QrClass findQrClass(int64_t m, int64_t n, int64_t sides, Type element,
                           Precision precision) {
  const QrClasses &ends = getQrClasses(element);
  int64_t longer = std::max(m, n);
  bool isNarrow = n <= kNarrowWidth;
  bool isBlocked = !isNarrow && longer > ends.square.back();
  QrClass found{.columns = findRange(n, 1, kNarrowWidth)};
  if (isNarrow) {
    found.rows = findRange(m, 1, ends.narrowRows);
    if (m > kMinGramRows)
      found.columns =
          findRange(n, 1, {kMinWideGram, kWideGramStep, kNarrowWidth});
  } else if (!isBlocked) {
    SizeRange square = findRange(longer, kNarrowWidth + 1, ends.square);
    found.rows = {1, square.max};
    found.columns.max = square.max;
    found.minLonger = square.min;
  } else {
    found.rows = findRange(m, 1, ends.blockedRows);
    if (!found.rows.max)
      found.columns = findRange(n, found.columns.min, ends.streamedColumns);
    else if (m > kMinGramRows)
      found.columns = findRange(n, found.columns.min, ends.tallColumns);
    bool isFast = precision == Precision::Fast && element.isF32() &&
                  longer >= kMinOrderForOneProduct;
    found.minLonger = isFast ? kMinOrderForOneProduct : ends.square.back() + 1;
  }

  found.sides = isNarrow ? findRange(sides, 1, ends.narrowSides)
                         : findRange(sides, 1, kMaxSidesInTile);
  if (!isBlocked && prefersBlocks(m, n, sides))
    for (SizeRange *range : {&found.rows, &found.columns})
      range->min = std::max(range->min, kSplitWidth);
  return found;
}

static SizeRange intersect(SizeRange x, SizeRange y) {
  return {std::max(x.min, y.min), y.max && !x.isAtMost(*y.max) ? y.max : x.max};
}

/// The class of a square matrix's order, if its Q has `shift` rows fewer.
static SizeRange findOrderClass(int64_t order, int64_t shift, Type element) {
  if (order <= kMaxSmallSpectrum)
    return {1, kMaxSmallSpectrum};
  int64_t rows = order - shift;
  QrClass found = findQrClass(rows, rows, 0, element, Precision::Full);
  SizeRange range =
      intersect(intersect(found.rows, found.columns), {found.minLonger});
  if (range.min > 1)
    range.min += shift;
  if (range.max)
    *range.max += shift;
  return intersect(range, {kMaxSmallSpectrum + 1});
}

/// The planner's choice for these very sizes, which has few outcomes. But a
/// kernel that only stands by, for operands that the first choice declines, is
/// not worth a program for each of its tiles.
static SmallVector<Attribute> findGemmClass(GemmProblem problem,
                                            const Chip &chip) {
  if (ThreadGemmAttr tiny = planThreadGemm(problem))
    return {tiny};
  SmallVector<WarpgroupGemmAttr> first = planWarpgroupGemm(problem, chip);
  if (problem.backend != Backend::Generated ||
      (!first.empty() && first.back().getMinTiles() == 0)) {
    problem.m = findRange(*problem.m, 1, kNarrowWidth).max;
    problem.n = findRange(*problem.n, 1, kNarrowWidth).max;
    problem.batch = problem.k = std::nullopt;
  }
  auto schedules = llvm::to_vector_of<Attribute>(first);
  schedules.push_back(listGemms(problem, chip).front());
  return schedules;
}

//===----------------------------------------------------------------------===//
// The bounds of each op
//===----------------------------------------------------------------------===//

namespace {
/// The rows or the columns of an argument, in the IR and in the call.
struct Side {
  Value matrices;
  int64_t fromEnd, size;
};

class Narrowing {
public:
  Narrowing(func::FuncOp function, ArrayRef<MatrixSizes> sizes,
            const Chip &chip)
      : b(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                             &function.front())),
        sizes(sizes), chip(chip) {}

  void narrow(QrOp op);
  void narrow(PivotedQrOp op);
  void narrow(FormQOp op);
  void narrow(ApplyQOp op);
  void narrow(LstsqOp op) { boundLeastSquares(op.getA(), op.getB()); }
  void narrow(MaskedLstsqOp op) { boundLeastSquares(op.getA(), op.getB()); }
  void narrow(QrGradientOp op);
  void narrow(SolveTriangularOp op);
  void narrow(MatmulOp op);
  void narrow(EighOp op) { boundHermitian(op.getA()); }
  void narrow(EigvalshOp op) { boundHermitian(op.getA()); }
  void narrow(SvdOp op) { boundSingular(op.getA(), op.getComplete()); }
  void narrow(SvdvalsOp op) { boundSingular(op.getA(), /*isComplete=*/false); }

private:
  /// Whether each is an argument whose sizes are given, and are not 0.
  bool areGiven(ValueRange operands) const;
  const MatrixSizes &getSizes(Value argument) const {
    return sizes[cast<BlockArgument>(argument).getArgNumber()];
  }
  Side getRows(Value argument) const {
    return {argument, 2, getSizes(argument).rows};
  }
  Side getColumns(Value argument) const {
    return {argument, 1, getSizes(argument).columns};
  }

  Value emit(int64_t number) {
    return arith::ConstantIndexOp::create(b, number);
  }
  Value emit(const Side &side);
  void require(Value lhs, Predicate predicate, Value rhs);
  void bound(const Side &side, SizeRange range);
  void boundFactored(const Side &m, const Side &n, const QrClass &found);
  void boundReflectors(Value h, const QrClass &found);
  void boundLeastSquares(Value a, Value rhs);
  void boundHermitian(Value a);
  void boundSingular(Value a, bool isComplete);

  ImplicitLocOpBuilder b;
  ArrayRef<MatrixSizes> sizes;
  const Chip &chip;
};
} // namespace

bool Narrowing::areGiven(ValueRange operands) const {
  return llvm::all_of(operands, [&](Value operand) {
    auto argument = dyn_cast<BlockArgument>(operand);
    return argument && isa<RankedTensorType>(argument.getType()) &&
           argument.getArgNumber() < sizes.size() &&
           getSizes(argument).rows > 0 && getSizes(argument).columns > 0;
  });
}

Value Narrowing::emit(const Side &side) {
  int64_t rank = cast<ShapedType>(side.matrices.getType()).getRank();
  return tensor::DimOp::create(b, side.matrices, rank - side.fromEnd);
}

void Narrowing::require(Value lhs, Predicate predicate, Value rhs) {
  RequireOp::create(b, arith::CmpIOp::create(b, predicate, lhs, rhs),
                    "the sizes are not of this program's class", ValueRange());
}

void Narrowing::bound(const Side &side, SizeRange range) {
  Value size = emit(side);
  require(size, Predicate::sge, emit(range.min));
  if (range.max)
    require(size, Predicate::sle, emit(*range.max));
}

void Narrowing::boundFactored(const Side &m, const Side &n,
                              const QrClass &found) {
  bound(m, found.rows);
  bound(n, found.columns);
  if (found.minLonger <= std::max(found.rows.min, found.columns.min))
    return;
  Value rows = emit(m), columns = emit(n);
  Value longer = arith::MaxSIOp::create(b, rows, columns);
  require(longer, Predicate::sge, emit(found.minLonger));
}

/// The class is that of H without its columns beyond the last reflector. So
/// the rows are its longer side, and only a tall H has a bound on its columns.
void Narrowing::boundReflectors(Value h, const QrClass &found) {
  SizeRange rows{std::max(found.rows.min, found.minLonger), found.rows.max};
  bound(getRows(h), rows);
  bound(getColumns(h), found.columns.isAtMost(rows.min - 1)
                           ? found.columns
                           : SizeRange{found.columns.min});
}

void Narrowing::narrow(QrOp op) {
  Value a = op.getA();
  if (!areGiven(a))
    return;
  Side m = getRows(a), n = getColumns(a);
  boundFactored(m, n,
                findQrClass(m.size, n.size, 0, getComputeType(a),
                            op.getPrecision().value_or(Precision::Full)));
}

/// A tile's sizes are powers of two.
void Narrowing::narrow(PivotedQrOp op) {
  static constexpr int kEnds[] = {16,  32,   64,   128,  256,
                                  512, 1024, 2048, 4096, 8192};
  if (!areGiven(op.getA()))
    return;
  for (const Side &side : {getRows(op.getA()), getColumns(op.getA())})
    bound(side, findRange(side.size, 1, kEnds));
}

void Narrowing::narrow(FormQOp op) {
  auto qr = op.getH().getDefiningOp<QrOp>();
  auto pivoted = op.getH().getDefiningOp<PivotedQrOp>();
  Value h = qr ? qr.getA() : pivoted ? pivoted.getA() : op.getH();
  if (!areGiven(h) || (qr && !op.getComplete()))
    return;
  Side m = getRows(h), n = getColumns(h);
  if (qr && m.size <= n.size) {
    // Then the complete Q is the reduced one, and joins the factorization.
    Value rows = emit(m);
    return require(rows, Predicate::sle, emit(n));
  }
  int64_t columns = op.getComplete() ? m.size : std::min(m.size, n.size);
  QrClass found =
      findQrClass(m.size, columns, 0, getComputeType(h), Precision::Full);
  if (op.getComplete())
    return bound(m,
                 {std::max(found.rows.min, found.minLonger), found.rows.max});
  boundReflectors(h, found);
}

void Narrowing::narrow(ApplyQOp op) {
  Value h = op.getH(), c = op.getC();
  if (!areGiven({h, c}))
    return;
  auto [m, n] = getSizes(h);
  Side sides = op.getRight() ? getRows(c) : getColumns(c);
  QrClass found = findQrClass(m, std::min(m, n), sides.size, getComputeType(h),
                              Precision::Full);
  boundReflectors(h, found);
  bound(sides, found.sides);
}

/// A wide A is factored as its transpose.
void Narrowing::boundLeastSquares(Value a, Value rhs) {
  if (!areGiven({a, rhs}))
    return;
  Side m = getRows(a), n = getColumns(a);
  Side sides = getColumns(rhs);
  bool isWide = m.size < n.size;
  Value rows = emit(m);
  require(rows, isWide ? Predicate::slt : Predicate::sge, emit(n));
  if (isWide)
    std::swap(m, n);
  QrClass found = findQrClass(m.size, n.size, sides.size, getComputeType(a),
                              Precision::Full);
  found.rows.min = std::max(found.rows.min, found.minLonger);
  boundFactored(m, n, found);
  bound(sides, found.sides);
}

void Narrowing::boundHermitian(Value a) {
  if (!areGiven(a))
    return;
  for (const Side &side : {getRows(a), getColumns(a)})
    bound(side, findOrderClass(side.size, 1, getComputeType(a)));
}

/// A matrix that is not square is factored first, a wide one as its transpose.
void Narrowing::boundSingular(Value a, bool isComplete) {
  if (!areGiven(a))
    return;
  Side m = getRows(a), n = getColumns(a);
  if (std::max(m.size, n.size) <= kMaxSmallSpectrum) {
    bound(m, {1, kMaxSmallSpectrum});
    return bound(n, {1, kMaxSmallSpectrum});
  }
  if (m.size < n.size)
    std::swap(m, n);
  Type element = getComputeType(a);
  SizeRange order = intersect(findOrderClass(n.size, 0, element),
                              findOrderClass(n.size, 1, element));
  Value longer = emit(m), shorter = emit(n);
  if (m.size == n.size) {
    require(longer, Predicate::sle, shorter);
    require(longer, Predicate::sge, shorter);
    bound(m, order);
    return bound(n, order);
  }
  require(longer, Predicate::sgt, shorter);
  QrClass found = findQrClass(m.size, n.size, isComplete ? m.size : n.size,
                              element, Precision::Full);
  bound(m, intersect(found.rows, {std::max<int64_t>(found.minLonger,
                                                    kMaxSmallSpectrum + 1)}));
  bound(n, intersect(found.columns, order));
}

/// The tiles of the products and the solve's blocks change at these sizes.
void Narrowing::narrow(QrGradientOp op) {
  static constexpr int kEnds[] = {16, 32, 64, 128};
  if (!areGiven(op.getQ()))
    return;
  for (const Side &side : {getRows(op.getQ()), getColumns(op.getQ())})
    bound(side, findRange(side.size, 1, kEnds));
}

void Narrowing::narrow(SolveTriangularOp op) {
  if (!areGiven({op.getA(), op.getB()}))
    return;
  Side order = getRows(op.getA());
  Side sides = op.getRight() ? getRows(op.getB()) : getColumns(op.getB());
  bound(sides, findRange(sides.size, 1, kMaxVectorSides));
  auto ends = llvm::to_vector_of<int>(kSolveOrders);
  if (sides.size <= kMaxVectorSides) {
    ends.assign(ArrayRef(kOrdersInLanes));
    ends.push_back(getMaxVectorOrder(op));
  }
  for (const Side &side : {order, getColumns(op.getA())})
    bound(side, findRange(order.size, 1, ends));
}

void Narrowing::narrow(MatmulOp op) {
  if (!areGiven({op.getA(), op.getB()}) || op.getSchedules() ||
      op.getAlgorithm())
    return;
  const MatrixSizes &lhs = getSizes(op.getA()), &rhs = getSizes(op.getB());
  GemmProblem problem = GemmProblem::of(op);
  problem.m = problem.transposeA ? lhs.columns : lhs.rows;
  problem.k = problem.transposeA ? lhs.rows : lhs.columns;
  problem.n = problem.transposeB ? rhs.rows : rhs.columns;
  op.setSchedulesAttr(b.getArrayAttr(findGemmClass(problem, chip)));
}

void narrowToSizeClass(func::FuncOp function, ArrayRef<MatrixSizes> sizes,
                       const Chip &chip) {
  // Reference loops take every size alike.
  if (chip.isCpu() || function.isExternal())
    return;
  Narrowing narrowing(function, sizes, chip);
  for (Operation &op : function.front())
    visitOp<bool>(&op,
                  [&](auto typed) -> decltype(narrowing.narrow(typed), true) {
                    narrowing.narrow(typed);
                    return true;
                  });
}

} // namespace mlir::kx
