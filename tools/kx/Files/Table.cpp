//===- Table.cpp - CSV, and tables with other delimiters ------------------===//

#include "Errors.h"
#include "Files.h"
#include "Numbers.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <cmath>
#include <map>

using namespace llvm;

namespace kx {

static Expected<std::string> readText(Input &input) {
  std::string bytes, text;
  input.consume("\xEF\xBB\xBF");
  StringRef start = input.peek(2);
  bool isUtf16 = hasUTF16ByteOrderMark({start.data(), start.size()});
  for (StringRef piece; !(piece = input.read(1 << 14)).empty(); bytes += piece)
    if (!isUtf16 && piece.contains('\0'))
      return failure("the file is neither .npy nor text; save it as CSV");
  if (!isUtf16)
    return bytes;
  if (!convertUTF16ToUTF8String(ArrayRef(bytes.data(), bytes.size()), text))
    return failure("the file starts as UTF-16, and does not go on so");
  return text;
}

/// The one that gives most rows of numbers, or failing those, most numbers.
static char findDelimiter(StringRef text) {
  constexpr int64_t kLines = 1000;
  std::pair<int64_t, int64_t> most{-1, 0};
  char best = 0;
  for (char delimiter : {'\t', ';', ',', ' '}) {
    int64_t rows = 0, numbers = 0;
    for (const Record &record :
         expectedToOptional(splitRecords(text, delimiter, kLines))
             .value_or(std::vector<Record>())) {
      ArrayRef<std::string> cells = record.cells;
      // Alone in its row, 1,5 is two numbers.
      if (delimiter != ',' && cells.size() == 1 &&
          StringRef(cells[0]).contains(','))
        continue;
      int64_t count = count_if(cells, isNumber);
      numbers += count;
      rows += count > 0 && all_of(cells, [](StringRef cell) {
                return isNumber(cell) || isMissing(cell);
              });
    }
    if (std::pair score{rows, rows ? 0 : numbers}; score > most) {
      most = score;
      best = delimiter;
    }
  }
  return best;
}

/// Whether it could be a name, and is no number that was mistyped.
static bool isWord(StringRef cell) {
  return !isMissing(cell) && !isNumber(cell) &&
         cell.find_first_of("+-.,$0123456789") != 0;
}

/// A comment's words may name the columns, as NumPy's `savetxt` writes them.
static bool stripCommentMark(Record &record, char delimiter) {
  std::string &first = record.cells.front();
  if (first != "#" && !first.starts_with("# "))
    return false;
  first = StringRef(first).drop_front().ltrim();
  if (delimiter == ' ' && record.cells.size() > 1)
    record.cells.erase(record.cells.begin());
  return true;
}

static size_t findUsualWidth(ArrayRef<Record> records) {
  std::map<size_t, int64_t, std::greater<>> counts;
  for (const Record &record : records)
    counts[record.cells.size()] += any_of(record.cells, isNumber);
  return max_element(counts, less_second())->first;
}

namespace {

/// A table's records: titles and headers, and then the rows of numbers.
class Layout {
public:
  Layout(std::vector<Record> records, char delimiter);

  Expected<Table> parse() const;

private:
  bool isHeading(const Record &record) const;
  Error checkHeadings() const;

