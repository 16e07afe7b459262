//===- Input.h - A file that is read once, from its start -------*- C++ -*-===//

#ifndef KX_TOOLS_KX_FILES_INPUT_H
#define KX_TOOLS_KX_FILES_INPUT_H

#include "llvm/Support/Error.h"

#include <memory>
#include <zlib.h>

namespace kx {

/// It may be gzipped, or a pipe. Only a buffer of it is in memory at a time. A
/// failure to read looks like the end, until `finish` reports it.
class Input {
public:
  static constexpr int kEnd = -1;

  static llvm::Expected<Input> open(llvm::StringRef path);

  /// Skips `prefix` if the rest starts with it.
  bool consume(llvm::StringRef prefix);
  /// Fewer than `count` bytes only at the end. They last until the next call.
  llvm::StringRef read(size_t count);
  /// The same, but they are read again.
  llvm::StringRef peek(size_t count);
  int get() {
    return next < buffer.size() || fill(1) ? uint8_t(buffer[next++]) : kEnd;
  }

  llvm::Error finish();

private:
  /// Whether there are `count` bytes left, which are then in the buffer.
  bool fill(size_t count);

  std::unique_ptr<gzFile_s, decltype(&gzclose)> file{nullptr, gzclose};
  std::string path, buffer;
  size_t next = 0;
};

/// A word from a file, fit for a message.
std::string quote(llvm::StringRef word);

} // namespace kx

#endif // KX_TOOLS_KX_FILES_INPUT_H
