//===- SetAside.h - Takes columns out of a triangle -------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_CREW_SETASIDE_H
#define KX_LIB_KERNELS_CREW_SETASIDE_H

#include "Pivoting.h"

namespace mlir::kx::loops {

/// A triangle and the right-hand sides that go with it.
struct System {
  /// With columns of norm 1, and zeros below its diagonal. It is overwritten.
  const Pivoted &triangle;
  const Matrix &sides;
};

/// Copies the triangle into `f`, with the columns whose diagonal entry is at
/// most `limit` behind the others. Rotations of the rows then make the others a
/// triangle again, and the sides `rotated`. Returns the number of the others.
///
/// `f` then serves for solves, but has no steps to apply.
Int setAside(Crew &crew, const System &system, Number limit, const Pivoted &f,
             const Matrix &rotated);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_CREW_SETASIDE_H
