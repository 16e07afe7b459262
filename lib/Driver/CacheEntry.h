//===- CacheEntry.h - A program's file in the compile cache -----*- C++ -*-===//

#ifndef KX_LIB_DRIVER_CACHEENTRY_H
#define KX_LIB_DRIVER_CACHEENTRY_H

#include "Image.h"

namespace mlir::kx {

/// The cache only saves time, so nothing here fails: a file that is missing,
/// damaged or cannot be written is a miss. Any processes may share a folder.
class CacheEntry {
public:
  /// Nothing if the cache is turned off, or has no folder.
  static std::optional<CacheEntry> find(StringRef source, StringRef sourceName,
                                        const Options &options);

  /// First from `precompiled` beside this library, whose files are named by the
  /// key alone.
  std::optional<Image> read() const;
  /// Then removes the least recently used files beyond the cache's size.
  void write(const Image &image) const;

private:
  std::optional<Image> readFrom(const std::string &path) const;
  std::string getPath() const;
  std::string getHeader(StringRef content) const;

  SmallString<128> folder;
  std::string key, tools;
  uint64_t maxBytes = 0;
};

} // namespace mlir::kx

#endif // KX_LIB_DRIVER_CACHEENTRY_H
