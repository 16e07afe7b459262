//===- KxToLLVM.cpp - kx.call in a host's lowering to LLVM ----------------===//
//
// Each op fills a KxContext and an array of KxBuffer on the stack, and calls
// the callee's entry or its query. Outputs are passed among the inputs, so that
// the query sees their strides too.
//
//===----------------------------------------------------------------------===//

#include "Kx/Conversion/KxToLLVM.h"

#include "Kx/Conversion/ElementTypes.h"
#include "Kx/Dialect/Kx.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"

using namespace mlir;
using namespace mlir::kx;

namespace {
/// The stack memory of one call. Fields are addressed by their `offsetof`.
class Frame : public ImplicitLocOpBuilder {
public:
  Frame(Operation *op, Device device, const LLVMTypeConverter &converter,
        ConversionPatternRewriter &rewriter);

  Value i64(int64_t value) {
    return LLVM::ConstantOp::create(*this, getI64Type(), value);
  }
  Value null() { return LLVM::ZeroOp::create(*this, pointer); }
  Value toI64(Value number);
  Value allocate(int64_t bytes);
  void store(Value value, Value base, int64_t offset);
  /// The address of a memref's first element.
  Value getData(Value memref, Value descriptor);
  /// An array with a KxBuffer for each of `originals`.
  Value describe(ValueRange originals, ValueRange converted);

  /// Calls a function of the runtime that takes the context first.
  void callRuntime(StringRef name, ValueRange more, Type result);
  /// Calls an entry or a query, and reports its failure.
  void callGuest(const Twine &name, ValueRange more);
  /// Frees the stack memory, so that a loop does not pile it up.
  void leave() { LLVM::StackRestoreOp::create(*this, stack); }

  Type pointer;
  Value context;

private:
  Value i32(int64_t value) {
    return LLVM::ConstantOp::create(*this, getI32Type(), value);
  }

  Operation *op;
  const LLVMTypeConverter &converter;
  ConversionPatternRewriter &rewriter;
  Value stack;
};
} // namespace

Frame::Frame(Operation *op, Device device, const LLVMTypeConverter &converter,
             ConversionPatternRewriter &rewriter)
    : ImplicitLocOpBuilder(op->getLoc(), rewriter),
      pointer(getType<LLVM::LLVMPointerType>()), op(op), converter(converter),
      rewriter(rewriter) {
  stack = LLVM::StackSaveOp::create(*this, pointer);
  context = allocate(sizeof(KxContext));
  callRuntime("kxInitContext", i32(KxDevice(device)),
              getType<LLVM::LLVMVoidType>());
}

Value Frame::toI64(Value number) {
  return number.getType().isInteger(64)
             ? number
             : LLVM::SExtOp::create(*this, getI64Type(), number);
}

Value Frame::allocate(int64_t bytes) {
  return LLVM::AllocaOp::create(*this, pointer, getI8Type(), i64(bytes),
                                alignof(int64_t));
}

void Frame::store(Value value, Value base, int64_t offset) {
  Value field = LLVM::GEPOp::create(*this, pointer, getI8Type(), base,
                                    LLVM::GEPArg(static_cast<int32_t>(offset)));
  LLVM::StoreOp::create(*this, value, field);
}

Value Frame::getData(Value memref, Value descriptor) {
  Value data = MemRefDescriptor(descriptor)
                   .bufferPtr(*this, getLoc(), converter,
                              cast<MemRefType>(memref.getType()));
  // To the host every space is one range of addresses.
  Value address = LLVM::PtrToIntOp::create(*this, getI64Type(), data);
  return LLVM::IntToPtrOp::create(*this, pointer, address);
}

Value Frame::describe(ValueRange originals, ValueRange converted) {
  constexpr int64_t kBytes = sizeof(KxBuffer), kWord = sizeof(int64_t);
  Value buffers = allocate(std::ssize(originals) * kBytes);
  for (int64_t at = 0;
       auto [original, value] : llvm::zip_equal(originals, converted)) {
    auto set = [&](int64_t offset, Value field) {
      store(field, buffers, at + offset);
    };
    Type type = original.getType();
    int64_t rank = std::ssize(getAbiShape(type));
    set(offsetof(KxBuffer, type), i32(getAbiElement(type).type));
    set(offsetof(KxBuffer, rank), i32(rank));
    Value data = isAbiScalar(type) ? allocate(getAbiElement(type).bytes)
                                   : getData(original, value);
    set(offsetof(KxBuffer, data), data);
    if (isAbiScalar(type))
      store(type.isIndex() ? toI64(value) : value, data, 0);
    for (int64_t dimension : llvm::seq(rank)) {
      MemRefDescriptor descriptor(value);
      set(offsetof(KxBuffer, sizes) + dimension * kWord,
          toI64(descriptor.size(*this, getLoc(), dimension)));
      set(offsetof(KxBuffer, strides) + dimension * kWord,
          toI64(descriptor.stride(*this, getLoc(), dimension)));
    }
    at += kBytes;
  }
  return buffers;
}

