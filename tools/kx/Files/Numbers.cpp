//===- Numbers.cpp - Numbers as people write them -------------------------===//

#include "Numbers.h"
#include "Errors.h"
#include "Input.h"

#include "llvm/ADT/StringExtras.h"

#include <cerrno>
#include <charconv>
#include <cmath>

using namespace llvm;

namespace kx {

/// Whether `mark` could part the thousands of a whole number.
static bool isGrouped(StringRef whole, char mark) {
  SmallVector<StringRef> groups;
  whole.ltrim("+-").split(groups, mark);
  auto hasDigits = [](StringRef group, size_t least) {
    return group.size() >= least && group.size() <= 3 && all_of(group, isDigit);
  };
  return hasDigits(groups[0], 1) && !groups[0].starts_with("0") &&
         all_of(drop_begin(groups),
                [&](StringRef group) { return hasDigits(group, 3); });
}

static char getOtherMark(char mark) { return mark == '.' ? ',' : '.'; }

/// The decimal mark that the cell shows beyond doubt, or 0.
static char findDecimalMark(StringRef cell) {
  size_t last = cell.find_last_of(".,");
  if (last == StringRef::npos)
    return 0;
  if (!isGrouped(cell, cell[last]))
    return cell[last];
  return cell.count(cell[last]) > 1 ? getOtherMark(cell[last]) : '\0';
}

static void replaceAll(std::string &text, StringRef symbol, char plain) {
  for (size_t at = 0; (at = text.find(symbol, at)) != std::string::npos;)
    text.replace(at, symbol.size(), 1, plain);
}

/// `text` has a point as its decimal mark. An overflow leaves `errno` set.
static std::optional<Complex> convert(std::string text) {
  if (text.starts_with('(') && (text.ends_with("j)") || text.ends_with("i)")))
    text = text.substr(1, text.size() - 2);
  // Fortran writes the exponent of a double with a D.
  std::replace_if(
      text.begin(), text.end(), [](char c) { return toLower(c) == 'd'; }, 'e');
  if (StringRef(text).contains_insensitive('x'))
    return std::nullopt;

  StringRef rest = text;
  auto take = [&](double &part) {
    char *end = nullptr;
    part = std::strtod(&text[text.size() - rest.size()], &end);
    size_t count = end - rest.data();
    rest = rest.drop_front(count);
    return count != 0;
  };
  auto isUnit = [&] { return rest == "i" || rest == "j"; };
  double first = 0, second = 0;
  errno = 0;
  if (!take(first))
    return std::nullopt;
  if (rest.empty() || isUnit())
    return rest.empty() ? Complex(first) : Complex(0, first);
  if (is_contained({'+', '-'}, rest.front()) && take(second) && isUnit())
    return Complex(first, second);
  return std::nullopt;
}

/// Nothing if the other mark is there, and does not part thousands.
static std::optional<Complex> convert(StringRef given, char decimalMark) {
  char other = getOtherMark(decimalMark);
  std::string text = given.str();
  replaceAll(text, "\u2212", '-');
  for (StringRef gap : {"\u00A0", "\u202F", "'", "\u2019"})
    replaceAll(text, gap, other);
  StringRef cell = text;
  auto [whole, fraction] = cell.split(decimalMark);
  if (cell.contains(other) &&
      (!isGrouped(whole, other) || fraction.contains(other)))
    return std::nullopt;
  erase(text, other);
  replace(text, decimalMark, '.');
  return convert(std::move(text));
}

bool isNumber(StringRef cell) {
  return convert(cell, '.') || convert(cell, ',');
}

bool isMissing(StringRef cell) {
  return is_contained<StringRef>({"", "-", ".", "?", "NA", "N/A", "n/a", "#N/A",
                                  "NaN", "nan", "NULL", "null", "None"},
                                 cell);
}

/// The first cell that tells decides, and one that disagrees is an error.
Notation::Notation(ArrayRef<Record> rows) {
  for (const Record &row : rows)
    for (StringRef cell : row.cells)
      if (char mark = findDecimalMark(cell); mark && isNumber(cell)) {
        decimalMark = mark;
        return;
      }
}

Expected<Complex> Notation::parse(StringRef cell) const {
  if (isMissing(cell))
    return failure("the value is missing; fill it in, or remove the row");
  std::optional<Complex> value = convert(cell, decimalMark ? decimalMark : '.');
  if (!value && isNumber(cell))
    return failure("{0} does not have '{1}' as its decimal mark, as the cells "
                   "before it do",
                   quote(cell), decimalMark);
  if (!value)
    return failure("{0} is not a number", quote(cell));
  if (!decimalMark && cell.contains(','))
    return failure("the comma in {0} may mark decimals or thousands; write a "
                   "point for decimals, and nothing for thousands",
                   quote(cell));
  if (errno == ERANGE && std::isinf(std::abs(*value)))
    return failure("{0} is too large for f64", quote(cell));
  return *value;
}

void printPart(raw_ostream &os, const Array &array, int64_t index,
               bool imaginary) {
  auto print = [&](auto value) {
    char digits[32];
    char *end = std::to_chars(digits, std::end(digits), value).ptr;
    os << StringRef(digits, end - digits);
  };
  if (isInteger(array.getType()))
    print(array.getInteger(index));
  else
    print(imaginary ? array.get(index).imag() : array.get(index).real());
}

} // namespace kx
