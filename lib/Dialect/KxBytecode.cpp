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

static constexpr uint64_t kBytecodeVersion = 2;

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

LogicalResult ApplyWyOp::readProperties(DialectBytecodeReader &reader,
                                        OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  FailureOr<const DialectVersion *> version =
      reader.getDialectVersion<KxDialect>();
  if (failed(version) ||
      failed(reader.readOptionalAttribute(properties.schedule)))
    return failure();
  // Version 1 has no `inverse`.
  if (static_cast<const KxVersion *>(*version)->number < 2)
    return success();
  return reader.readOptionalAttribute(properties.inverse);
}

void ApplyWyOp::writeProperties(DialectBytecodeWriter &writer) {
  writer.writeOptionalAttribute(getScheduleAttr());
  writer.writeOptionalAttribute(getInverseAttr());
}

void KxDialect::registerBytecodeInterface() {
  addInterfaces<KxBytecodeInterface>();
}
