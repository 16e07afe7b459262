//===- InlinePtx.cpp - Assembly for instructions that NVVM lacks ----------===//

#include "Kx/Kernels/Hardware/InlinePtx.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kx;

static LLVM::InlineAsmOp createAssembly(ImplicitLocOpBuilder &b,
                                        TypeRange result, ValueRange operands,
                                        StringRef assembly,
                                        const Twine &constraints) {
  return LLVM::InlineAsmOp::create(
      b, result, operands, assembly, (constraints + "~{memory}").str(),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
}

/// For an op with several results.
static void replaceWithAssembly(PatternRewriter &rewriter, Operation *op,
                                ValueRange operands, StringRef assembly,
                                const Twine &constraints) {
  ImplicitLocOpBuilder b(op->getLoc(), rewriter);
  Type resultType = LLVM::LLVMStructType::getLiteral(
      op->getContext(), llvm::to_vector(op->getResultTypes()));
  Value result =
      createAssembly(b, resultType, operands, assembly, constraints).getRes();
  rewriter.replaceOp(
      op, llvm::map_to_vector(
              llvm::seq<int64_t>(op->getNumResults()), [&](int64_t i) -> Value {
                return LLVM::ExtractValueOp::create(b, result, i);
              }));
}

/// "{$first, ...}", for `count` operands.
static std::string listOperands(size_t first, size_t count) {
  auto names = llvm::map_range(llvm::seq(first, first + count), [](size_t i) {
    return "$" + std::to_string(i);
  });
  return "{" + llvm::join(llvm::to_vector(names), ", ") + "}";
}

static std::string repeat(StringRef text, size_t count) {
  return llvm::join(SmallVector<StringRef>(count, text), "");
}

static Value getSharedAddress(ImplicitLocOpBuilder &b, Value pointer) {
  return LLVM::PtrToIntOp::create(b, b.getI32Type(), pointer);
}

static LogicalResult lowerStoreAsync(StoreAsyncOp op,
                                     PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<Value> operands{getSharedAddress(b, op.getAddress()),
                              getSharedAddress(b, op.getBarrier())};
  auto vector = dyn_cast<VectorType>(op.getValue().getType());
  int64_t count = vector ? vector.getNumElements() : 1;
  for (int64_t i = 0; i < count; ++i)
    operands.push_back(vector
                           ? LLVM::ExtractElementOp::create(
                                 b, op.getValue(),
                                 LLVM::ConstantOp::create(b, b.getI32Type(), i))
                           : op.getValue());

  Type element = operands.back().getType();
  std::string assembly = llvm::formatv(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes{0}.f{1} "
      "[$0], {2}, [$1];",
      vector ? ".v" + std::to_string(count) : "",
      element.getIntOrFloatBitWidth(), vector ? listOperands(2, count) : "$2");
  createAssembly(b, {}, operands, assembly,
                 "r,r," + repeat(element.isF64() ? "d," : "f,", count));
  rewriter.eraseOp(op);
  return success();
}

/// The upper half of a matrix descriptor: 1024 bytes between groups of eight
/// rows, and the 128-byte swizzle. The lower half has the address over 16, and
/// the offset from one 64 x 64 block to the next.
static constexpr uint32_t kDescriptorHigh = 1024 / 16 | 1U << 30;
static constexpr uint32_t kDescriptorLow = 8192 / 16 << 16;

/// One piece of assembly holds the whole chain, so that LLVM cannot move a use
/// of the sums ahead of the wait.
static LogicalResult lowerWarpgroupMma(WarpgroupMmaOp op,
                                       PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  size_t sums = op.getNumResults();
  SmallVector<Value> operands = op.getLhs();
  operands.push_back(getSharedAddress(b, op.getTile()));

  std::string assembly;
  llvm::raw_string_ostream os(assembly);
  os << "{\n.reg .b32 base, low;\n.reg .b64 rhs;\n"
     << "bfe.u32 base, $" << sums + op.getLhs().size() << ", 4, 14;\n"
     << "wgmma.fence.sync.aligned;\n";
  for (auto [step, offset] : llvm::enumerate(op.getOffsets()))
    os << "add.u32 low, base, " << kDescriptorLow + offset / 16 << ";\n"
       << "mov.b64 rhs, {low, " << kDescriptorHigh << "};\n"
       << "wgmma.mma_async.sync.aligned.m64n" << 2 * sums << "k16.f32."
       << (op.getBf16() ? "bf16.bf16 " : "f16.f16 ") << listOperands(0, sums)
       << ", " << listOperands(sums + 4 * step, 4) << ", rhs, " << (step > 0)
       << ", 1, 1, " << op.getTransposed() << ";\n";
  os << "wgmma.commit_group.sync.aligned;\n"
     << "wgmma.wait_group.sync.aligned 0;\n}";

  replaceWithAssembly(rewriter, op, operands, assembly,
                      repeat("=&f,", sums) + repeat("r,", operands.size()));
  return success();
}

/// The constraints that tie the first `count` inputs to the outputs.
static std::string tie(size_t count) {
  std::string constraints;
  for (size_t i = 0; i < count; ++i)
    constraints += std::to_string(i) + ",";
  return constraints;
}

static StringRef getPtxName(Type type) {
  return isa<Float8E4M3FNType>(type) ? "e4m3"
         : isa<Float8E5M2Type>(type) ? "e5m2"
         : type.isTF32()             ? "tf32"
         : type.isBF16()             ? "bf16"
                                     : "f16";
}

static LogicalResult lowerWarpgroupMmaAsync(WarpgroupMmaAsyncOp op,
                                            PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  size_t sums = op.getNumResults(), addends = op.getAddend().size();
  SmallVector<Value> operands = op.getAddend();
  operands.append(
      {getSharedAddress(b, op.getLhs()), getSharedAddress(b, op.getRhs())});

  std::string assembly;
  llvm::raw_string_ostream os(assembly);
  os << "{\n.reg .b32 low;\n.reg .b64 tile<2>;\n";
  for (size_t i = 0; i < 2; ++i)
    os << "bfe.u32 low, $" << sums + addends + i << ", 4, 14;\n"
       << "or.b32 low, low, " << kDescriptorLow << ";\n"
       << "mov.b64 tile" << i << ", {low, " << kDescriptorHigh << "};\n";
  Type lhs = op.getLhsType();
  int depth = lhs.isTF32() ? 8 : lhs.isFloat(8) ? 32 : 16;
  os << "wgmma.mma_async.sync.aligned.m64n" << 2 * sums << "k" << depth
     << ".f32." << getPtxName(lhs) << "." << getPtxName(op.getRhsType()) << " "
     << listOperands(0, sums) << ", tile0, tile1, " << (addends > 0)
     << ", 1, 1";
  if (lhs.isFloat(16))
    os << ", " << op.getTransposeLhs() << ", " << op.getTransposeRhs();
  os << ";\n}";
  replaceWithAssembly(rewriter, op, operands, assembly,
                      repeat("=f,", sums) + tie(addends) + "r,r,");
  return success();
}

static LogicalResult lowerAwaitSums(AwaitSumsOp op, PatternRewriter &rewriter) {
  size_t sums = op.getNumResults();
  replaceWithAssembly(rewriter, op, op.getPending(),
                      "wgmma.wait_group.sync.aligned 0;",
                      repeat("=f,", sums) + tie(sums));
  return success();
}

void kx::populateInlinePtxPatterns(RewritePatternSet &patterns) {
  patterns.add(lowerStoreAsync)
      .add(lowerWarpgroupMma)
      .add(lowerWarpgroupMmaAsync)
      .add(lowerAwaitSums);
}
