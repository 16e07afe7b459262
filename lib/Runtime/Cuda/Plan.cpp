//===- Plan.cpp - cuBLASLt's ways to run one shape of product -------------===//

#include "Cuda/Plan.h"
#include "Status.h"
#include "Types.h"

#include <span>
#include <utility>

using namespace kx::runtime;

constexpr int maxCandidates = 16;

KxStatus kx::runtime::check(KxContext &context, lt::Status status,
                            const char *action) {
  if (status == lt::Status::Success)
    return KX_SUCCESS;
  return fail(
      context,
      status == lt::Status::AllocFailed ? KX_OUT_OF_MEMORY : KX_DEVICE_ERROR,
      "cuBLASLt cannot %s: %s", action, cublasLt().getStatusName(status));
}

static lt::DataType dataTypeOf(KxType type) {
  using enum lt::DataType;
  constexpr lt::DataType types[] = {F16, BF16, F32, F64, E4M3, E5M2};
  return type == KX_C64 ? C64 : type == KX_C128 ? C128 : types[type];
}

/// Sets an attribute of a descriptor. `Value` is the attribute's exact type.
template <typename Setter, typename Attribute, typename Value>
static void set(KxContext &context, Setter setter, void *descriptor,
                Attribute attribute, Value value) {
  if (context.status == KX_SUCCESS)
    check(context, setter(descriptor, attribute, &value, sizeof value),
          "set an attribute");
}

Plan::Descriptor Plan::describeOperation(KxContext &context, const Gemm &gemm) {
  const lt::Api &api = cublasLt();
  bool wide = kElements[gemm.a.type].part == KX_F64;
  lt::Operation operation = nullptr;
  check(context,
        api.createOperation(&operation,
                            wide ? lt::ComputeType::F64 : lt::ComputeType::F32,
                            dataTypeOf(kElements[gemm.a.type].computed)),
        "describe a product");
  using enum lt::OperationAttribute;
  for (auto [attribute, layout] :
       {std::pair(TransposeA, &gemm.a), std::pair(TransposeB, &gemm.b)})
    set(context, api.setOperation, operation, attribute,
        layout->conjugated   ? lt::Transpose::Adjoint
        : layout->transposed ? lt::Transpose::Yes
                             : lt::Transpose::No);

  if (gemm.smCount)
    set(context, api.setOperation, operation, SmCountTarget, gemm.smCount);

  constexpr uint32_t activations[] = {0, lt::epilogueRelu, lt::epilogueGelu};
  if (uint32_t epilogue =
          activations[static_cast<int>(gemm.epilogue.activation)] |
          (gemm.bias ? lt::epilogueBias : 0))
    set(context, api.setOperation, operation, Epilogue, epilogue);
  if (gemm.epilogue.biasStride)
    set(context, api.setOperation, operation, BiasStride,
        gemm.epilogue.biasStride);
  using Pointer = std::pair<lt::OperationAttribute, const void *>;
  for (auto [attribute, pointer] :
       {Pointer(Bias, gemm.bias), Pointer(ScaleA, gemm.aScale),
        Pointer(ScaleB, gemm.bScale)})
    if (pointer)
      set(context, api.setOperation, operation, attribute, pointer);
  return {operation, api.destroyOperation};
}

Plan::Descriptor Plan::describeLayout(KxContext &context,
                                      const GemmLayout &layout, int64_t batch) {
  const lt::Api &api = cublasLt();
  lt::Layout result = nullptr;
  check(context,
        api.createLayout(&result, dataTypeOf(layout.type), layout.rows,
                         layout.columns, layout.ld),
        "describe a matrix");
  // A broadcast operand has the full count too: unequal counts are unreliable.
  using enum lt::LayoutAttribute;
  set(context, api.setLayout, result, BatchCount, static_cast<int32_t>(batch));
  set(context, api.setLayout, result, BatchStride, layout.batchStride);
  return {result, api.destroyLayout};
}

