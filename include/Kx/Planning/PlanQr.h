//===- PlanQr.h - The schedules of a QR factorization -----------*- C++ -*-===//

#ifndef KX_PLANNING_PLANQR_H
#define KX_PLANNING_PLANQR_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Planning/Chip.h"

namespace mlir::kx {

/// What temporaries may take beyond their share of the input. With cuBLASLt's
/// scratch, this is under 64 MiB.
inline constexpr int64_t kSpareBytes = 24 << 20;

/// What an op that factors does with Q.
enum class UseOfQ : uint8_t {
  None,
  /// It forms Q, and needs no reflectors for anything else.
  Direct,
  ByReflectors,
};

/// What is known of a factorization before it runs.
struct QrProblem {
  Type element;
  /// Empty if it is dynamic.
  std::optional<int64_t> batch;
  /// The most that there are, where that is known.
  std::optional<int64_t> rows, columns;
  /// The fewest that there are, and the least that the larger of them is.
  int64_t minRows = 0, minColumns = 0, minLonger = 0;
  Backend gemm = Backend::Auto;
  Precision precision = Precision::Full;
  /// False if the reflectors are given.
  bool factors = true;
  UseOfQ use = UseOfQ::None;
  /// The fewest columns that Q is applied to.
  int64_t minSides = 0;

  static QrProblem of(HouseholderOpInterface op, Backend gemm);

  bool hasSizes() const { return rows == minRows && columns == minColumns; }
};

/// Schedules in order of preference. The last takes every size that is left.
SmallVector<QrScheduleAttr> planQr(const QrProblem &problem, const Chip &chip);

/// `schedule` with a `q_update`, a `q_outer` and a `budget`, if it can have
/// them.
QrScheduleAttr planUseOfQ(QrScheduleAttr schedule);

/// Schedules that each take a problem whose sizes are all known, for a tuner.
SmallVector<QrScheduleAttr> listQrSchedules(const QrProblem &problem,
                                            const Chip &chip);

/// Fails, with an error at `loc`, if the chip cannot run `schedule` on
/// `element`.
LogicalResult checkQrFits(QrScheduleAttr schedule, Type element,
                          const Chip &chip, Location loc);

/// `schedule` in words.
std::string describeSchedule(QrScheduleAttr schedule, const QrProblem &problem);

} // namespace mlir::kx

#endif // KX_PLANNING_PLANQR_H
