//===- MatrixMarket.cpp - The Matrix Market text format -------------------===//

#include "Errors.h"
#include "Files.h"
#include "Numbers.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

#include <cerrno>
#include <cmath>

using namespace llvm;

namespace kx {
namespace {

class Parser {
public:
  explicit Parser(Input &input);

  Expected<Array> parse();

private:
  /// Outside comments only ASCII means anything, so the rest of UTF-16 is '?'.
  int readCharacter();
  /// Splits the next line that has any words. False at the end of the text.
  bool readLine();
  /// The same, past comments.
  bool readDataLine();

  Error parseBanner();
  Error parseSizes();
  Error parseCoordinates(Array &matrix);
  Error parseColumns(Array &matrix);
  /// Reads the line of the entry that follows `done` others.
  Error readEntry(int64_t done, size_t wordCount);
  Error parseInteger(StringRef word, StringRef what, int64_t least,
                     int64_t most, int64_t &value) const;
  Error parseNumber(StringRef word, double &value) const;
  /// Puts the line's value at (row, column), and at its mirror image.
  Error store(Array &matrix, int64_t row, int64_t column);

  template <typename... Ts>
  Error error(const char *format, const Ts &...values) const {
    return failure("line {0}: {1}", line, formatv(format, values...).str());
  }

  Input &input;
  std::optional<endianness> utf16;
  int previous = 0;
  int64_t line = 0;
  std::string text;
  SmallVector<StringRef> words;