void Frame::callRuntime(StringRef name, ValueRange more, Type result) {
  SmallVector<Value> arguments{context};
  llvm::append_range(arguments, more);
  FailureOr<LLVM::LLVMFuncOp> function = LLVM::lookupOrCreateFn(
      rewriter, op->getParentOfType<ModuleOp>(), name,
      llvm::to_vector(ValueRange(arguments).getTypes()), result);
  if (succeeded(function))
    LLVM::CallOp::create(*this, *function, arguments);
}

void Frame::callGuest(const Twine &name, ValueRange more) {
  callRuntime(name.str(), more, getI32Type());
  callRuntime("kxReportFailure", {}, getType<LLVM::LLVMVoidType>());
}

static LogicalResult checkLinked(Operation *op, SymbolRefAttr callee,
                                 PatternRewriter &rewriter) {
  if (!callee.getNestedReferences().empty() ||
      !op->getParentOfType<ModuleOp>().lookupSymbol<LLVM::LLVMFuncOp>(
          callee.getRootReference()))
    return rewriter.notifyMatchFailure(op, "the callee has not been lowered");
  return success();
}

namespace {
struct LowerWorkspaceBytes : ConvertOpToLLVMPattern<WorkspaceBytesOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(WorkspaceBytesOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (failed(checkLinked(op, op.getCallee(), rewriter)))
      return failure();
    Frame b(op, op.getDevice(), *getTypeConverter(), rewriter);
    Value buffers = b.describe(op.getArguments(), adaptor.getArguments());
    Value answer = b.allocate(sizeof(int64_t));
    b.store(b.i64(0), answer, 0);
    b.callGuest(op.getCallee().getLeafReference().getValue() + "_query",
                {buffers, b.null(), answer});
    Value bytes = LLVM::LoadOp::create(b, b.getI64Type(), answer);
    bytes = LLVM::AddOp::create(b, bytes, b.i64(KX_WORKSPACE_ALIGNMENT));
    if (bytes.getType() != getIndexType())
      bytes = LLVM::TruncOp::create(b, getIndexType(), bytes);
    b.leave();
    rewriter.replaceOp(op, bytes);
    return success();
  }
};

struct LowerCall : ConvertOpToLLVMPattern<CallOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(CallOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ValueRange tokens = adaptor.getAsyncDependencies();
    if (!op.getWorkspace() || tokens.size() > 1)
      return rewriter.notifyMatchFailure(
          op, "it is on tensors, or waits for several tokens");
    if (!llvm::all_of(tokens.getTypes(),
                      llvm::IsaPred<LLVM::LLVMPointerType>) ||
        failed(checkLinked(op, op.getCallee(), rewriter)))
      return failure();

    Frame b(op, op.getDevice(), *getTypeConverter(), rewriter);
    Value stream = tokens.empty() ? adaptor.getStream() : tokens.front();
    if (stream)
      b.store(stream, b.context, offsetof(KxContext, stream));
    passWorkspace(b, op.getWorkspace(), adaptor.getWorkspace());
    SmallVector<Value> converted(adaptor.getInputs());
    llvm::append_range(converted, adaptor.getOutputs());
    b.callGuest(op.getCallee().getLeafReference().getValue(),
                {b.describe(op.getArguments(), converted), b.null()});
    if (!stream)
      b.callGuest("kxSynchronize", {});
    b.leave();
    rewriter.replaceOp(op, tokens);
    return success();
  }

  /// Gives the context the aligned part of `workspace`.
  static void passWorkspace(Frame &b, Value workspace, Value descriptor) {
    Value data = b.getData(workspace, descriptor);
    Value address = LLVM::PtrToIntOp::create(b, b.getI64Type(), data);
    Value skipped =
        LLVM::AndOp::create(b, LLVM::SubOp::create(b, b.i64(0), address),
                            b.i64(KX_WORKSPACE_ALIGNMENT - 1));
    Value size = b.toI64(MemRefDescriptor(descriptor).size(b, b.getLoc(), 0));
    b.store(LLVM::GEPOp::create(b, b.pointer, b.getI8Type(), data, skipped),
            b.context, offsetof(KxContext, workspace));
    b.store(LLVM::SubOp::create(b, size, skipped), b.context,
            offsetof(KxContext, workspaceBytes));
  }
};

struct KxToLLVMInterface : ConvertToLLVMPatternInterface {
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

  void populateConvertToLLVMConversionPatterns(
      ConversionTarget &, LLVMTypeConverter &converter,
      RewritePatternSet &patterns) const final {
    populateKxToLLVMConversionPatterns(converter, patterns);
  }
};
} // namespace

void kx::populateKxToLLVMConversionPatterns(const LLVMTypeConverter &converter,
                                            RewritePatternSet &patterns) {
  patterns.add<LowerCall, LowerWorkspaceBytes>(converter);
}

void kx::registerConvertKxToLLVMInterface(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, KxDialect *dialect) {
    dialect->addInterfaces<KxToLLVMInterface>();
  });
}
