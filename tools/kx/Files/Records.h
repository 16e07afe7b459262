//===- Records.h - Delimited text, split into cells -------------*- C++ -*-===//

#ifndef KX_TOOLS_KX_FILES_RECORDS_H
#define KX_TOOLS_KX_FILES_RECORDS_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace kx {

/// A row of a table, without the empty cells at its end. It is never empty.
struct Record {
  int64_t line;
  std::vector<std::string> cells;
};

/// Blank rows are left out. With a space as `delimiter`, any run of spaces and
/// tabs is one. With a `limit` it stops at that line, even inside quotes.
llvm::Expected<std::vector<Record>>
splitRecords(llvm::StringRef text, char delimiter, int64_t limit = INT64_MAX);

/// As a cell of CSV that a spreadsheet takes for text.
std::string quoteCell(llvm::StringRef text);

} // namespace kx

#endif // KX_TOOLS_KX_FILES_RECORDS_H
