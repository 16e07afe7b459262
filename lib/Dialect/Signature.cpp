//===- Signature.cpp - Reading a signature, and holding an op to it -------===//

#include "Kx/Dialect/Signature.h"

#include "Verification.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::kx;

SmallVector<ArraySpec>
kx::parseSignature(StringRef text, function_ref<bool(StringRef)> hasFlag) {
  auto decide = [&](StringRef word) {
    auto [flag, choices] = word.trim().split('?');
    auto [with, without] = choices.split(':');
    return choices.empty() || !hasFlag ? word.trim()
           : hasFlag(flag)             ? with
                                       : without;
  };
  SmallVector<ArraySpec> specs;
  auto [inputs, outputs] = text.split("->");
  for (auto [rest, isOutput] : {std::pair(inputs, false), {outputs, true}}) {
    while (rest.contains('(')) {
      ArraySpec &spec = specs.emplace_back();
      StringRef name, sizes, words;
      std::tie(name, rest) = rest.split('(');
      std::tie(sizes, rest) = rest.split(')');
      std::tie(words, rest) = rest.split(',');
      spec.name = name.trim();
      spec.isOutput = isOutput;
      if (!sizes.empty())
        spec.sizes = llvm::map_to_vector<2>(llvm::split(sizes, ','), decide);
      for (StringRef word : llvm::split(words, ' ')) {
        if (word.consume_front("="))
          spec.becomes = decide(word);
        else if (word == "shared")
          spec.mayBeShared = true;
        else if (!word.empty())
          spec.element = word;
      }
    }
  }
  return specs;
}

SmallVector<ArraySpec> kx::parseSignature(StringRef text, Operation *op) {
  return parseSignature(text, [&](StringRef flag) {
    return op->getInherentAttr(flag).value_or(nullptr) != nullptr;
  });
}

namespace {
/// The static sizes that the arrays so far have given the names.
class StaticSizes {
public:
  explicit StaticSizes(int64_t batchRank)
      : batch(batchRank, ShapedType::kDynamic) {}

  /// The shape that `array` must have, whose sizes then count for later ones.
  SmallVector<int64_t> meet(const ArrayOperand &array);

private:
  int64_t get(StringRef name) const;

  SmallVector<int64_t> batch;
  llvm::SmallDenseMap<StringRef, int64_t> named;
};
} // namespace

int64_t StaticSizes::get(StringRef name) const {
  int64_t size = named.lookup_or(name, ShapedType::kDynamic);
  // The dynamic size is the least of all numbers.
  return name == ArraySpec::kMinSize && ShapedType::isDynamic(size)
             ? std::min(get("m"), get("n"))
             : size;
}

SmallVector<int64_t> StaticSizes::meet(const ArrayOperand &array) {
  ArrayRef<int64_t> shape = array.getType().getShape();
  SmallVector<int64_t> expected;
  if (!array.isShared())
    expected = batch;
  bool hasRank = shape.size() == expected.size() + array.sizes.size();
  for (size_t i = 0; hasRank && i < expected.size(); ++i)
    batch[i] = std::max(batch[i], shape[i]);
  for (StringRef name : array.sizes) {
    expected.push_back(get(name));
    if (hasRank && name != ArraySpec::kAnySize &&
        ShapedType::isDynamic(expected.back()))
      named[name] = shape[expected.size() - 1];
  }
  return expected;
}

LogicalResult kx::verifySignature(Operation *op,
                                  ArrayRef<ArrayOperand> arrays) {
  const ArrayOperand &leader = getLeader(arrays);
  if (leader.getBatchRank() < 0)
    return op->emitOpError()
           << leader.name << " must have rank " << leader.sizes.size()
           << " or more, but has rank " << leader.getType().getRank();

  StaticSizes sizes(leader.getBatchRank());
  sizes.meet(leader);
  Type computed = getComputeType(leader.get());
  for (const ArrayOperand &array : arrays) {
    if (auto memref = dyn_cast<MemRefType>(array.getType());
        memref && !memref.isStrided())
      return op->emitOpError() << "needs strided memrefs, but has " << memref;
    bool isTied = array.element.empty() || array.element == "computed";
    if (isTied && getComputeType(array.get()) != computed)
      return verifyElementType(op, array.name, array.get(), computed);
    if (array.element == "real" &&
        failed(verifyElementType(op, array.name, array.get(),
                                 getPartType(computed))))
      return failure();
    if (failed(verifyShape(op, array.name, array.get(), sizes.meet(array))))
      return failure();
  }
  return success();
}
