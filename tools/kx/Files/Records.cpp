//===- Records.cpp - Delimited text, split into cells ---------------------===//

#include "Records.h"
#include "Errors.h"

#include "llvm/ADT/ScopeExit.h"

#include <csv.h>

using namespace llvm;

namespace kx {
namespace {

struct Splitter {
  static void addCell(void *bytes, size_t count, void *user) {
    auto &self = *static_cast<Splitter *>(user);
    StringRef cell = StringRef(static_cast<char *>(bytes), count).trim();
    if (!cell.empty() || !self.joinsDelimiters)
      self.open.cells.push_back(cell.str());
  }

  static void endRecord(int, void *user) {
    auto &self = *static_cast<Splitter *>(user);
    std::vector<std::string> &cells = self.open.cells;
    while (!cells.empty() && cells.back().empty())
      cells.pop_back();
    if (!cells.empty())
      self.records.push_back({self.open.line, std::exchange(cells, {})});
    self.open.line = self.line + 1;
  }

  bool joinsDelimiters;
  int64_t line = 1;
  Record open{1, {}};
  std::vector<Record> records;
};

} // namespace

Expected<std::vector<Record>> splitRecords(StringRef text, char delimiter,
                                           int64_t limit) {
  csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL);
  scope_exit release([&] { csv_free(&parser); });
  csv_set_delim(&parser, delimiter);
  Splitter splitter{.joinsDelimiters = delimiter == ' '};
  // The parser counts no lines, so it is given one at a time.
  for (; !text.empty() && splitter.line <= limit; ++splitter.line) {
    std::string line = text.substr(0, text.find_first_of("\r\n")).str() + '\n';
    text = text.drop_front(line.size() - 1);
    if (!text.consume_front("\r\n"))
      text = text.substr(1);
    if (splitter.joinsDelimiters)
      replace(line, '\t', ' ');
    if (csv_parse(&parser, line.data(), line.size(), Splitter::addCell,
                  Splitter::endRecord, &splitter) != line.size())
      return failure("line {0}: {1}", splitter.line,
                     csv_strerror(csv_error(&parser)));
  }
  if (limit == INT64_MAX && splitter.open.line < splitter.line)
    return failure("line {0}, column {1}: a quote is opened and never closed",
                   splitter.open.line, splitter.open.cells.size() + 1);
  return std::move(splitter.records);
}

std::string quoteCell(StringRef text) {
  // Even in quotes, these would begin a formula or a number.
  bool isMistaken = text.find_first_of("=+-@\t\r.0123456789") == 0;
  std::string marked = (isMistaken ? "'" : "") + text.str();
  std::string cell(2 * marked.size() + 2, '\0');
  cell.resize(
      csv_write(cell.data(), cell.size(), marked.data(), marked.size()));
  return cell;
}

} // namespace kx
