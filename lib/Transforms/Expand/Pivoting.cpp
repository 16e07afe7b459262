//===- Pivoting.cpp - Pivoted QR as stages --------------------------------===//

#include "Entries.h"
#include "Expansions.h"

#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Planning/PlanCrews.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

namespace mlir::kx {

/// With A = Q1 R1 and R1 P = Q2 R, the Q of A P is Q1 Q2. Its columns are
/// orthonormal, so a QR of it gives its reflectors, and a diagonal of signs
/// that R's rows take over. Only the small R1 is pivoted.
static void pivotTall(Builder &b, PivotedQrOp op) {
  Value h = op.getH(), tau = op.getTau();
  Ints sizes = getSizes(b, op.getA());
  Type element = getComputeType(h);
  Ints square{sizes[0], sizes[2], sizes[2]};
  Value q1 = allocate(sizes, element);
  Value r = allocate(square, element), q2 = allocate(square, element);
  auto full = PrecisionAttr::get(b.getContext(), Precision::Full);
  FusedQrOp::create(b, TypeRange(), op.getA(), /*c=*/Value(), /*h=*/Value(),
                    /*tau=*/Value(), q1, r, /*d=*/Value(), /*positive=*/true,
                    /*transpose=*/false, full, ArrayAttr());
  PivotColumnsOp::create(b, r, r, tau, op.getP(), /*room=*/Value(),
                         ArrayAttr());
  FormQOp::create(b, TypeRange(), r, tau, q2, /*complete=*/false,
                  /*positive=*/false, ArrayAttr());
  // This precision takes no copies of the operands.
  createMatmul(b, {q1, q2}, h).setPrecision(Precision::Compensated);
  deallocate(b, {q1, q2});
  QrOp::create(b, TypeRange(), h, h, tau, full, ArrayAttr());
  Value top = getWindow(h, {Span::first(sizes[2]), Span::first(sizes[2])});
  FlipColumnsOp::create(b, top, getTranspose(b, r));
  forEachEntry(b, r, top, [](const Entry &entry) {
    return select(entry.isUpper(), entry.getNumber(0), entry.getNumber(1));
  });
  deallocate(b, r);
}

bool expand(Builder &b, PivotedQrOp op) {
  if (!op.getSchedules() &&
      pivotsThroughR(getRowRange(op.getA()), getColumnRange(op.getA()),
                     getComputeType(op.getA())))
    pivotTall(b, op);
  else
    PivotColumnsOp::create(b, op.getA(), op.getH(), op.getTau(), op.getP(),
                           /*room=*/Value(), op.getSchedulesAttr());
  return true;
}

} // namespace mlir::kx
