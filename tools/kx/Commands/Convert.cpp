//===- Convert.cpp - Changes an input's type, unless that loses it --------===//

#include "Convert.h"
#include "Errors.h"

#include <cmath>

using namespace llvm;

namespace kx {
namespace {

/// The largest entry of a row or a column, and the largest change to any.
struct Line {
  double size = 0, error = 0;

  void add(Complex value, Complex rounded) {
    size = std::max(size, std::abs(value));
    error = std::max(error, std::abs(rounded - value));
  }
};

} // namespace

static Error checkUnderflow(ArrayRef<Line> lines, StringRef kind,
                            int64_t member, const Array &result) {
  // What the column error's gate allows, or for 8 bits their last digits.
  double tolerance = std::min(32 * getEpsilon(result.getType()), 0.25);
  for (auto [index, line] : enumerate(lines))
    if (line.error > tolerance * line.size)
      return failure(
          "{0} too small for {1}, and would underflow: the largest is {2:e}",
          result.getRank() < 2 ? std::string("the entries are")
                               : formatv("the entries in {0} {1} (counting "
                                         "from 1) of matrix {2} are",
                                         kind, index + 1, member)
                                     .str(),
          getTypeName(result.getType()), line.size);
  return Error::success();
}

static Error copyIntegers(const Array &array, Array &result) {
  for (int64_t index = 0; index < array.getSize(); ++index) {
    double value = array.get(index).real();
    // From 2^53 on, a float no longer tells which integer it was.
    bool isExact = isInteger(array.getType());
    if (!isExact && (value != std::trunc(value) || std::abs(value) >= 0x1p53))
      return failure("the entry {0:e} is not exactly an {1}", value,
                     getTypeName(result.getType()));
    int64_t number =
        isExact ? array.getInteger(index) : static_cast<int64_t>(value);
    result.setInteger(index, number);
    if (result.getInteger(index) != number)
      return failure("the entry {0} does not fit {1}", number,
                     getTypeName(result.getType()));
  }
  return Error::success();
}

Expected<Array> convert(const Array &array, KxType type) {
  Expected<Array> result = Array::zeros(array.getShape(), type);
  if (!result || array.getSize() == 0)
    return result;
  if (isComplex(array.getType()) && !isComplex(type))
    for (int64_t index = 0; index < array.getSize(); ++index)
      if (array.get(index).imag() != 0)
        return failure("entry {0} has an imaginary part, which {1} would lose; "
                       "the complex types are c64 and c128",
                       index, getTypeName(type));
  if (isInteger(type)) {
    if (Error error = copyIntegers(array, *result))
      return error;
    return result;
  }
  int64_t width = array.getRank() >= 1 ? array.getColumns() : 1;
  int64_t height = array.getRank() >= 2 ? array.getRows() : 1;
  for (int64_t member = 0, index = 0; index < array.getSize(); ++member) {
    SmallVector<Line> rows(height), columns(width);
    for (Line &row : rows)
      for (Line &column : columns) {
        Complex value = array.get(index);
        result->set(index, value);
        Complex rounded = result->get(index++);
        if (!array.isFinite(index - 1, 1))
          continue;
        if (!result->isFinite(index - 1, 1))
          return failure("the entry {0:e} is too large for {1}",
                         std::abs(value.imag()) > std::abs(value.real())
                             ? value.imag()
                             : value.real(),
                         getTypeName(type));
        row.add(value, rounded);
        column.add(value, rounded);
      }
    // A vector is judged as a whole, and not entry by entry.
    if (height > 1)
      if (Error error = checkUnderflow(columns, "column", member, *result))
        return error;
    if (width > 1 || height == 1)
      if (Error error = checkUnderflow(rows, "row", member, *result))
        return error;
  }
  return result;
}

} // namespace kx
