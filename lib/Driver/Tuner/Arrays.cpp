//===- Arrays.cpp - An op's operands on the host --------------------------===//

#include "Tuner/Arrays.h"

#include "Kx/Conversion/ElementTypes.h"
#include "Kx/Dialect/Kx.h"

#include <random>
#include <unistd.h>

namespace mlir::kx::tuner {

static const llvm::fltSemantics &getFormat(ShapedType type) {
  return cast<FloatType>(getPartType(type.getElementType()))
      .getFloatSemantics();
}

Array::Array(ShapedType type)
    : type(type),
      partBytes(getElementBytes(getPartType(type.getElementType()))),
      bytes(type.getNumElements() * getElementBytes(type.getElementType()),
            '\xFF') {
  auto width = static_cast<unsigned>(8 * partBytes);
  for (uint64_t bits = 0; width <= 16 && bits >> width == 0; ++bits)
    values.push_back(
        APFloat(getFormat(type), APInt(width, bits)).convertToFloat());
}

KxBuffer Array::describe(void *data) const {
  KxBuffer buffer{data, getElement(type).type,
                  static_cast<int32_t>(type.getRank())};
  for (int64_t i = type.getRank(), stride = 1; i-- > 0;
       stride *= buffer.sizes[i]) {
    buffer.sizes[i] = type.getDimSize(i);
    buffer.strides[i] = stride;
  }
  return buffer;
}

void Array::randomize(uint64_t seed) {
  // Rounding is slow, so each entry is drawn from a pool.
  std::mt19937_64 generator(seed);
  std::normal_distribution<double> normal;
  std::vector<uint64_t> pool(1 << 16);
  for (uint64_t &bits : pool) {
    APFloat value(normal(generator));
    bool isInexact = false;
    value.convert(getFormat(type), APFloat::rmNearestTiesToEven, &isInexact);
    bits = value.bitcastToAPInt().getZExtValue();
  }
  for (size_t at = 0; at < bytes.size(); at += partBytes)
    std::memcpy(&bytes[at], &pool[generator() % pool.size()], partBytes);
}

std::complex<double> Array::operator[](int64_t index) const {
  auto read = [&]<typename T>(T value) {
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
    return value;
  };
  if (isComplex(type))
    return partBytes == 4 ? read(std::complex<float>())
                          : read(std::complex<double>());
  if (partBytes <= 2)
    return values[partBytes == 2 ? read(uint16_t()) : read(uint8_t())];
  return partBytes == 4 ? read(float()) : read(double());
}

bool Array::isFinite() const {
  return llvm::all_of(llvm::seq(type.getNumElements()), [&](int64_t index) {
    std::complex<double> entry = (*this)[index];
    return std::isfinite(entry.real()) && std::isfinite(entry.imag());
  });
}

bool Operands::fitMemory(Operation *op) {
  double bytes = 0;
  for (Type type : op->getOperandTypes())
    if (auto shaped = dyn_cast<ShapedType>(type))
      bytes += llvm::product_of(llvm::to_vector_of<double>(shaped.getShape())) *
               getElementBytes(shaped.getElementType());
  return bytes <
         static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

Operands::Operands(Operation *op) {
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<ShapedType>(operand.get().getType());
    auto firstUse = llvm::find(op->getOperands(), operand.get());
    if (type && cast<DestinationStyleOpInterface>(op).isDpsInit(&operand))
      outputs.emplace_back(type);
    else if (type)
      inputs.emplace_back(type).randomize(firstUse - op->operand_begin());
  }
}

} // namespace mlir::kx::tuner