Plan::Descriptor Plan::describePreference(KxContext &context,
                                          const GemmShape &shape) {
  const lt::Api &api = cublasLt();
  lt::Preference preference = nullptr;
  check(context, api.createPreference(&preference), "describe a search");
  auto prefer = [&](lt::PreferenceAttribute attribute, auto value) {
    set(context, api.setPreference, preference, attribute, value);
  };
  using enum lt::PreferenceAttribute;
  prefer(MaxScratchBytes, static_cast<uint64_t>(shape.scratchBytes));
  // The heuristic would assume 256 bytes, and the product does not check.
  prefer(AlignmentA, shape.a.alignment);
  prefer(AlignmentB, shape.b.alignment);
  prefer(AlignmentC, shape.c.alignment);
  prefer(AlignmentD, shape.d.alignment);
  // The other split-k schemes round partial sums to the output's type.
  if (bytesOf(shape.d.type) == 2)
    prefer(ReductionMask, lt::reductionInComputeType);
  // The compute type rules TF32 out, but the environment can override that.
  if (kElements[shape.a.type].part == KX_F32)
    prefer(ImplementationMask, ~lt::implementationWithTf32);
  return {preference, api.destroyPreference};
}

Plan::Plan(KxContext &context, lt::Handle handle, const Gemm &gemm)
    : handle(handle), shape(gemm), operation(describeOperation(context, gemm)),
      a(describeLayout(context, shape.a, shape.batch)),
      b(describeLayout(context, shape.b, shape.batch)),
      c(describeLayout(context, shape.c, shape.batch)),
      d(describeLayout(context, shape.d, shape.batch)) {}

std::shared_ptr<Plan> Plan::create(KxContext &context, lt::Handle handle,
                                   const Gemm &gemm) {
  std::shared_ptr<Plan> plan(new Plan(context, handle, gemm));
  Descriptor preference = describePreference(context, gemm);
  if (context.status)
    return nullptr;

  lt::HeuristicResult results[maxCandidates] = {};
  int count = 0;
  lt::Status status =
      cublasLt().getHeuristic(handle, plan->operation.get(), plan->a.get(),
                              plan->b.get(), plan->c.get(), plan->d.get(),
                              preference.get(), maxCandidates, results, &count);
  if (status == lt::Status::NotSupported)
    return plan;
  if (check(context, status, "list the candidates for a product"))
    return nullptr;
  for (const lt::HeuristicResult &result : std::span(results, count))
    if (result.state == lt::Status::Success)
      plan->candidates.push_back(result.algorithm);
  if (!plan->candidates.empty())
    plan->preferred = plan->candidates.front();
  return plan;
}

bool Plan::accepts(const lt::Algorithm &algorithm) const {
  const lt::Api &api = cublasLt();
  lt::HeuristicResult result{};
  if (api.checkAlgorithm(handle, operation.get(), a.get(), b.get(), c.get(),
                         d.get(), &algorithm, &result) != lt::Status::Success ||
      std::cmp_greater(result.scratchBytes, shape.scratchBytes))
    return false;
  // That check sees no address.
  using enum lt::Capability;
  for (auto [capability, layout] :
       {std::pair(AlignmentA, &shape.a), std::pair(AlignmentB, &shape.b),
        std::pair(AlignmentC, &shape.c), std::pair(AlignmentD, &shape.d)}) {
    uint32_t needed = 0;
    size_t written = 0;
    if (api.getCapability(&algorithm, capability, &needed, sizeof needed,
                          &written) != lt::Status::Success ||
        needed > layout->alignment)
      return false;
  }
  return true;
}

lt::Status Plan::run(KxContext &context, const Gemm &gemm,
                     const lt::Algorithm &algorithm) const {
  // Addresses are part of a descriptor, and the shared one never changes.
  Descriptor own(nullptr, nullptr);
  if (gemm.bias || gemm.aScale || gemm.bScale)
    own = describeOperation(context, gemm);
  if (context.status)
    return lt::Status::Success;

  // Each has its imaginary part, for a product that reads one.
  const float narrow[] = {static_cast<float>(gemm.alpha), 0,
                          static_cast<float>(gemm.beta), 0};
  const double wide[] = {gemm.alpha, 0, gemm.beta, 0};
  const void *alpha = &narrow[0], *beta = &narrow[2];
  if (kElements[gemm.a.type].part == KX_F64) {
    alpha = &wide[0];
    beta = &wide[2];
  }
  // In place, cuBLASLt wants one descriptor for both C and D.
  lt::Layout cLayout = gemm.inPlace ? d.get() : c.get();
  return cublasLt().matmul(handle, (own ? own : operation).get(), alpha,
                           gemm.aData, a.get(), gemm.bData, b.get(), beta,
                           gemm.cData, cLayout, gemm.dData, d.get(), &algorithm,
                           gemm.scratch, gemm.scratchBytes, context.stream);
}
