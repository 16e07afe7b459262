//===- Input.cpp - A file that is read once, from its start ---------------===//

#include "Input.h"
#include "Errors.h"

#include "llvm/ADT/StringExtras.h"

#include <cerrno>
#include <cstring>

using namespace llvm;

namespace kx {

/// zlib passes a file that is not gzipped through unchanged.
Expected<Input> Input::open(StringRef path) {
  Input input;
  input.path = path;
  input.file.reset(gzopen(input.path.c_str(), "rb"));
  if (!input.file)
    return failure("{0}", std::strerror(errno));
  return input;
}

bool Input::fill(size_t count) {
  constexpr size_t kChunk = 1 << 14;
  if (buffer.size() - next >= count)
    return true;
  buffer.erase(0, std::exchange(next, 0));
  size_t held = buffer.size();
  buffer.resize(std::max(count, kChunk));
  int added = gzread(file.get(), &buffer[held], buffer.size() - held);
  buffer.resize(held + std::max(added, 0));
  return buffer.size() >= count;
}

bool Input::consume(StringRef prefix) {
  if (!fill(prefix.size()) ||
      !StringRef(buffer).substr(next).starts_with(prefix))
    return false;
  next += prefix.size();
  return true;
}

StringRef Input::peek(size_t count) {
  fill(count);
  return StringRef(buffer).substr(next, count);
}

StringRef Input::read(size_t count) {
  StringRef bytes = peek(count);
  next += bytes.size();
  return bytes;
}

Error Input::finish() {
  int status = Z_OK;
  StringRef message = gzerror(file.get(), &status);
  if (status == Z_OK)
    return Error::success();
  message.consume_front(path + ": ");
  return failure(status == Z_ERRNO ? "{0}" : "damaged gzip data: {0}", message);
}

std::string quote(StringRef word) {
  std::string text;
  raw_string_ostream os(text);
  printEscapedString(word.take_front(40), os);
  return "'" + text + "'";
}

} // namespace kx