  bool coordinate = false, integer = false, hermitian = false;
  /// The words of a value: 0 for a pattern, and 2 for a complex number.
  size_t parts = 1;
  /// What an entry is multiplied by across the diagonal; 0 for `general`.
  int mirror = 0;
  int64_t rows = 0, columns = 0, entries = 0;
  bool hasUpper = false, hasLower = false;
};

} // namespace

Parser::Parser(Input &input) : input(input) {
  if (input.consume("\xFF\xFE"))
    utf16 = endianness::little;
  else if (input.consume("\xFE\xFF"))
    utf16 = endianness::big;
  else
    input.consume("\xEF\xBB\xBF");
}

int Parser::readCharacter() {
  if (!utf16)
    return input.get();
  StringRef bytes = input.read(2);
  if (bytes.size() < 2)
    return bytes.empty() ? Input::kEnd : '?';
  int unit = support::endian::read16(bytes.data(), *utf16);
  return unit < 128 ? unit : '?';
}

bool Parser::readLine() {
  // Only a comment is longer, and its words do not matter.
  constexpr size_t kMaxText = 4096;
  words.clear();
  while (words.empty() && previous != Input::kEnd) {
    text.clear();
    int c = readCharacter();
    if (previous == '\r' && c == '\n')
      c = readCharacter();
    line += c != Input::kEnd;
    for (; c != '\n' && c != '\r' && c != Input::kEnd; c = readCharacter()) {
      bool isBlank = isSpace(c);
      if (text.size() < kMaxText &&
          !(isBlank && (text.empty() || text.back() == ' ')))
        text += isBlank ? ' ' : char(c);
      // What is cut short must not pass for a number.
      if (text.size() == kMaxText && text.front() != '%') {
        text += '?';
        break;
      }
    }
    previous = c;
    SplitString(text, words);
  }
  return !words.empty();
}

bool Parser::readDataLine() {
  while (readLine())
    if (!words.front().starts_with("%"))
      return true;
  return false;
}

Error Parser::parseBanner() {
  if (!readLine())
    return failure("the file is empty");
  if (!words[0].starts_with("%") ||
      !words[0].ltrim('%').equals_insensitive("MatrixMarket"))
    return error("the file starts with {0}, and is neither .npy nor Matrix "
                 "Market (%%MatrixMarket)",
                 quote(words[0]));
  if (words.size() != 5 || !words[1].equals_insensitive("matrix"))
    return error("expected '%%MatrixMarket matrix FORMAT FIELD SYMMETRY'");

  std::string format = words[2].lower();
  coordinate = format == "coordinate";
  if (!coordinate && format != "array")
    return error("the format is {0}, not array or coordinate", quote(format));

  std::string field = words[3].lower();
  parts = field == "pattern" ? 0 : field == "complex" ? 2 : 1;
  integer = field == "integer" || field == "unsigned-integer";
  if (parts == 1 && !integer && field != "real" && field != "double")
    return error(
        "unsupported field {0}; it must be real, complex, integer or pattern",
        quote(field));
  if (parts == 0 && !coordinate)
    return error("a pattern needs the coordinate format");

  std::string symmetry = words[4].lower();
  hermitian = symmetry == "hermitian";
  if (symmetry == "symmetric" || hermitian)
    mirror = 1;
  else if (symmetry == "skew-symmetric")
    mirror = -1;
  else if (symmetry != "general")
    return error("the symmetry is {0}, not general, symmetric, hermitian or "
                 "skew-symmetric",
                 quote(symmetry));
  return Error::success();
}

Error Parser::parseInteger(StringRef word, StringRef what, int64_t least,
                           int64_t most, int64_t &value) const {
  if (word.drop_front(word.starts_with("+")).getAsInteger(10, value))
    return error("{0} is {1}, not a 64-bit integer", what, quote(word));
  if (value < least || value > most)
    return error("{0} is {1}, outside {2} to {3}", what, value, least, most);
  return Error::success();
}

Error Parser::parseSizes() {
  if (!readDataLine())
    return error("the file ends before its sizes");
  if (words.size() != (coordinate ? 3 : 2))
    return error("expected the sizes 'ROWS COLUMNS{0}', but found {1}",
                 coordinate ? " ENTRIES" : "", quote(join(words, " ")));
  for (auto [word, size] : zip(words, std::array{&rows, &columns, &entries}))
    if (Error failed = parseInteger(word, "a size", 0, INT64_MAX, *size))
      return failed;
  if (mirror && rows != columns)
    return error("a symmetric matrix is square, and this is {0} x {1}", rows,
                 columns);
  return Error::success();
}

Error Parser::readEntry(int64_t done, size_t wordCount) {
  if (!readDataLine())
    return error("the file ends after {0} of its {1} entries", done, entries);
  if (words.size() != wordCount)
    return error("an entry has {0} number{1}, but found {2}", wordCount,
                 wordCount == 1 ? "" : "s", quote(join(words, " ")));
  return Error::success();
}

Error Parser::parseNumber(StringRef word, double &value) const {
  SmallString<32> number(word);
  // Fortran writes the exponent of a double with a D.
  if (size_t letter = word.find_first_of("dD"); letter != StringRef::npos)
    number[letter] = 'e';
  // And one of three digits with no letter at all.
  if (size_t sign = word.size() - 4; word.size() > 5 && word.contains('.') &&
                                     is_contained({'+', '-'}, word[sign]) &&
                                     isDigit(word[sign - 1]))
    number.insert(number.begin() + sign, 'e');
  errno = 0;
  if (word.contains_insensitive('x') || word.contains('\0') ||
      !to_float(number, value))
    return error("{0} is not a number", quote(word));
  if (errno == ERANGE && std::isinf(value))
    return error("{0} is too large for f64", quote(word));
  if (integer && value != std::trunc(value))
    return error("{0} is not an integer, which the banner declares",
                 quote(word));
  return Error::success();
}

Error Parser::store(Array &matrix, int64_t row, int64_t column) {
  ArrayRef<StringRef> own = ArrayRef(words).take_back(parts);
  double numbers[] = {1, 0};
  for (auto [word, number] : zip(own, numbers))
    if (Error failed = parseNumber(word, number))
      return failed;
  Complex value(numbers[0], numbers[1]);
  if (row == column && mirror < 0 && value != 0.0)
    return error("a skew-symmetric matrix has {0} on its diagonal",
                 quote(parts ? join(own, " ") : "1"));
  // A diagonal that was computed, even in f32, is real only up to rounding.
  if (row == column && hermitian &&
      std::abs(value.imag()) > 32 * getEpsilon(KX_F32) * std::abs(value.real()))
    return error("a Hermitian matrix has a real diagonal, but this one has {0}",
                 quote(join(own, " ")));

  hasUpper |= row < column;
  hasLower |= row > column;
  if (mirror && hasUpper && hasLower && row != column &&
      matrix.get(row * columns + column) != 0.0)
    return error("row {0}, column {1} has a value already, as the banner "
                 "declares that one triangle mirrors the other",
                 row + 1, column + 1);

  // Entries with the same coordinates add up.
  auto add = [&](int64_t index, Complex term) {
    Complex sum = matrix.get(index);
    matrix.set(index, sum == 0.0 ? term : sum + term);
  };
  add(row * columns + column, value);
  if (mirror && row != column)
    add(column * columns + row, hermitian    ? std::conj(value)
                                : mirror < 0 ? -value
                                             : value);
  return Error::success();
}

Error Parser::parseCoordinates(Array &matrix) {
  for (int64_t done = 0; done < entries; ++done) {
    int64_t row = 0, column = 0;
    if (Error failed = readEntry(done, 2 + parts))
      return failed;
    if (Error failed = parseInteger(words[0], "the row", 1, rows, row))
      return failed;
    if (Error failed = parseInteger(words[1], "the column", 1, columns, column))
      return failed;
    if (Error failed = store(matrix, row - 1, column - 1))
      return failed;
  }
  return Error::success();
}

Error Parser::parseColumns(Array &matrix) {
  // A symmetric file has the lower triangle, a skew one without the diagonal.
  entries = mirror ? rows * (rows + mirror) / 2 : matrix.getSize();
  for (int64_t column = 0, done = 0; done < entries; ++column) {
    int64_t first = mirror ? column + (mirror < 0) : 0;
    for (int64_t row = first; row < rows; ++row, ++done) {
      if (Error failed = readEntry(done, parts))
        return failed;
      if (Error failed = store(matrix, row, column))
        return failed;
    }
  }
  return Error::success();
}

Expected<Array> Parser::parse() {
  if (Error failed = parseBanner())
    return failed;
  if (Error failed = parseSizes())
    return failed;
  Expected<Array> matrix =
      Array::zeros({rows, columns}, parts == 2 ? KX_C128 : KX_F64);
  if (!matrix)
    return error("{0}", toString(matrix.takeError()));
  if (Error failed =
          coordinate ? parseCoordinates(*matrix) : parseColumns(*matrix))
    return failed;
  if (readDataLine())
    return error("the file goes on after the {0} entries that it declares",
                 entries);
  return matrix;
}

Expected<Array> parseMatrixMarket(Input &input) {
  return Parser(input).parse();
}

void printMatrixMarket(raw_ostream &os, const Array &array) {
  bool isMatrix = array.getRank() >= 2;
  int64_t rows = isMatrix ? array.getRows() : array.getSize();
  int64_t columns = isMatrix ? array.getColumns() : 1;
  bool hasPairs = isComplex(array.getType());
  os << "%%MatrixMarket matrix array " << (hasPairs ? "complex" : "real")
     << " general\n"
     << rows << ' ' << columns << '\n';
  for (int64_t place = 0; place < array.getSize(); ++place) {
    int64_t index = place % rows * columns + place / rows;
    printPart(os, array, index, /*imaginary=*/false);
    if (hasPairs)
      printPart(os << ' ', array, index, /*imaginary=*/true);
    os << '\n';
  }
}

} // namespace kx
