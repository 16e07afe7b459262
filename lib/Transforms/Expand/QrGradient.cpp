//===- QrGradient.cpp - The gradient of Q and R ---------------------------===//

#include "Entries.h"
#include "Expansions.h"
#include "Tile/Products.h"
#include "Tile/Views.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::kx {

/// The bits of a matrix's flags: R has no inverse, and a cotangent is not zero.
static constexpr int64_t kIsLost = 1, kIsUsed = 2;

/// A reduction is quick only along rows, and these tests hold for a transpose.
static void raiseFlag(Builder &b, Value flags, int64_t bit, Value matrices,
                      function_ref<Bool(const Entry &)> test) {
  forEachEntry(b, getByRows(b, matrices), flags, [&](const Entry &entry) {
    return entry.getInt(1) | select(test(entry), entry.b.i32(bit), 0);
  });
}

static Value findFlags(Builder &b, QrGradientOp op, Value upperGr) {
  Value flags = allocate(getSize(b, op.getQ(), 0), b.getI32Type());
  linalg::FillOp::create(b, b.i32(0).getValue(), flags);
  double tiny = getElement(getComputeType(op.getR())).getSmallestNormal();
  raiseFlag(b, flags, kIsLost, op.getR(), [&](const Entry &entry) {
    Bool vanishes = entry.isDiagonal();
    for (Number part : getParts(entry.getNumber(0)))
      vanishes = vanishes & (part < tiny) & (part > -tiny);
    return vanishes | !isFinite(entry.getNumber(0));
  });
  for (Value cotangent : {Value(op.getGq()), upperGr})
    raiseFlag(b, flags, kIsUsed, cotangent,
              [](const Entry &entry) { return entry.getNumber(0) != 0; });
  return flags;
}

/// Turns `s` from the upper triangle of GR into S.
static void formHermitian(Builder &b, QrGradientOp op, Value s) {
  Value r = op.getR();
  Type element = getComputeType(r);
  Value whole = allocate(getSizes(b, r), element);
  MatmulOp ofR = createMatmul(b, {s, r}, whole);
  ofR.setTransposeB(true);
  ofR.setConjugateB(isComplex(element));
  MatmulOp ofQ = createMatmul(b, {op.getQ(), op.getGq(), whole}, whole,
                              getNumber(b, r, -1));
  ofQ.setTransposeA(true);
  ofQ.setConjugateA(isComplex(element));
  forEachEntry(b, {whole, getTranspose(b, whole)}, s, [&](const Entry &entry) {
    return entry.getHermitian(entry.getNumber(0), conj(entry.getNumber(1)));
  });
  deallocate(b, whole);
}

bool expand(Builder &b, QrGradientOp op) {
  Value ga = op.getGa();
  Value s = allocate(getSizes(b, op.getR()), getComputeType(ga));
  forEachEntry(b, op.getGr(), s, [](const Entry &entry) {
    return select(entry.isUpper(), entry.getNumber(0), 0);
  });
  Value flags = findFlags(b, op, s);
  formHermitian(b, op, s);
  createMatmul(b, {op.getQ(), s, op.getGq()}, ga);
  deallocate(b, s);
  auto solve = SolveTriangularOp::create(b, TypeRange(), op.getR(), ga, ga);
  solve.setRight(true);
  solve.setTranspose(true);
  solve.setConjugate(isComplex(getComputeType(ga)));

  forEachEntry(b, flags, ga, [](const Entry &entry) {
    Int own = entry.getInt(0);
    Number x = entry.getNumber(1);
    return select((own & kIsLost) == 0, x,
                  select((own & kIsUsed) != 0, getNaN(x), 0));
  });
  deallocate(b, flags);
  return true;
}

} // namespace mlir::kx
