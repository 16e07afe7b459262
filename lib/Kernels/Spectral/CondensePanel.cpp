//===- CondensePanel.cpp - kx.condense_panel, for a crew ------------------===//
//
// The reflectors' changes gather in L and R, as in LAPACK's latrd and labrd. So
// a step reads the matrix, but writes only vectors. It is quickest if H, L and
// R are column-major.
//
//===----------------------------------------------------------------------===//

#include "CondensePanel.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Reflection.h"
#include "Sweep.h"

namespace mlir::kx::loops {

/// The terms of a product with the matrix that one thread adds, and those that
/// it loads at a time.
static constexpr int kChunk = 64, kTermsInFlight = 16;

Int countPanelBytes(Int order, Int columns, int elementBytes) {
  return (columns + ceilDiv(order, kChunk) * order) * elementBytes;
}

namespace {

/// The matrix `stored` - L R^T, where only the first `rank` columns of L and R
/// count.
struct Deferred {
  Matrix stored, l, r;
  Int rank;

  Number operator()(Int i, Int j) const {
    return subtract(stored(i, j), [&](Int q) { return l(i, q); }, j);
  }
  /// `x` less the product of a row of weights and row j of R.
  Number subtract(Number x, Crew::Entries weights, Int j) const {
    Var<Number> change = x.getBuilder().real(x.getType(), 0);
    sweep(upTo(rank), [&](Int q, Bool counts) {
      Number weight = select(counts, weights(q), 0);
      change = fma(weight, r(j, q), change);
    });
    return x - change;
  }
  Deferred transposed() const { return {stored.transposed(), r, l, rank}; }
};

class PanelSteps {
public:
  PanelSteps(Crew &crew, CrewMemory &memory, CondensePanelOp op);

  void takeHermitianStep(Int j);
  void takeBidiagonalStep(Int j, const Vector &rowTau);

  Int count;

private:
  /// Finds the reflector of column j of `a`, from row `first` down. Its v
  /// becomes the next column of L.
  Reflection reflect(const Deferred &a, Int j, Int first);
  /// Hands v^H a to `consume`, for the columns after j. `a.stored` lies
  /// `byRows` or by columns.
  void project(const Deferred &a, Int j, Int first, bool byRows,
               function_ref<void(Int, Number)> consume);

  Crew &crew;
  Builder &b;
  Matrix h, l, r;
  Vector d, e, tau;
  /// v^H L, and v^H `stored` for each chunk of rows.
  Vector overlaps, partials;
};

} // namespace

PanelSteps::PanelSteps(Crew &crew, CrewMemory &memory, CondensePanelOp op)
    : crew(crew), b(crew.getBuilder()), h(memory.getMatrix(op.getH())),
      l(memory.getMatrix(op.getL())), r(memory.getMatrix(op.getR())),
      d(memory.getVector(op.getD())), e(memory.getVector(op.getE())),
      tau(memory.getVector(op.getTau())),
      overlaps(memory.getRoom(h.rows.constant(0))),
      partials(memory.getRoom(
          l.columns * getElementBytes(op.getH().getType().getElementType()))) {
  count = l.columns / 2;
}

Reflection PanelSteps::reflect(const Deferred &a, Int j, Int first) {
  Reflection found = findReflection(
      crew, {first, h.rows}, [&](Int i) { return a(i, j); },
      a.l.getColumn(a.rank), a.stored.getColumn(j).store);
  crew.sync();
  return found;
}

void PanelSteps::project(const Deferred &a, Int j, Int first, bool byRows,
                         function_ref<void(Int, Number)> consume) {
  Int order = h.rows;
  Range rows{first, order}, columns{j + 1, order};
  Vector v = a.l.getColumn(a.rank);
  auto projectEach = [&](const Matrix &matrix, Range range, const Vector &to) {
    crew.divide(range, order - first, [&](Crew &part, Int column) {
      Number dot = part.dot(rows, v, matrix.getColumn(column));
      part.once([&] { to.store(column, dot); });
    });
  };
  Int chunks = byRows ? ceilDiv(order - first, kChunk) : j.constant(1);
  Int width = order - columns.begin;
  if (byRows)
    crew.deal(upTo(chunks * width), [&](Int item) {
      Int chunk = item / width, column = columns.begin + item % width;
      Int top = first + chunk * kChunk;
      Var<Number> dot = b.real(crew.getType(), 0);
      auto addTerm = [&](Int i, Bool counts) {
        Number weight = select(counts, conj(v(i)), 0);
        dot = fma(weight, a.stored(i, column), dot);
      };
      sweep({top, min(top + kChunk, order)}, addTerm, kTermsInFlight);
      partials.store(chunk * order + column, dot);
    });
  else
    projectEach(a.stored, columns, partials);
  projectEach(a.l, upTo(a.rank), overlaps);

  crew.deal(columns, [&](Int column) {
    Var<Number> dot = b.real(crew.getType(), 0);
    sweep(upTo(chunks), [&](Int chunk, Bool counts) {
      dot = dot + select(counts, partials(chunk * order + column), 0);
    });
    consume(column, a.subtract(dot, overlaps, column));
  });
}

/// With x = tau A v and w = x - tau (x^H v) v / 2, the reflector takes
/// v w^H + w v^H from the matrix.
void PanelSteps::takeHermitianStep(Int j) {
  Deferred a{h, l, r, j * 2};
  Reflection found = reflect(a, j, j + 1);
  Number weight = found.tau.to(crew.getType());
  Vector v = l.getColumn(a.rank), w = l.getColumn(a.rank + 1);
  Var<Number> own = found.beta.constant(0);
  project({h.adjoint(), l, r, a.rank}, j, j + 1, /*byRows=*/true,
          [&](Int i, Number dot) {
            w.store(i, weight * conj(dot));
            own = own + getRealPart(dot * v(i)).widen();
          });
  Number shift = abs2(found.tau) * crew.combine(own, add) * -0.5;
  shift = shift.to(getPartType(crew.getType()));
  crew.deal({j + 1, h.rows}, [&](Int i) {
    Number direction = v(i), x = fma(shift, direction, w(i));
    w.store(i, x);
    r.store(i, a.rank, conj(x));
    r.store(i, a.rank + 1, conj(direction));
  });
  crew.once([&] {
    d.store(j, getRealPart(a(j, j)));
    e.store(j, found.beta);
    tau.store(j, found.tau);
  });
  crew.sync();
}

void PanelSteps::takeBidiagonalStep(Int j, const Vector &rowTau) {
  for (bool isRow : {false, true}) {
    Deferred a{h, l, r, j * 2 + isRow};
    if (isRow)
      a = a.transposed();
    Reflection found = reflect(a, j, j + isRow);
    Number weight = conj(found.tau).to(crew.getType());
    project(a, j, j + isRow, /*byRows=*/isRow,
            [&](Int i, Number dot) { a.r.store(i, a.rank, weight * dot); });
    crew.once([&] {
      (isRow ? e : d).store(j, found.beta);
      (isRow ? rowTau : tau).store(j, found.tau);
    });
    crew.sync();
  }
}

void condensePanel(Crew &crew, CrewMemory &memory, CondensePanelOp op) {
  PanelSteps panel(crew, memory, op);
  std::optional<Vector> rowTau;
  if (op.getRowTau())
    rowTau = memory.getVector(op.getRowTau());
  crew.getBuilder().forRange(panel.count, [&](Int j) {
    rowTau ? panel.takeBidiagonalStep(j, *rowTau) : panel.takeHermitianStep(j);
  });
}

} // namespace mlir::kx::loops
