//===- Reflection.cpp - A reflector of a scaled matrix --------------------===//

#include "Reflection.h"

#include "Kx/Kernels/Collectives/TeamSum.h"

namespace mlir::kx::loops {

static constexpr double kNegligibleSquares = 0x1p-800;

Reflection findReflection(Crew &crew, Range rows, Crew::Entries entries,
                          const Vector &v,
                          function_ref<void(Int, Number)> keep) {
  Builder &b = crew.getBuilder();
  Number alpha = select(rows.begin < rows.end,
                        entries(min(rows.begin, rows.end - 1)).widen(), 0);
  Range below{rows.begin + 1, rows.end};
  Var<Number> own = alpha.constant(0);
  crew.deal(below, [&](Int i) {
    Number x = entries(i);
    v.store(i, x);
    own = addSquare(own, x.widen());
  });
  Number squares = crew.combine(own, add), total = addSquare(squares, alpha);
  Bool isNeeded = ((squares != 0) | hasImaginaryPart(alpha)) &
                  (total >= kNegligibleSquares);
  Number norm = copySign(sqrt(select(isNeeded, total, 1)), getRealPart(alpha));
  Number head = alpha + norm;
  Number scale = head.isComplex() ? conj(head) * crew.invert(abs2(head))
                                  : crew.invert(head);
  scale = select(isNeeded, scale, 0);
  crew.deal(below, [&](Int i) {
    Number x = v(i);
    x = (x.widen() * scale).to(x.getType());
    v.store(i, x);
    keep(i, x);
  });
  crew.once([&] {
    b.when(rows.begin < rows.end,
           [&] { v.store(rows.begin, crew.getReal(1)); });
  });
  // This is head / norm, but the rounding of neither reaches its 1.
  Number tau =
      fma(alpha, crew.invert(norm), norm.constant(1).to(alpha.getType()));
  return {select(isNeeded, -norm, getRealPart(alpha)),
          select(isNeeded, tau, 0)};
}

} // namespace mlir::kx::loops
