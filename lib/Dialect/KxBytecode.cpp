//===- KxBytecode.cpp - The dialect's version in MLIR bytecode ------------===//
//
// Attributes are stored as their text and ops by their generated properties, so
// a change to either needs a new version here, and an upgrade from the old one.
//
//===----------------------------------------------------------------------===//

#include "Kx/Dialect/Kx.h"
#include "Verification.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Bytecode/Encoding.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kx;

static constexpr uint64_t kBytecodeVersion = 3;
/// That of the first release.
static constexpr uint64_t kOldestVersion = 2;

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

  /// Refuses a file of any other version here, before any of its ops is
  /// misread.
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    if (number < kOldestVersion || number > kBytecodeVersion) {
      reader.emitError() << "the file holds version " << number
                         << " of the kx dialect, but this build reads versions "
                         << kOldestVersion << " to " << kBytecodeVersion;
      return nullptr;
    }
    return std::make_unique<KxVersion>(number);
  }

  /// In version 2, the type of V tells the form, and least squares has one
  /// optional operand.
  LogicalResult upgradeFromVersion(Operation *root,
                                   const DialectVersion &) const final {
    auto nameForm = [](auto op) {
      if (!op.getFormAttr() && op->getNumOperands() > 2)
        op.setForm(getUsualWyForm(
            op.getODSOperands(isa<BuildWyOp>(*op) ? 2 : 0).front().getType()));
    };
    root->walk([&](Operation *op) {
      TypeSwitch<Operation *>(op)
          .Case<ApplyWyOp, BuildWyOp, ExpandWyOp>(nameForm)
          .Case([](LstsqOp lstsq) {
            auto &counts = lstsq.getProperties().operandSegmentSizes;
            if (counts.front() == 0)
              counts = {1, 1, 1, 1, 0, 0, lstsq->getNumOperands() > 4};
          });
    });
    return success();
  }
};
} // namespace

/// Reads `attributes` in turn, of which version 2 has only the first
/// `oldCount`.
template <typename... Attrs>
static LogicalResult read(DialectBytecodeReader &reader, int oldCount,
                          Attrs &...attributes) {
  FailureOr<const DialectVersion *> version =
      reader.getDialectVersion<KxDialect>();
  if (failed(version))
    return failure();
  bool isOld = static_cast<const KxVersion *>(*version)->number < 3;
  return success((((isOld && oldCount-- <= 0) ||
                   succeeded(reader.readOptionalAttribute(attributes))) &&
                  ...));
}

static void write(DialectBytecodeWriter &writer,
                  ArrayRef<Attribute> attributes) {
  for (Attribute attribute : attributes)
    writer.writeOptionalAttribute(attribute);
}

LogicalResult BuildWyOp::readProperties(DialectBytecodeReader &reader,
                                        OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return read(reader, 0, own.precision, own.form);
}

void BuildWyOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getPrecisionAttr(), getFormAttr()});
}

LogicalResult ApplyWyOp::readProperties(DialectBytecodeReader &reader,
                                        OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return read(reader, 2, own.schedule, own.inverse, own.precision, own.form);
}

void ApplyWyOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getScheduleAttr(), getInverseAttr(), getPrecisionAttr(),
                 getFormAttr()});
}

LogicalResult ExpandWyOp::readProperties(DialectBytecodeReader &reader,
                                         OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return read(reader, 1, own.schedule, own.form);
}

void ExpandWyOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getScheduleAttr(), getFormAttr()});
}

LogicalResult ApplyQOp::readProperties(DialectBytecodeReader &reader,
                                       OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return read(reader, 3, own.right, own.schedules, own.transpose,
              own.precision);
}

void ApplyQOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getRightAttr(), getSchedulesAttr(), getTransposeAttr(),
                 getPrecisionAttr()});
}

LogicalResult SolveTriangularOp::readProperties(DialectBytecodeReader &reader,
                                                OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return read(reader, 4, own.lower, own.right, own.transpose, own.unit_diagonal,
              own.conjugate);
}

void SolveTriangularOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getLowerAttr(), getRightAttr(), getTransposeAttr(),
                 getUnitDiagonalAttr(), getConjugateAttr()});
}

LogicalResult WarpgroupMmaOp::readProperties(DialectBytecodeReader &reader,
                                             OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return success(succeeded(reader.readAttribute(own.offsets)) &&
                 succeeded(read(reader, 1, own.transposed, own.bf16)));
}

void WarpgroupMmaOp::writeProperties(DialectBytecodeWriter &writer) {
  writer.writeAttribute(getOffsetsAttr());
  write(writer, {getTransposedAttr(), getBf16Attr()});
}

/// The operands' counts have two places. Older bytecode has them as an
/// attribute, `amongOthers`, and newer bytecode after all attributes.
static bool hasCountsHere(int64_t version, bool amongOthers) {
  return amongOthers == (version < bytecode::kNativePropertiesODSSegmentSize);
}

static LogicalResult readCounts(DialectBytecodeReader &reader, bool amongOthers,
                                MutableArrayRef<int32_t> counts) {
  if (!hasCountsHere(static_cast<int64_t>(reader.getBytecodeVersion()),
                     amongOthers))
    return success();
  if (!amongOthers)
    return reader.readSparseArray(counts);
  DenseI32ArrayAttr list;
  if (failed(reader.readAttribute(list)) || list.size() != std::ssize(counts))
    return reader.emitError("a matmul has damaged counts of operands");
  llvm::copy(list.asArrayRef(), counts.begin());
  return success();
}

template <typename OpTy>
static void writeCounts(DialectBytecodeWriter &writer, bool amongOthers,
                        OpTy op) {
  ArrayRef<int32_t> counts(op.getProperties().operandSegmentSizes);
  if (!hasCountsHere(writer.getBytecodeVersion(), amongOthers))
    return;
  if (amongOthers)
    writer.writeAttribute(DenseI32ArrayAttr::get(op.getContext(), counts));
  else
    writer.writeSparseArray(counts);
}

LogicalResult MatmulOp::readProperties(DialectBytecodeReader &reader,
                                       OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return success(
      succeeded(read(reader, 3, own.algorithm, own.autotune, own.backend)) &&
      succeeded(readCounts(reader, true, own.operandSegmentSizes)) &&
      succeeded(read(reader, 4, own.precision, own.schedules, own.transpose_a,
                     own.transpose_b)) &&
      succeeded(readCounts(reader, false, own.operandSegmentSizes)) &&
      succeeded(read(reader, 0, own.conjugate_a, own.conjugate_b)));
}

void MatmulOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getAlgorithmAttr(), getAutotuneAttr(), getBackendAttr()});
  writeCounts(writer, true, *this);
  write(writer, {getPrecisionAttr(), getSchedulesAttr(), getTransposeAAttr(),
                 getTransposeBAttr()});
  writeCounts(writer, false, *this);
  write(writer, {getConjugateAAttr(), getConjugateBAttr()});
}

LogicalResult CublasLtOp::readProperties(DialectBytecodeReader &reader,
                                         OperationState &state) {
  auto &own = state.getOrAddProperties<Properties>();
  return success(
      succeeded(read(reader, 3, own.activation, own.algorithm, own.autotune)) &&
      succeeded(readCounts(reader, true, own.operandSegmentSizes)) &&
      succeeded(
          read(reader, 3, own.required, own.transpose_a, own.transpose_b)) &&
      succeeded(readCounts(reader, false, own.operandSegmentSizes)) &&
      succeeded(read(reader, 0, own.conjugate_a, own.conjugate_b)));
}

void CublasLtOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, {getActivationAttr(), getAlgorithmAttr(), getAutotuneAttr()});
  writeCounts(writer, true, *this);
  write(writer, {getRequiredAttr(), getTransposeAAttr(), getTransposeBAttr()});
  writeCounts(writer, false, *this);
  write(writer, {getConjugateAAttr(), getConjugateBAttr()});
}

void KxDialect::registerBytecodeInterface() {
  addInterfaces<KxBytecodeInterface>();
}
