//===- SplitForm.h - The split form of V and T, stored ----------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_WY_SPLITFORM_H
#define KX_LIB_KERNELS_QR_WY_SPLITFORM_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

Number getLargestMagnitude(ArrayRef<Number> entries);
/// Whether any of the f32 `magnitudes` is below `limit`, but not zero.
Bool isAnyBelow(ArrayRef<Number> magnitudes, double limit);

/// Whether the rows of V that a warp stores together must be wide. The thread
/// has some entries of each of `rows`, from the top down. V has `height` rows.
/// Small entries count only if it `weighsRows`.
Bool needsWideV(ArrayRef<Numbers> rows, Int height, bool weighsRows = true);
/// Likewise for T.
Bool needsWideT(ArrayRef<Number> entries, bool weighsRows = true);

/// Stores 4 or 8 `entries` from `position` on, a multiple of their number.
/// `rows` is any row whose index is a multiple of 8, and `row` counts from it.
using StoreRun = function_ref<void(Ptr rows, Int row, Int position,
                                   ArrayRef<Number> entries)>;

/// Has `storeAll` store some rows narrow, and if `isWide` once more as wide.
void storeSplit(Bool isWide, function_ref<void(StoreRun)> storeAll);

/// Writes the zeros before and after the `rows` rows of `v`. Each of `threads`
/// threads calls it with its own `thread`.
void padSplitV(Ptr v, Int rows, Int thread, int threads);

/// The 32 rows of V that `block` has for the rows of C from `first` on, a
/// multiple of 32. Above the block, and from `rows` on, they are zeros.
Ptr locateRowsOfV(const Matrix &v, Int block, Int first, Int rows);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_WY_SPLITFORM_H
