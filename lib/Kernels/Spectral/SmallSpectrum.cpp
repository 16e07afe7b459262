//===- SmallSpectrum.cpp - kx.solve_spectrum, for a crew ------------------===//
//
// The steps are those of the separate stages, on a copy in the crew's room.
// Each reflector is applied at once, so a tall matrix needs no QR before it.
//
//===----------------------------------------------------------------------===//

#include "SmallSpectrum.h"

#include "Blocks.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"
#include "Reflection.h"

#include <cmath>

namespace mlir::kx::loops {

namespace {

/// The first byte of each part of the room. `solveLeaf` takes its start.
struct SpectrumRoom {
  /// `leftColumns` are those of U, or 0.
  SpectrumRoom(SolveSpectrumOp op, Int rows, Int order, Int leftColumns);

  Int d, e, tau, rowTau, h, v, u, end;
};

/// Reflector j lies in column j of `stored`. It starts `shift` rows under the
/// diagonal, with its 1.
struct Reflectors {
  Matrix stored;
  Vector tau;
  int shift;

  /// Multiplies `column` by reflector j, or by its conjugate transpose.
  void apply(const Lanes &lanes, Int j, const Vector &column,
             bool isAdjoint) const;
  /// Multiplies `vectors` by the first `count` of them.
  void transformBack(Crew &crew, Int count, const Matrix &vectors) const;
};

} // namespace

/// Being odd, it spreads a row over the banks.
static Int getOddStride(Int rows) { return rows / 2 * 2 + 1; }

SpectrumRoom::SpectrumRoom(SolveSpectrumOp op, Int rows, Int order,
                           Int leftColumns) {
  int bytes = getElementBytes(op.getA().getType().getElementType());
  Int rightColumns = op.getV() ? order : order.constant(0);
  end = countLeafBytes(order, op.getU() ? 2 : op.getV() ? 1 : 0, bytes);
  auto take = [&](Int count) {
    return std::exchange(end, end + count * bytes);
  };
  for (Int *vector : {&d, &e, &tau, &rowTau})
    *vector = take(order);
  h = take(getOddStride(rows) * order);
  v = take(getOddStride(order) * rightColumns);
  u = take(getOddStride(rows) * leftColumns);
}

Int countSpectrumBytes(Builder &b, SolveSpectrumOp op) {
  Int rows = getSize(b, op.getA(), 1), order = getSize(b, op.getA(), 2);
  return SpectrumRoom(op, rows, order,
                      op.getU() ? getSize(b, op.getU(), 2) : b.index(0))
      .end;
}

static Matrix asColumns(const Vector &room, Int rows, Int columns) {
  return Matrix::ofColumns(room, rows, columns, getOddStride(rows));
}

static void fill(Crew &crew, const Matrix &target,
                 function_ref<Number(Int, Int)> entry) {
  crew.deal(upTo(target.rows * target.columns), [&](Int item) {
    Int i = item / target.columns, j = item % target.columns;
    target.store(i, j, entry(i, j));
  });
}

void Reflectors::apply(const Lanes &lanes, Int j, const Vector &column,
                       bool isAdjoint) const {
  Range rows{j + shift, stored.rows};
  Number weight = -conjIf(isAdjoint, tau(j));
  Var<Number> dot = weight.getBuilder().real(weight.getType(), 0);
  lanes.sweep(rows, [&](Int i) {
    Number direction = conj(stored(i, j));
    dot = fma(direction, column(i), dot);
  });
  weight = weight * lanes.add({dot}).front();
  lanes.sweep(rows, [&](Int i) {
    Number direction = stored(i, j);
    column.store(i, fma(weight, direction, column(i)));
  });
}

/// A lane keeps its rows from step to step, so none waits for another.
void Reflectors::transformBack(Crew &crew, Int count,
                               const Matrix &vectors) const {
  crew.dealToLanes(upTo(vectors.columns), vectors.rows,
                   [&](const Lanes &lanes, Int column) {
                     crew.getBuilder().forRange(count, [&](Int step) {
                       apply(lanes, count - 1 - step, vectors.getColumn(column),
                             /*isAdjoint=*/false);
                     });
                   });
  crew.sync();
}

/// Copies A over its unit to `h`, and returns that. For a matrix that is not
/// finite, it is NaN and the copy is zero.
static Number loadScaled(Crew &crew, const Matrix &given, SolveSpectrumOp op,
                         const Matrix &h) {
  auto getEntry = [&](Int i, Int j) {
    if (op.getSingular())
      return given(i, j);
    Int row = max(i, j), column = min(i, j);
    Number x = op.getUpper() ? conj(given(column, row)) : given(row, column);
    return select(i == j, getRealPart(x).to(x.getType()),
                  select(i > j, x, conj(x)));
  };
  Number largest = crew.findLargest(upTo(h.rows * h.columns), [&](Int item) {
    return getEntry(item / h.columns, item % h.columns);
  });
  ColumnScale scale = ColumnScale::of(largest);
  fill(crew, h, [&](Int i, Int j) {
    return select(largest < INFINITY, getEntry(i, j) * scale.forward, 0);
  });
  crew.sync();
  return select(largest < INFINITY, scale.backward, NAN);
}

/// Finds reflector j, and applies it to the later columns of each of `sides`.
/// `beta` gets the entry that it leaves.
static void clearColumn(Crew &crew, const Reflectors &reflectors, Int j,
                        const Vector &beta, ArrayRef<Matrix> sides) {
  const Matrix &h = reflectors.stored;
  Vector column = h.getColumn(j);
  Reflection found = findReflection(crew, {j + reflectors.shift, h.rows},
                                    column, column, [](Int, Number) {});
  crew.once([&] {
    beta.store(j, found.beta);
    reflectors.tau.store(j, found.tau);
  });
  crew.sync();
  for (const Matrix &side : sides) {
    crew.dealToLanes(
        {j + 1, h.columns}, h.rows - j, [&](const Lanes &lanes, Int later) {
          reflectors.apply(lanes, j, side.getColumn(later), /*isAdjoint=*/true);
        });
    crew.sync();
  }
}

void solveSpectrum(Crew &crew, CrewMemory &memory, SolveSpectrumOp op) {
  Builder &b = crew.getBuilder();
  Matrix given = memory.getMatrix(op.getA());
  Int rows = given.rows, order = given.columns, zero = rows.constant(0);
  SmallVector<Matrix, 2> targets;
  for (Value target : {op.getV(), op.getU()})
    if (target)
      targets.push_back(memory.getMatrix(target));
  SpectrumRoom room(op, rows, order, op.getU() ? targets[1].columns : zero);

  Matrix h = asColumns(memory.getRoom(room.h), rows, order);
  Number unit = loadScaled(crew, given, op, h);
  Vector d = memory.getRoomForReals(room.d), e = memory.getRoomForReals(room.e);
  Reflectors left{h, memory.getRoom(room.tau), /*shift=*/0};
  Reflectors right{op.getSingular() ? h.transposed() : h,
                   memory.getRoom(room.rowTau), /*shift=*/1};
  b.forRange(order, [&](Int j) {
    if (op.getSingular()) {
      clearColumn(crew, left, j, d, h);
      clearColumn(crew, right, j, e, right.stored);
    } else {
      crew.once([&] { d.store(j, getRealPart(h(j, j))); });
      clearColumn(crew, right, j, e, {h, h.adjoint()});
    }
  });

  // The condensed matrix's real vectors are the leading squares of V and U.
  SmallVector<Matrix, 2> vectors, squares;
  for (auto [target, byte] : llvm::zip(targets, std::array{room.v, room.u})) {
    vectors.push_back(
        asColumns(memory.getRoom(byte), target.rows, target.columns));
    squares.push_back(
        asColumns(memory.getRoomForReals(byte), target.rows, target.columns)
            .block(upTo(order), upTo(order)));
  }
  if (op.getU()) {
    fill(crew, vectors[1],
         [&](Int i, Int j) { return select(i == j, crew.getReal(1), 0); });
    crew.sync();
  }
  Matrix spectrum = solveLeaf(
      crew, memory,
      {d, e, order, op.getSingular(), op.getW().getType(), upTo(order)},
      squares, getElementBytes(op.getA().getType().getElementType()));

  Vector w = memory.getVector(op.getW());
  crew.deal(upTo(order),
            [&](Int j) { w.store(j, spectrum(zero, j) * unit.widen()); });
  for (auto [isLeft, own] : llvm::enumerate(vectors)) {
    (isLeft ? left : right).transformBack(crew, order, own);
    // No reflector changes the first row of V, which decides the signs.
    fill(crew, targets[isLeft], [&](Int i, Int j) {
      Bool flips = (j < order) & (squares[0](zero, min(j, order - 1)) < 0);
      // The sum turns -0 into 0, and passes on a NaN.
      Number x = own(i, j);
      return select(flips, -x, x) + (unit - unit).to(x.getType());
    });
  }
  crew.sync();
}

} // namespace mlir::kx::loops
