//===- CompiledKernelTest.cpp - NVVM kernels through the pass and a JIT ---===//

#include "Device.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Emulator/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

#include <numeric>

using namespace mlir;
namespace orc = llvm::orc;

namespace kx::test {
namespace {

/// Compiles for the oldest processor of the host's family.
std::unique_ptr<orc::LLJIT> compileKernels() {
  MLIRContext context;
  context.loadDialect<arith::ArithDialect, gpu::GPUDialect, NVVM::NVVMDialect,
                      scf::SCFDialect, mlir::kx::KxDialect>();
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  auto module = parseSourceFile<ModuleOp>(KX_KERNELS_FILE, &context);
  PassManager passes(&context);
  passes.addPass(mlir::kx::createEmulateKernelsPass());
  if (!module || failed(passes.run(*module)))
    return nullptr;
  module->lookupSymbol("m")->erase();
  for (auto function : module->getOps<LLVM::LLVMFuncOp>())
    function.setLinkage(LLVM::Linkage::External);

  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::Triple host(llvm::sys::getProcessTriple());
  orc::JITTargetMachineBuilder machine(host);
  machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
  auto jit = llvm::cantFail(
      orc::LLJITBuilder().setJITTargetMachineBuilder(machine).create());
  auto llvmContext = std::make_unique<llvm::LLVMContext>();
  auto code = translateModuleToLLVMIR(*module, *llvmContext);
  llvm::cantFail(jit->addIRModule({std::move(code), std::move(llvmContext)}));
  return jit;
}

class CompiledKernel : public Device,
                       public testing::WithParamInterface<const char *> {
protected:
  static void SetUpTestSuite() { ASSERT_TRUE(jit = compileKernels()); }
  static void TearDownTestSuite() { jit.reset(); }
  void SetUp() override { setOrder(GetParam()); }

  template <typename... Arguments>
  std::string run(const std::string &name, Shape shape,
                  Arguments... arguments) {
    void *pointers[] = {&arguments..., nullptr};
    auto entry = llvm::cantFail(jit->lookup("m." + name));
    return launch(shape, entry.toPtr<void(void **)>(), pointers);
  }

  static inline std::unique_ptr<orc::LLJIT> jit;
};

INSTANTIATE_TEST_SUITE_P(Order, CompiledKernel,
                         testing::Values("forward", "reverse"));

TEST_P(CompiledKernel, ScaledSum) {
  auto in = allocate<float>(100);
  auto out = allocate<double>(64);
  std::iota(in.begin(), in.end(), 1.F);
  auto sum = [&](int count) {
    return run("scaled_sum", {.threads = 64}, in.data(), count, 2., out.data());
  };
  EXPECT_EQ(sum(100), "");
  EXPECT_THAT(copyOf(out), Each(2 * 5050 + 2));
  EXPECT_EQ(sum(101),
            "kernel k, block 0, thread 36, at Sum.cpp:12: global load "
            "of 4 bytes at offset 400 is outside its allocation of "
            "400 bytes");
}

TEST_P(CompiledKernel, Halves) {
  auto data = allocate<float>(4);
  data[0] = 1 + 0x1p-7F + 0x1p-10F + 0x1p-12F;
  data[1] = 1e5;
  EXPECT_EQ(run("halves", {.threads = 1}, data.data()), "");
  EXPECT_THAT(copyOf(data.first(3)),
              ElementsAre(2 + 0x1p-6F + 0x1p-9F, -INFINITY, 1 + 0x1p-7F));
  EXPECT_THAT(run("halves", {.threads = 1}, &data[1]),
              HasSubstr("load of 8 bytes at offset 4 is not aligned to 8"));
}

TEST_P(CompiledKernel, TileProduct) {
  auto element = [](int index) { return index * index % 37 - 18; };
  auto in = allocate<uint16_t>(16 * 16 + 16 * 8);
  auto out = allocate<float>(16 * 8);
  for (size_t i = 0; i < in.size(); ++i)
    in[i] = kxEmuNarrow(KX_EMU_F16, element(i));
  EXPECT_EQ(run("tile_product", {}, in.data(), out.data()), "");

  std::vector<float> expected(16 * 8);
  for (int i = 0; i < 16; ++i)
    for (int j = 0; j < 8; ++j)
      for (int p = 0; p < 16; ++p)
        expected[8 * i + j] += element(16 * i + p) * element(256 + 8 * p + j);
  EXPECT_EQ(copyOf(out), expected);
}

TEST_P(CompiledKernel, ConstantProducts) {
  auto out = allocate<double>(3);
  double x = 1 + 0x1p-11, tf32 = 1 + 0x1p-10;
  EXPECT_EQ(run("constant_products", {}, static_cast<float>(x), out.data()),
            "");
  EXPECT_THAT(copyOf(out),
              ElementsAre(x + 8 * (1 + 9), x + 8 * tf32 * tf32, x + 4 * x * x));
}

TEST_P(CompiledKernel, Votes) {
  auto out = allocate<int>(3);
  auto vote = [&](int inFavour) {
    EXPECT_EQ(run("votes", {}, inFavour, out.data()), "");
    return copyOf(out);
  };
  EXPECT_THAT(vote(0), ElementsAre(0, 0, 0));
  EXPECT_THAT(vote(5), ElementsAre(1, 5, 0));
  EXPECT_THAT(vote(32), ElementsAre(1, 32, 1));
}

TEST_P(CompiledKernel, Ring) {
  auto out = allocate<float>(12);
  EXPECT_EQ(run("ring", {.blocks = 6, .threads = 1, .cluster = 3}, out.data()),
            "");
  EXPECT_THAT(copyOf(out), ElementsAre(2, 0, 0, 1, 1, 2, 5, 3, 3, 4, 4, 5));
}

TEST_P(CompiledKernel, GridBarrier) {
  int *counter = allocate<int>(1).data();
  *counter = 0;
  Shape shape{.blocks = 7, .threads = 1, .flags = KX_LAUNCH_COOPERATIVE};
  EXPECT_EQ(run("grid_barrier", shape, counter), "");
  EXPECT_EQ(*counter, 7);
}

TEST_P(CompiledKernel, Estimates) {
  auto out = allocate<double>(2);
  EXPECT_EQ(run("estimates", {}, 16.F, 3., out.data()), "");
  EXPECT_THAT(copyOf(out), ElementsAre(0.25, 0x1.55555p-2));
}

TEST_P(CompiledKernel, DivisionNeverTraps) {
  int64_t *out = allocate<int64_t>(1).data();
  auto divide = [&](int64_t a, int64_t b) {
    return run("divide", {}, a, b, out);
  };
  EXPECT_EQ(divide(7, -1), "");
  EXPECT_EQ(*out, -7);
  EXPECT_THAT(divide(7, 0), HasSubstr("integer division"));
  EXPECT_THAT(divide(INT64_MIN, -1), HasSubstr("integer division"));
}

TEST_P(CompiledKernel, DivergentBarrierIsReported) {
  EXPECT_EQ(run("diverge", {}),
            "kernel k, block 0, thread 5, at Else.cpp:2: the warp has "
            "diverged: thread 0 is at another barrier, at Then.cpp:1");
}

} // namespace
} // namespace kx::test