  char delimiter;
  size_t width;
  /// The columns before this one are empty, or number the rows under no name.
  size_t first = 0;
  std::vector<Record> headings, rows;
  /// Of the headings, the first that has a cell for each column.
  const Record *header = nullptr;
};

} // namespace

Layout::Layout(std::vector<Record> records, char delimiter)
    : delimiter(delimiter), width(findUsualWidth(records)) {
  for (Record &record : records) {
    bool isComment = stripCommentMark(record, delimiter);
    if (rows.empty() && (isComment || isHeading(record)))
      headings.push_back(std::move(record));
    else if (!isComment)
      rows.push_back(std::move(record));
  }
  for (const Record &each : reverse(headings))
    if (!header || header->line == each.line + 1)
      header = each.cells.size() == width ? &each : header;
  auto isEmpty = [&](const Record &row) {
    return first >= row.cells.size() || row.cells[first].empty();
  };
  while (first + 1 < width && all_of(rows, isEmpty) &&
         (!header || isEmpty(*header)))
    ++first;
  first += first + 1 < width && header && isEmpty(*header);
}

/// A title may have numbers, if it starts with a word and has another width.
bool Layout::isHeading(const Record &record) const {
  ArrayRef<std::string> cells = record.cells;
  if (none_of(cells, isNumber))
    return any_of(cells, isWord);
  return cells.size() != width && isWord(cells.front());
}

Error Layout::checkHeadings() const {
  if (header || headings.empty())
    return Error::success();
  const Record &last = headings.back();
  size_t names = last.cells.size();
  if (names == 1 && width == 2 && delimiter == ',' &&
      all_of(rows,
             [](const Record &row) { return isNumber(join(row.cells, ",")); }))
    return failure("line {0}, column 1: under a single name, {1} may be one "
                   "number or two; write decimals with a point, or name both "
                   "columns",
                   rows[0].line, quote(join(rows[0].cells, ",")));
  if (names > 1 && none_of(last.cells, isNumber) && delimiter != ' ' &&
      last.line + 1 == rows[0].line)
    return failure("line {0}, column {1}: the header has {2} names, but the "
                   "rows have {3} cells",
                   last.line, std::min(names, width) + 1, names, width);
  return Error::success();
}

Expected<Table> Layout::parse() const {
  if (rows.empty())
    return failure("the file has no numbers, and is neither .npy nor Matrix "
                   "Market");
  if (Error error = checkHeadings())
    return error;
  Notation notation(rows);
  std::vector<Complex> entries;
  for (const Record &row : rows) {
    if (row.cells.size() > width)
      return failure("line {0}, column {1}: the other rows end at column {2}",
                     row.line, row.cells.size(), width);
    for (size_t at = first; at < width; ++at) {
      StringRef cell = at < row.cells.size() ? row.cells[at] : StringRef();
      if (Error error = notation.parse(cell).moveInto(entries.emplace_back()))
        return failure("line {0}, column {1}: {2}", row.line, at + 1,
                       toString(std::move(error)));
    }
  }

  bool isReal = all_of(entries, [](Complex x) { return x.imag() == 0; });
  Expected<Array> values = Array::zeros(
      {std::ssize(rows), int64_t(width - first)}, isReal ? KX_F64 : KX_C128);
  if (!values)
    return values.takeError();
  for (auto [index, entry] : enumerate(entries))
    values->set(int64_t(index), entry);
  Table table{std::move(*values), {}};
  if (header)
    append_range(table.names, drop_begin(header->cells, first));
  return table;
}

Expected<Table> parseTable(Input &input) {
  Expected<std::string> text = readText(input);
  if (!text)
    return text.takeError();
  char delimiter = findDelimiter(*text);
  Expected<std::vector<Record>> records = splitRecords(*text, delimiter);
  if (!records)
    return records.takeError();
  if (records->empty())
    return failure("the file is empty");
  return Layout(std::move(*records), delimiter).parse();
}

void printCsv(raw_ostream &os, const Array &array,
              ArrayRef<std::string> names) {
  int64_t columns = !names.empty()        ? std::ssize(names)
                    : array.getRank() > 1 ? array.getColumns()
                                          : 1;
  if (!names.empty())
    os << join(map_to_vector(names, quoteCell), ",") << '\n';
  for (int64_t index = 0; index < array.getSize(); ++index) {
    printPart(os, array, index, /*imaginary=*/false);
    if (isComplex(array.getType())) {
      os << (std::signbit(array.get(index).imag()) ? "" : "+");
      printPart(os, array, index, /*imaginary=*/true);
      os << 'j';
    }
    os << ((index + 1) % columns ? ',' : '\n');
  }
}

} // namespace kx
