//===- Mma.cpp - Tensor cores: mma.sync, wgmma and ldmatrix ---------------===//

#include "Kx/Kernels/Hardware/Mma.h"

#include "Kx/Kernels/Hardware/PartsScale.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::kx {

namespace {
struct MmaInstruction {
  int m, n, k;
  NVVM::MMATypes ptxType;
  /// The type in which NVVM takes an operand register.
  Type operand;
};
} // namespace

static MmaInstruction describe(Builder &b, MmaType type) {
  switch (type) {
  case MmaType::F16:
    return {16, 8, 16, NVVM::MMATypes::f16, VectorType::get(2, b.getF16Type())};
  case MmaType::BF16:
    return {16, 8, 16, NVVM::MMATypes::bf16, b.getI32Type()};
  case MmaType::TF32:
    return {16, 8, 8, NVVM::MMATypes::tf32, b.getI32Type()};
  case MmaType::F64:
    return {8, 8, 4, NVVM::MMATypes::f64, b.getF64Type()};
  case MmaType::WideF64:
    return {16, 8, 8, NVVM::MMATypes::f64, b.getF64Type()};
  }
  llvm_unreachable("unknown mma type");
}

static Type getStructType(Type element, size_t count) {
  return LLVM::LLVMStructType::getLiteral(element.getContext(),
                                          SmallVector<Type>(count, element));
}

template <typename T>
static SmallVector<T> unpackStruct(Builder &b, Value packed, int64_t count) {
  SmallVector<T> fields;
  for (int64_t i = 0; i < count; ++i)
    fields.emplace_back(b, LLVM::ExtractValueOp::create(b, packed, i));
  return fields;
}

static SmallVector<Value> unwrap(ArrayRef<Number> reals) {
  return llvm::map_to_vector(reals, [](Number x) { return x.getValue(); });
}

static Numbers wrap(Builder &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value x) { return Number(b, x); });
}

Numbers mma(MmaType type, ArrayRef<Int> lhs, ArrayRef<Int> rhs,
            ArrayRef<Number> addend) {
  Builder &b = addend.front().getBuilder();
  MmaInstruction instruction = describe(b, type);
  auto toOperand = [&](Int bits) {
    return b.emit<LLVM::BitcastOp>(instruction.operand, bits.getValue());
  };
  SmallVector<Value> left = llvm::map_to_vector(lhs, toOperand);
  SmallVector<Value> right = llvm::map_to_vector(rhs, toOperand);
  SmallVector<Value> sums = unwrap(addend);
  Type resultType = getStructType(addend.front().getType(), addend.size());
  auto count = static_cast<int64_t>(addend.size());

  // The NVVM dialect lacks this shape, though LLVM has it.
  if (type == MmaType::WideF64) {
    auto call = LLVM::CallIntrinsicOp::create(
        b, resultType, b.getStringAttr("llvm.nvvm.mma.m16n8k8.row.col.f64"),
        llvm::to_vector(llvm::concat<Value>(left, right, sums)));
    return unpackStruct<Number>(b, call.getResult(0), count);
  }
  auto ptxType = NVVM::MMATypesAttr::get(b.getContext(), instruction.ptxType);
  Value result = NVVM::MmaOp::create(
      b, resultType,
      NVVM::MMAShapeAttr::get(b.getContext(), instruction.m, instruction.n,
                              instruction.k),
      NVVM::MMAB1OpAttr(), NVVM::MMAIntOverflowAttr(), NVVM::MMALayout::row,
      NVVM::MMALayout::col, ptxType, ptxType, left, right, sums);
  return unpackStruct<Number>(b, result, count);
}

Numbers mmaF64(bool isWide, ArrayRef<Number> lhs, ArrayRef<Number> rhs,
               ArrayRef<Number> addend) {
  if (addend.front().isComplex()) {
    auto get = [](ArrayRef<Number> values, int part, bool negates = false) {
      return llvm::map_to_vector(values, [&](Number x) {
        return negates ? -getParts(x)[part] : getParts(x)[part];
      });
    };
    Numbers real = mmaF64(isWide, get(lhs, 0), get(rhs, 0), get(addend, 0));
    Numbers other = mmaF64(isWide, get(lhs, 0), get(rhs, 1), get(addend, 1));
    real = mmaF64(isWide, get(lhs, 1), get(rhs, 1, /*negates=*/true), real);
    other = mmaF64(isWide, get(lhs, 1), get(rhs, 0), other);
    for (auto [sum, imaginary] : llvm::zip_equal(real, other))
      sum = fromParts({sum, imaginary});
    return real;
  }
  Ints left = llvm::map_to_vector(lhs, std::mem_fn(&Number::getBits));
  Ints right = llvm::map_to_vector(rhs, std::mem_fn(&Number::getBits));
  if (isWide)
    return mma(MmaType::WideF64, left, right, addend);
  Numbers sums;
  for (size_t half = 0; half < 2; ++half) {
    Numbers part(addend.slice(2 * half, 2));
    for (size_t step = 0; step < 2; ++step)
      part = mma(MmaType::F64, left[2 * step + half], right[step], part);
    sums.append(part);
  }
  return sums;
}

