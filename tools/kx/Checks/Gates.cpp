//===- Gates.cpp - Holds measures to their limits, and prints them --------===//

#include "Gates.h"
#include "Errors.h"

#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace kx {

static double getShare(const Reading &reading) {
  if (reading.limit == kNotGated && !std::isnan(reading.value))
    return -1;
  return reading.value / reading.limit;
}

static void keepNearest(Readings &nearest, const Reading &reading) {
  Reading *kept = find_if(
      nearest, [&](const Reading &each) { return each.name == reading.name; });
  if (kept == nearest.end())
    nearest.push_back(reading);
  else if (isWorse(getShare(reading), getShare(*kept)))
    *kept = reading;
}

Readings readEach(Members members, function_ref<Readings(int64_t)> read) {
  std::vector<Readings> all(members.size());
  auto readOne = [&](size_t index) { all[index] = read(members[index]); };
  // Only the outermost parallelFor uses threads: one matrix shares its columns.
  if (members.size() == 1)
    readOne(0);
  else
    parallelFor(0, members.size(), readOne);

  Readings nearest;
  for (auto [member, readings] : zip_equal(members, all))
    for (Reading &reading : readings) {
      reading.member = member;
      keepNearest(nearest, reading);
    }
  return nearest;
}

Error print(ArrayRef<Reading> readings) {
  Error failed = Error::success();
  for (auto [name, value, limit, unit, member] : readings) {
    outs() << left_justify(name, 14) << format(" %.3g", value) << unit;
    if (limit == kNotGated)
      outs() << ", not gated\n";
    else
      outs() << format(", at most %.4g\n", limit);
    if (!(value <= limit))
      failed = joinErrors(
          std::move(failed),
          failure(
              "check failed: the {0} of matrix {1} is {2:f2}{3}, over {4:f2}",
              name, member, value, unit, limit));
  }
  return failed;
}

Error report(ArrayRef<Reading> readings) {
  Error failed = print(readings);
  if (!failed)
    outs() << (readings.empty() ? "check passed: the input is empty\n"
                                : "check passed\n");
  return failed;
}

} // namespace kx
