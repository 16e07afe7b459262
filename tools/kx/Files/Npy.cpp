//===- Npy.cpp - NumPy's .npy format, versions 1 to 3 ---------------------===//

#include "Errors.h"
#include "Files.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

using namespace llvm;

static_assert(std::endian::native == std::endian::little);

namespace kx {
namespace {

/// A type that a file may hold. Without `load`, Kx has the same type.
struct FileType {
  StringLiteral code;
  int64_t bytes;
  KxType type;
  /// Reads a real number, or a part of a complex one.
  long double (*load)(const char *);
};

struct Header {
  const FileType *type = nullptr;
  bool bigEndian = false;
  bool fortranOrder = false;
  Shape shape;
};

} // namespace

template <typename T>
static constexpr FileType widened(StringLiteral code, KxType type) {
  return {code, countParts(type) * int64_t{sizeof(T)}, type,
          [](const char *bytes) {
            T value;
            std::memcpy(&value, bytes, sizeof(T));
            return static_cast<long double>(value);
          }};
}

static constexpr FileType kFileTypes[] = {
    {"f2", 2, KX_F16, nullptr},          {"f4", 4, KX_F32, nullptr},
    {"f8", 8, KX_F64, nullptr},          {"b1", 1, KX_I1, nullptr},
    {"i1", 1, KX_I8, nullptr},           {"i2", 2, KX_I16, nullptr},
    {"i4", 4, KX_I32, nullptr},          {"i8", 8, KX_I64, nullptr},
    {"c8", 8, KX_C64, nullptr},          {"c16", 16, KX_C128, nullptr},
    widened<long double>("f16", KX_F64), widened<long double>("c32", KX_C128),
    widened<uint8_t>("u1", KX_I16),      widened<uint16_t>("u2", KX_I32),
    widened<uint32_t>("u4", KX_I64),     widened<uint64_t>("u8", KX_F64)};

/// The text from the value of `key` to the end of the header's dictionary.
static StringRef findValue(StringRef dictionary, StringRef key) {
  return dictionary.split(key).second.ltrim("'\" :");
}

static Expected<Header> parseHeader(StringRef dictionary) {
  Header header;
  StringRef descr = findValue(dictionary, "descr").take_until([](char c) {
    return c == '\'' || c == '"';
  });
  header.bigEndian = descr.starts_with(">");
  for (const FileType &type : kFileTypes)
    if (type.code == descr.ltrim("<>|="))
      header.type = &type;
  if (!header.type)
    return failure("unsupported element type {0}; it must be a float, a "
                   "complex number, an integer or a boolean",
                   quote(descr.starts_with("[") ? "record" : descr));

  StringRef order = findValue(dictionary, "fortran_order");
  header.fortranOrder = order.starts_with("True");
  if (!header.fortranOrder && !order.starts_with("False"))
    return failure("the header's fortran_order is neither True nor False");

  StringRef sizes = findValue(dictionary, "shape");
  if (!sizes.consume_front("("))
    return failure("the header has no shape");
  while (!sizes.consume_front(")")) {
    int64_t size = 0;
    if (sizes.consumeInteger(10, size) || size < 0)
      return failure("the header's shape has {0} where a size belongs",
                     quote(sizes.split(')').first.rtrim()));
    header.shape.push_back(size);
    // Python 2 ended its long integers with an L.
    sizes = sizes.ltrim("L, ");
  }
  return header;
}

static Expected<Header> readHeader(Input &input) {
  constexpr size_t kMaxLength = 1 << 20;
  int version = input.get();
  StringRef bytes = input.read(version == 1 ? 3 : 5);
  if (bytes.size() < (version == 1 ? 3 : 5))
    return failure("the file ends inside its header");
  if (version < 1 || version > 3)
    return failure("the .npy version is {0}, and Kx reads 1 to 3", version);
  size_t length = version == 1 ? support::endian::read16le(bytes.data() + 1)
                               : support::endian::read32le(bytes.data() + 1);
  if (length > kMaxLength)
    return failure("the header has {0} bytes, and the limit is {1}", length,
                   kMaxLength);
  StringRef dictionary = input.read(length);
  if (dictionary.size() < length)
    return failure("the file ends inside its header");
  return parseHeader(dictionary);
}

/// The place in row-major order of the entry at `index` in column-major order.
static int64_t getRowMajorIndex(ArrayRef<int64_t> shape, int64_t index) {
  int64_t result = 0;
  for (int64_t size : shape) {
    result = result * size + index % size;
    index /= size;
  }
  return result;
}

Expected<Array> parseNpy(Input &input) {
  Expected<Header> header = readHeader(input);
  if (!header)
    return header.takeError();
  const FileType &type = *header->type;
  Expected<Array> array = Array::zeros(header->shape, type.type);
  if (!array)
    return array;
  auto refuse = [&](const Twine &amount) {
    return failure("the header declares {0:$[x]} entries of {1} bytes, but {2} "
                   "bytes of data follow",
                   make_range(header->shape.begin(), header->shape.end()),
                   type.bytes, amount.str());
  };

  int64_t partBytes = type.bytes / countParts(type.type);
  char *data = static_cast<char *>(array->getData());
  for (int64_t place = 0; place < array->getSize(); ++place) {
    StringRef bytes = input.read(type.bytes);
    if (std::ssize(bytes) < type.bytes)
      return refuse(Twine(place * type.bytes + bytes.size()));
    char entry[2 * sizeof(long double)];
    std::memcpy(entry, bytes.data(), type.bytes);
    for (int64_t at = 0; header->bigEndian && at < type.bytes; at += partBytes)
      std::reverse(entry + at, entry + at + partBytes);
    int64_t index =
        header->fortranOrder ? getRowMajorIndex(header->shape, place) : place;
    if (!type.load) {
      std::memcpy(data + index * type.bytes, entry, type.bytes);
      continue;
    }
    long double value = type.load(entry);
    long double imaginary =
        isComplex(type.type) ? type.load(entry + partBytes) : 0;
    for (long double part : {value, imaginary})
      if (std::isfinite(part) && std::fabs(part) > DBL_MAX)
        return failure("entry {0} is too large for f64", index);
    if (isInteger(type.type))
      array->setInteger(index, static_cast<int64_t>(value));
    else
      array->set(index,
                 {static_cast<double>(value), static_cast<double>(imaginary)});
  }
  if (input.get() != Input::kEnd)
    return refuse("more");
  return array;
}

void printNpy(raw_ostream &os, const Array &array) {
  KxType type = array.getType();
  auto *same = find_if(kFileTypes,
                       [&](const FileType &each) { return each.type == type; });
  bool widen = same == std::end(kFileTypes);
  std::string dictionary =
      formatv("{{'descr': '<{0}', 'fortran_order': False, 'shape': (",
              widen ? "f4" : same->code);
  for (int64_t size : array.getShape())
    dictionary += std::to_string(size) + ",";
  dictionary += ")}";

  // With the magic, version, length and newline, a multiple of 64 bytes.
  size_t framing = kNpyMagic.size() + 5;
  dictionary.resize(alignTo(dictionary.size() + framing, 64) - framing, ' ');
  support::endian::Writer writer(os, endianness::little);
  os << kNpyMagic << '\1' << '\0';
  writer.write<uint16_t>(dictionary.size() + 1);
  os << dictionary << '\n';

  if (!widen) {
    os.write(static_cast<const char *>(array.getData()), array.getBytes());
    return;
  }
  for (int64_t index = 0; index < array.getSize(); ++index)
    writer.write(static_cast<float>(array.get(index).real()));
}

} // namespace kx
