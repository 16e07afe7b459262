//===- Options.cpp - The driver's options, once checked -------------------===//

#include "Options.h"

#include "Kx/Runtime/Runtime.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

static std::string valueOr(const char *text, const char *absent) {
  return text && *text ? text : absent;
}

/// Puts the device's limits before those that `chip` has of its own.
static std::string addLimits(StringRef chip, KxDevice device) {
  StringRef name = chip.split(':').first;
  auto with = [&](StringRef limits) {
    return (name + ":" + limits + chip.drop_front(name.size())).str();
  };
  if (chip.contains(',') || name == "cpu")
    return chip.str();
  // The emulator and the reference loops have room for any cluster.
  if (device != KX_DEVICE_CUDA)
    return with("cluster=16");

  KxContext context;
  kxInitContext(&context, device);
  const char *gpu = nullptr;
  std::string own = name.str();
  const char *candidates[] = {own.c_str()};
  int32_t index = 0;
  if (kxDescribeChip(&context, &gpu) || chip == gpu ||
      kxChooseChip(&context, candidates, 1, &index))
    return chip.str();
  return with(StringRef(gpu).split(':').second);
}

llvm::Expected<Options> Options::parse(const KxCompileOptions &given) {
  auto refuse = [](StringRef option, auto value, StringRef choices) {
    return llvm::createStringError(
        llvm::formatv("unknown {0} '{1}'; use {2}", option, value, choices));
  };
  std::optional<Backend> gemm = symbolizeBackend(valueOr(given.gemm, "auto"));
  if (!gemm)
    return refuse("gemm", given.gemm, "auto, cublaslt or generated");
  std::optional<Precision> precision =
      symbolizePrecision(valueOr(given.precision, "full"));
  if (!precision)
    return refuse("precision", given.precision, "full or fast");
  if (given.device < KX_DEVICE_CUDA || given.device > KX_DEVICE_EMULATE)
    return refuse("device", given.device, "a KX_DEVICE_ value");
  std::string size = valueOr(std::getenv("KX_CACHE_MIB"), "1024");
  uint32_t mebibytes = 0;
  if (given.usesCache && !llvm::to_integer(size, mebibytes, 10))
    return refuse("KX_CACHE_MIB", size, "a whole number, or 0 for no cache");

  std::string chip =
      valueOr(given.chip, given.device == KX_DEVICE_CPU ? "cpu" : "sm_90a");
  Options options{.device = given.device,
                  .gemm = *gemm,
                  .precision = *precision,
                  .autotune = given.autotune != 0,
                  .chip = addLimits(chip, given.device),
                  .libraryChips = chip,
                  .dumpDir = valueOr(given.dumpDir, ""),
                  .tuningDb = valueOr(given.tuningDb, ""),
                  .cacheBytes = uint64_t(mebibytes) << 20};
  if (options.tuningDb.empty())
    return options;
  KxContext context;
  kxInitContext(&context, given.device);
  char platform[KX_PLATFORM_BYTES];
  if (kxDescribePlatform(&context, platform))
    return llvm::createStringError(
        Twine("a tuning database needs its device, but ") + context.message);
  options.platform = platform;
  return options;
}

} // namespace mlir::kx
