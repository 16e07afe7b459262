//===- Turns.h - Timing rivals against each other ---------------*- C++ -*-===//
//
// The runtime's autotuning and the compiler's tuner both include this.
//
//===----------------------------------------------------------------------===//

#ifndef KX_RUNTIME_TURNS_H
#define KX_RUNTIME_TURNS_H

#include <algorithm>
#include <vector>

namespace kx::tuning {

/// The median of `rounds` values of `time(i)`, for each i below `count`. A
/// GPU's clock drifts with its load, so rivals take turns, and each round
/// starts with another.
template <typename Time>
std::vector<double> timeInTurns(size_t count, int rounds, Time time) {
  std::vector<std::vector<double>> samples(count);
  for (int round = 0; round < rounds; ++round)
    for (size_t turn = 0; turn < count; ++turn) {
      size_t i = (round + turn) % count;
      samples[i].push_back(time(i));
    }
  std::vector<double> medians(count);
  for (size_t i = 0; i < count; ++i) {
    std::ranges::sort(samples[i]);
    medians[i] = samples[i][rounds / 2];
  }
  return medians;
}

} // namespace kx::tuning

#endif // KX_RUNTIME_TURNS_H
