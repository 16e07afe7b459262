//===- Results.cpp - Writes results, or prints their corners --------------===//

#include "Results.h"
#include "Files/Files.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Unicode.h"

using namespace llvm;

namespace kx {

/// The type, and the top left corner of the first matrix.
static void summarize(StringRef name, const Array &array) {
  constexpr int64_t kRows = 4;
  bool hasPairs = isComplex(array.getType());
  int64_t shown = hasPairs ? 3 : 6;
  outs() << name << ": " << array.describe() << "\n";
  if (array.getSize() == 0)
    return;
  int64_t columns = array.getRank() >= 1 ? array.getColumns() : 1;
  int64_t rows = array.getRank() >= 2 ? array.getRows() : 1;
  for (int64_t i = 0; i < std::min(rows, kRows); ++i) {
    for (int64_t j = 0; j < std::min(columns, shown); ++j) {
      Complex entry = array.get(i * columns + j);
      outs() << format(" %12.6g", entry.real());
      if (hasPairs)
        outs() << left_justify(
            formatv("{0}i", format("%+.6g", entry.imag())).str(), 13);
    }
    outs() << (columns > shown ? " ...\n" : "\n");
  }
  if (array.getSize() > std::min(rows, kRows) * columns)
    outs() << right_justify("...", 13) << "\n";
}

static void listCoefficients(ArrayRef<std::string> names, const Array &x) {
  int widest =
      *max_element(map_to_vector(names, sys::unicode::columnWidthUTF8));
  for (auto [index, name] : enumerate(names)) {
    Complex value = x.get(int64_t(index));
    outs() << name;
    outs().indent(widest - sys::unicode::columnWidthUTF8(name))
        << format("  % .10g", value.real());
    if (isComplex(x.getType()))
      outs() << format("%+.10gi", value.imag());
    outs() << "\n";
  }
}

Error deliver(ArrayRef<Array> results, ArrayRef<std::string> names,
              const Options &options) {
  if (!options.outputs.empty())
    return writeArrays(options.outputs, results, options.coefficients);
  bool areNamed = !options.coefficients.empty();
  if (areNamed)
    listCoefficients(options.coefficients, results.front());
  for (auto [name, result] : drop_begin(zip_equal(names, results), areNamed))
    summarize(name, result);
  return Error::success();
}

} // namespace kx