Numbers multiplyInWarpgroup(ArrayRef<Int> lhs, Ptr tile, ArrayRef<int> offsets,
                            int n, bool transposed, bool isBf16) {
  Builder &b = tile.getBuilder();
  auto op = WarpgroupMmaOp::create(
      b, SmallVector<Type>(n / 2, b.getF32Type()),
      llvm::map_to_vector(lhs, [](Int bits) { return bits.getValue(); }),
      tile.getValue(), offsets, transposed, isBf16);
  return wrap(b, op.getSums());
}

Numbers AsyncProduct::start(Ptr lhsTile, Ptr rhsTile,
                            ArrayRef<Number> addend) const {
  Builder &b = lhsTile.getBuilder();
  auto op = WarpgroupMmaAsyncOp::create(
      b, SmallVector<Type>(columns / 2, b.getF32Type()), lhsTile.getValue(),
      rhsTile.getValue(), unwrap(addend), lhs, rhs, transposeLhs, transposeRhs);
  return wrap(b, op.getSums());
}

void openProducts(Builder &b) { NVVM::WgmmaFenceAlignedOp::create(b); }

void closeProducts(Builder &b) { NVVM::WgmmaGroupSyncAlignedOp::create(b); }

void waitForProducts(Builder &b, int pending) {
  NVVM::WgmmaWaitGroupSyncOp::create(b, pending);
}

Numbers awaitSums(ArrayRef<Number> pending) {
  Builder &b = pending.front().getBuilder();
  auto op = AwaitSumsOp::create(
      b, SmallVector<Type>(pending.size(), b.getF32Type()), unwrap(pending));
  return wrap(b, op.getSums());
}

Ints loadMatrices(Ptr row, int count, bool transpose) {
  Builder &b = row.getBuilder();
  Type word = b.getI32Type();
  Value loaded = NVVM::LdMatrixOp::create(
      b, count == 1 ? word : getStructType(word, count), row.getValue(), count,
      transpose ? NVVM::MMALayout::col : NVVM::MMALayout::row,
      NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8),
      NVVM::LdStMatrixEltType::B16);
  return count == 1 ? Ints{Int(b, loaded)}
                    : unpackStruct<Int>(b, loaded, count);
}

/// LLVM would take a vector's fptrunc apart again, at the cost of a permute.
Int roundPair(Number first, Number second, Type half) {
  Builder &b = first.getBuilder();
  auto convert = [&]<typename OpTy> {
    return Value(OpTy::create(b, VectorType::get(2, half), second.getValue(),
                              first.getValue(), Value(),
                              NVVM::FPRoundingMode::RN));
  };
  Value halves = half.isF16()
                     ? convert.operator()<NVVM::ConvertF32x2ToF16x2Op>()
                     : convert.operator()<NVVM::ConvertF32x2ToBF16x2Op>();
  return {b, LLVM::BitcastOp::create(b, b.getI32Type(), halves)};
}

Ints splitIntoParts(Number first, Number second, int count) {
  constexpr int kHalfBits = 16;
  Type f32 = first.getType();
  first = first * kPartsScale;
  second = second * kPartsScale;
  Ints parts;
  for (int i = 0; i < count; ++i) {
    Int pair = parts.emplace_back(
        roundPair(first, second, first.getBuilder().getBF16Type()));
    first = first - Number::fromBits(pair << kHalfBits, f32);
    second = second - Number::fromBits(pair & -(1 << kHalfBits), f32);
  }
  return parts;
}

SplitPair splitPair(Number first, Number second) {
  Builder &b = first.getBuilder();
  Int high = roundPair(first, second, b.getF16Type());
  Numbers kept = unpackVector(high, b.getF16Type(), 2);
  Number firstLost = first - kept[0].to(b.getF32Type());
  Number secondLost = second - kept[1].to(b.getF32Type());
  return {high, roundPair(firstLost, secondLost, b.getF16Type())};
}

} // namespace mlir::kx
