//===- KxBytecode.cpp - The dialect's version in MLIR bytecode ------------===//
//
// Attributes are stored as their text and ops by their generated properties, so
// a change to either needs a new version here, and an upgrade from the old one.
//
//===----------------------------------------------------------------------===//

#include "Kx/Dialect/Kx.h"

#include "mlir/Bytecode/BytecodeImplementation.h"

using namespace mlir;
using namespace mlir::kx;

static constexpr uint64_t kBytecodeVersion = 1;

namespace {
struct KxVersion : DialectVersion {
  explicit KxVersion(uint64_t number) : number(number) {}
  uint64_t number;
};

struct KxBytecodeInterface : BytecodeDialectInterface {
  explicit KxBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(kBytecodeVersion);
  }

  /// Refuses a newer file here, before any of its ops is misread.
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    if (number > kBytecodeVersion) {
      reader.emitError() << "the file holds version " << number
                         << " of the kx dialect, but this build reads up to "
                         << "version " << kBytecodeVersion;
      return nullptr;
    }
    return std::make_unique<KxVersion>(number);
  }
};
} // namespace

void KxDialect::registerBytecodeInterface() {
  addInterfaces<KxBytecodeInterface>();
}
