//===- TuningFile.h - The tuning database's file ----------------*- C++ -*-===//
//
// The compiler and the runtime both link this, so it uses neither LLVM nor the
// runtime. docs/tuning.md describes the format.
//
//===----------------------------------------------------------------------===//

#ifndef KX_RUNTIME_TUNINGFILE_H
#define KX_RUNTIME_TUNINGFILE_H

#include <string>
#include <vector>

namespace kx::tuning {

inline constexpr int kVersion = 1;

/// One line. No field is empty, or holds a tab or a line break.
struct Entry {
  std::string chip, platform, problem, choice, microseconds;
  /// Counted from 1, for messages. It is not stored.
  int line = 0;
};

/// Both return a message that names the file and the cause, or else "".
std::string read(const std::string &path, std::vector<Entry> &entries);

/// Puts `entries` in the place of those with the same chip, platform and
/// problem, in a file that need not exist. Readers see the old file or the new
/// one, writers take turns, and a damaged file is left as it is.
std::string store(const std::string &path, const std::vector<Entry> &entries);

} // namespace kx::tuning

#endif // KX_RUNTIME_TUNINGFILE_H
