//===- Numbers.h - Numbers as people write them -----------------*- C++ -*-===//

#ifndef KX_TOOLS_KX_FILES_NUMBERS_H
#define KX_TOOLS_KX_FILES_NUMBERS_H

#include "Array.h"
#include "Records.h"

namespace kx {

/// What the cells of one table agree on: whether 1,234 is about 1 or about
/// 1000.
class Notation {
public:
  Notation() = default;
  explicit Notation(llvm::ArrayRef<Record> rows);

  /// A complex number is written as 1+2i or (1+2j).
  llvm::Expected<Complex> parse(llvm::StringRef cell) const;

private:
  /// '.' or ',', or 0 if no cell tells.
  char decimalMark = 0;
};

/// In any notation.
bool isNumber(llvm::StringRef cell);
/// Whether it is empty, or one of the words for that, such as NA.
bool isMissing(llvm::StringRef cell);

/// One part of an entry, in the shortest digits that read back as the same f64.
void printPart(llvm::raw_ostream &os, const Array &array, int64_t index,
               bool imaginary);

} // namespace kx

#endif // KX_TOOLS_KX_FILES_NUMBERS_H
