//===- Npy.cpp - NumPy's .npy format, versions 1 to 3 ---------------------===//

#include "Errors.h"
#include "Files.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/EndianStream.h"

#include <bit>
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
  double (*load)(const char *);
};

struct Header {
  const FileType *type = nullptr;
  bool bigEndian = false;
  bool fortranOrder = false;
  Shape shape;
};

} // namespace

template <typename T>
static constexpr FileType widened(StringLiteral code) {
  return {code, sizeof(T), KX_F64, [](const char *bytes) {
            T value;
            std::memcpy(&value, bytes, sizeof(T));
            return static_cast<double>(value);
          }};
}

static constexpr FileType kFileTypes[] = {
    {"f2", 2, KX_F16, nullptr}, {"f4", 4, KX_F32, nullptr},
    {"f8", 8, KX_F64, nullptr}, widened<long double>("f16"),
    widened<uint8_t>("b1"),     widened<int8_t>("i1"),
    widened<int16_t>("i2"),     widened<int32_t>("i4"),
    widened<int64_t>("i8"),     widened<uint8_t>("u1"),
    widened<uint16_t>("u2"),    widened<uint32_t>("u4"),
    widened<uint64_t>("u8")};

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
    return failure("unsupported element type '{0}'; it must be a float, an "
                   "integer or a boolean",
                   descr.starts_with("[") ? "record" : descr.take_front(16));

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
      return failure("the header's shape has '{0}' where a size belongs",
                     sizes.take_front(20).split(')').first.rtrim());
    header.shape.push_back(size);
    // Python 2 ended its long integers with an L.
    sizes = sizes.ltrim("L, ");
  }
  return header;
}

/// Takes the version and the dictionary off the front of `bytes`.
static Expected<StringRef> consumeDictionary(StringRef &bytes) {
  bytes.consume_front(kNpyMagic);
  if (bytes.size() < 6)
    return failure("the file ends inside its header");
  int version = bytes.bytes_begin()[0];
  if (version < 1 || version > 3)
    return failure("the .npy version is {0}, and Kx reads 1 to 3", version);
  size_t length = version == 1 ? support::endian::read16le(bytes.data() + 2)
                               : support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(version == 1 ? 4 : 6);
  if (bytes.size() < length)
    return failure("the file ends inside its header");
  StringRef dictionary = bytes.take_front(length);
  bytes = bytes.drop_front(length);
  return dictionary;
}

/// The place in column-major order of the entry at `index` in row-major order.
static int64_t getFortranIndex(ArrayRef<int64_t> shape, int64_t index) {
  int64_t result = 0;
  for (int64_t size : reverse(shape)) {
    result = result * size + index % size;
    index /= size;
  }
  return result;
}

Expected<Array> parseNpy(StringRef bytes) {
  Expected<StringRef> dictionary = consumeDictionary(bytes);
  if (!dictionary)
    return dictionary.takeError();
  Expected<Header> header = parseHeader(*dictionary);
  if (!header)
    return header.takeError();
  const FileType &type = *header->type;
  if (getPackedBytes(header->shape, type.bytes) != std::ssize(bytes))
    return failure("the header declares {0:$[x]} entries of {1} bytes, but {2} "
                   "bytes of data follow",
                   make_range(header->shape.begin(), header->shape.end()),
                   type.bytes, bytes.size());

  Expected<Array> array = Array::zeros(header->shape, type.type);
  if (!array)
    return array;
  char *data = static_cast<char *>(array->getData());
  for (int64_t index = 0; index < array->getSize(); ++index) {
    int64_t place =
        header->fortranOrder ? getFortranIndex(header->shape, index) : index;
    char entry[sizeof(long double)];
    std::memcpy(entry, bytes.data() + place * type.bytes, type.bytes);
    if (header->bigEndian)
      std::reverse(entry, entry + type.bytes);
    if (type.load)
      array->set(index, type.load(entry));
    else
      std::memcpy(data + index * type.bytes, entry, type.bytes);
  }
  return array;
}

void printNpy(raw_ostream &os, const Array &array) {
  bool widen =
      array.getType() == KX_BF16 || getElementBytes(array.getType()) == 1;
  std::string dictionary =
      formatv("{{'descr': '<{0}{1}', 'fortran_order': False, 'shape': (",
              array.getType() == KX_I32 ? 'i' : 'f',
              getElementBytes(widen ? KX_F32 : array.getType()));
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
    writer.write(static_cast<float>(array.get(index)));
}

} // namespace kx
