//===- RowOfT.h - A T factor, a row to a lane -------------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_WY_ROWOFT_H
#define KX_LIB_KERNELS_QR_WY_ROWOFT_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// This lane's row of T, of `columns` entries for `count` reflectors. `locate`
/// finds an entry of V^H V, which has tau on its diagonal and rows that are
/// aligned to four entries.
Numbers computeRowOfT(int columns, Int count,
                      function_ref<Ptr(int row, int column)> locate);

/// The same for row `number` of some later columns, all counted from the first
/// of those. `row` has the sums that the earlier columns give, if there are
/// any.
Numbers finishRowOfT(Int number, Numbers row, int columns, Int count,
                     function_ref<Ptr(int, int)> locate);

/// Stores the first `count` entries of each lane's row, if `t` has that row.
void storeRowOfT(const Matrix &t, Int count, ArrayRef<Number> row);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_WY_ROWOFT_H
