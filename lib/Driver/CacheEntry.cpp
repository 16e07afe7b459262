//===- CacheEntry.cpp - A program's file in the compile cache -------------===//
//
// A file is a line with the format's version and a hash of its key and content,
// and then the image. The key holds the build of Kx, so a release never meets
// another's files, and they age out. A file's name is its key, and after a dot
// what else the code depends on: the processor, or for a GPU the assembler.
//
//===----------------------------------------------------------------------===//

#include "CacheEntry.h"

#include "Kx/Conversion/Passes.h"
#include "Kx/Conversion/WriteFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/HashBuilder.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

using namespace mlir;
using namespace mlir::kx;
namespace sys = llvm::sys;

static constexpr StringLiteral kMagic = "kx-cache 1 ";

template <typename... Parts>
static std::string digest(const Parts &...parts) {
  llvm::HashBuilder<llvm::BLAKE3, llvm::endianness::native> hash;
  hash.add(parts...);
  return llvm::toHex(hash.final(), /*LowerCase=*/true);
}

static Dl_info findThisLibrary() {
  Dl_info self{};
  dladdr(reinterpret_cast<void *>(&findThisLibrary), &self);
  return self;
}

/// The notes of this library, which hold the linker's hash of it. They are read
/// from memory, as an upgrade may have replaced the file.
static std::string getBuildId() {
  const auto *base = static_cast<const char *>(findThisLibrary().dli_fbase);
  const auto *header = reinterpret_cast<const llvm::ELF::Elf64_Ehdr *>(base);
  std::string notes;
  for (const llvm::ELF::Elf64_Phdr &segment :
       ArrayRef(reinterpret_cast<const llvm::ELF::Elf64_Phdr *>(
                    base + header->e_phoff),
                header->e_phnum))
    if (segment.p_type == llvm::ELF::PT_NOTE)
      notes.append(base + segment.p_vaddr, segment.p_filesz);
  return notes;
}

static std::string describeProcessor() {
  SmallVector<std::string> features{sys::getHostCPUName().str()};
  for (const auto &[name, isPresent] : sys::getHostCPUFeatures())
    if (isPresent)
      features.push_back(name.str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

static std::string describeAssembler() {
  std::optional<std::string> path = findPtxas();
  sys::fs::file_status status;
  if (!path || sys::fs::status(*path, status))
    return "";
  return digest(*path, status.getSize(),
                sys::toTimeT(status.getLastModificationTime()));
}

static std::unique_ptr<llvm::MemoryBuffer> readFile(const Twine &path) {
  // A mapping would fault if the file were cut short meanwhile.
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/true,
                                          /*IsVolatile=*/true);
  return file ? std::move(*file) : nullptr;
}

std::optional<CacheEntry> CacheEntry::find(StringRef source,
                                           StringRef sourceName,
                                           const Options &options) {
  CacheEntry entry;
  entry.maxBytes = options.cacheBytes;
  entry.folder = sys::Process::GetEnv("KX_CACHE_DIR").value_or("");
  if (entry.folder.empty() && sys::path::cache_directory(entry.folder))
    sys::path::append(entry.folder, "kx");
  auto database = readFile(options.tuningDb);
  if (!entry.maxBytes || entry.folder.empty() || !options.dumpDir.empty() ||
      (!options.tuningDb.empty() && !database))
    return std::nullopt;

  static const std::string build = getBuildId();
  static const std::string processor = digest(describeProcessor());
  entry.key =
      digest(build, source, sourceName, options.device, options.chip,
             options.gemm, options.precision, options.autotune,
             options.platform, database ? database->getBuffer() : StringRef());
  entry.tools =
      options.device == KX_DEVICE_CUDA ? describeAssembler() : processor;
  return entry;
}

/// llvm::pruneCache removes only files with this prefix.
std::string CacheEntry::getPath() const {
  return (folder + "/llvmcache-" + key + "." + tools).str();
}

std::string CacheEntry::getHeader(StringRef content) const {
  return (kMagic + digest(key, content)).str();
}

std::optional<Image> CacheEntry::readFrom(const std::string &path) const {
  auto file = readFile(path);
  if (!file)
    return std::nullopt;
  auto [header, content] = file->getBuffer().split('\n');
  return header == getHeader(content) ? Image::parse(content) : std::nullopt;
}

std::optional<Image> CacheEntry::read() const {
  static const std::string shipped =
      (sys::path::parent_path(findThisLibrary().dli_fname) + "/precompiled/")
          .str();
  if (std::optional<Image> image = readFrom(shipped + key))
    return image;
  // Pruning goes by the time of access, which few file systems keep.
  utimensat(AT_FDCWD, getPath().c_str(), /*times=*/nullptr, /*flags=*/0);
  return readFrom(getPath());
}

void CacheEntry::write(const Image &image) const {
  std::string content = image.print();
  // The files hold code, which nobody else should write.
  if (sys::fs::create_directories(folder, /*IgnoreExisting=*/true,
                                  sys::fs::owner_all) ||
      llvm::errorToBool(
          writeFile(getPath(), getHeader(content) + "\n" + content)))
    return;
  llvm::CachePruningPolicy policy;
  policy.Interval = policy.Expiration = std::chrono::seconds(0);
  policy.MaxSizePercentageOfAvailableSpace = 100;
  policy.MaxSizeBytes = maxBytes;
  llvm::pruneCache(folder, policy);
}
