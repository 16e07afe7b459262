//===- DeclarationsTest.cpp - Kx's CUDA declarations against the toolkit's ===//

#include "Cuda/DriverApi.h"
#include "Cuda/LtApi.h"
#include "Kx/Runtime/Calls.h"

#include <gtest/gtest.h>

#ifndef KX_HAS_CUDA_HEADERS
TEST(Declarations, MatchTheToolkit) { GTEST_SKIP() << "no CUDA toolkit"; }
#else

#include <cublasLt.h>
#include <cuda.h>

using namespace kx::runtime;

#define SAME(ours, theirs)                                                     \
  static_assert(static_cast<int64_t>(ours) == static_cast<int64_t>(theirs))

SAME(cu::Result::Success, CUDA_SUCCESS);
SAME(cu::Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
SAME(cu::Result::StubLibrary, CUDA_ERROR_STUB_LIBRARY);
SAME(cu::Result::NoDevice, CUDA_ERROR_NO_DEVICE);
SAME(cu::Result::NoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME(cu::Result::UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME(cu::Result::JitNotFound, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
SAME(cu::Result::JitDisabled, CUDA_ERROR_JIT_COMPILATION_DISABLED);
SAME(cu::Result::NotSupported, CUDA_ERROR_NOT_SUPPORTED);
SAME(cu::Result::InvalidClusterSize, CUDA_ERROR_INVALID_CLUSTER_SIZE);
SAME(cu::DeviceAttribute::F32ToF64Ratio,
     CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
SAME(cu::DeviceAttribute::SmCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(cu::DeviceAttribute::Major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(cu::DeviceAttribute::Minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(cu::DeviceAttribute::SharedBytesOptIn,
     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(cu::KernelAttribute::MaxDynamicSharedBytes,
     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(cu::KernelAttribute::StaticSharedBytes,
     CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(cu::userObjectWithoutSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
SAME(cu::KernelAttribute::Carveout,
     CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
SAME(cu::KernelAttribute::NonPortableClusters,
     CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME(cu::carveoutMaxShared, CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
SAME(cu::JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
SAME(cu::JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME(cu::CaptureMode::Relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(cu::CaptureStatus::None, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(cu::LaunchAttribute::Id::Cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
SAME(cu::LaunchAttribute::Id::ClusterSize,
     CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME(cu::LaunchAttribute::Id::Dependent,
     CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);

SAME(cu::MapType::U8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
SAME(cu::MapType::U16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
SAME(cu::MapType::U32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
SAME(cu::MapType::Tf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
SAME(cu::MapInterleave::None, CU_TENSOR_MAP_INTERLEAVE_NONE);
SAME(cu::MapSwizzle::Bytes128, CU_TENSOR_MAP_SWIZZLE_128B);
SAME(cu::MapPromotion::Bytes128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
SAME(cu::MapFill::Zeros, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
SAME(sizeof(KxTensorMap), sizeof(CUtensorMap));

SAME(lt::DataType::E4M3, CUDA_R_8F_E4M3);
SAME(lt::DataType::C64, CUDA_C_32F);
SAME(lt::DataType::C128, CUDA_C_64F);
SAME(lt::DataType::E5M2, CUDA_R_8F_E5M2);
SAME(lt::OperationAttribute::Epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE);
SAME(lt::OperationAttribute::Bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
SAME(lt::OperationAttribute::BiasStride,
     CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE);
SAME(lt::OperationAttribute::SmCountTarget,
     CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET);
SAME(lt::OperationAttribute::ScaleA, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER);
SAME(lt::OperationAttribute::ScaleB, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER);
SAME(lt::epilogueRelu | lt::epilogueBias, CUBLASLT_EPILOGUE_RELU_BIAS);
SAME(lt::epilogueGelu, CUBLASLT_EPILOGUE_GELU);
SAME(lt::epilogueBias, CUBLASLT_EPILOGUE_BIAS);
SAME(lt::Capability::AlignmentA, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES);
SAME(lt::Capability::AlignmentB, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES);
SAME(lt::Capability::AlignmentC, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES);
SAME(lt::Capability::AlignmentD, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES);
SAME(lt::Status::Success, CUBLAS_STATUS_SUCCESS);
SAME(lt::Status::AllocFailed, CUBLAS_STATUS_ALLOC_FAILED);
SAME(lt::Status::NotSupported, CUBLAS_STATUS_NOT_SUPPORTED);
SAME(lt::DataType::F16, CUDA_R_16F);
SAME(lt::DataType::BF16, CUDA_R_16BF);
SAME(lt::DataType::F32, CUDA_R_32F);
SAME(lt::DataType::F64, CUDA_R_64F);
SAME(lt::ComputeType::F32, CUBLAS_COMPUTE_32F);
SAME(lt::ComputeType::F64, CUBLAS_COMPUTE_64F);
SAME(lt::Transpose::No, CUBLAS_OP_N);
SAME(lt::Transpose::Adjoint, CUBLAS_OP_C);
SAME(lt::Transpose::Yes, CUBLAS_OP_T);
SAME(lt::OperationAttribute::TransposeA, CUBLASLT_MATMUL_DESC_TRANSA);
SAME(cu::streamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(cu::eventWithoutTiming, CU_EVENT_DISABLE_TIMING);
SAME(lt::OperationAttribute::TransposeB, CUBLASLT_MATMUL_DESC_TRANSB);
SAME(lt::LayoutAttribute::BatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
SAME(lt::LayoutAttribute::BatchStride,
     CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
SAME(lt::PreferenceAttribute::MaxScratchBytes,
     CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
SAME(lt::PreferenceAttribute::ReductionMask,
     CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
SAME(lt::PreferenceAttribute::AlignmentA,
     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
SAME(lt::PreferenceAttribute::AlignmentB,
     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
SAME(lt::PreferenceAttribute::AlignmentC,
     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
SAME(lt::PreferenceAttribute::AlignmentD,
     CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
SAME(lt::PreferenceAttribute::ImplementationMask,
     CUBLASLT_MATMUL_PREF_IMPL_MASK);
SAME(lt::reductionInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
SAME(lt::implementationWithTf32, CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32);

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                 \
  SAME(sizeof(Ours), sizeof(Theirs));                                          \
  SAME(alignof(Ours), alignof(Theirs));                                        \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))

SAME_FIELD(cu::LaunchAttribute, id, CUlaunchAttribute, id);
SAME_FIELD(cu::LaunchAttribute, value[0], CUlaunchAttribute, value.cooperative);
SAME_FIELD(cu::LaunchAttribute, value[0], CUlaunchAttribute,
           value.programmaticStreamSerializationAllowed);
SAME_FIELD(cu::LaunchAttribute, value[2], CUlaunchAttribute,
           value.clusterDim.z);
SAME_FIELD(cu::LaunchConfig, grid, CUlaunchConfig, gridDimX);
SAME_FIELD(cu::LaunchConfig, block, CUlaunchConfig, blockDimX);
SAME_FIELD(cu::LaunchConfig, sharedBytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(cu::LaunchConfig, stream, CUlaunchConfig, hStream);
SAME_FIELD(cu::LaunchConfig, attributes, CUlaunchConfig, attrs);
SAME_FIELD(cu::LaunchConfig, attributeCount, CUlaunchConfig, numAttrs);
SAME(cu::LaunchAttribute::Id::Priority, CU_LAUNCH_ATTRIBUTE_PRIORITY);
SAME(cu::graphUsesNodePriority, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
#if CUDA_VERSION >= 12030
SAME(cu::programmaticEdge.fromPort, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
SAME(cu::programmaticEdge.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
SAME_FIELD(cu::GraphEdge, fromPort, CUgraphEdgeData, from_port);
SAME_FIELD(cu::GraphEdge, type, CUgraphEdgeData, type);
#endif
#if CUDA_VERSION >= 12040
SAME(cu::ResourceType::Multiprocessors, CU_DEV_RESOURCE_TYPE_SM);
SAME(offsetof(cu::Resource, smCount), offsetof(CUdevResource, sm.smCount));
#endif
SAME_FIELD(cu::KernelNode, context, CUDA_KERNEL_NODE_PARAMS, ctx);
SAME_FIELD(cu::KernelNode, grid, CUDA_KERNEL_NODE_PARAMS, gridDimX);
SAME_FIELD(cu::KernelNode, block, CUDA_KERNEL_NODE_PARAMS, blockDimX);
SAME_FIELD(cu::KernelNode, sharedBytes, CUDA_KERNEL_NODE_PARAMS,
           sharedMemBytes);
SAME_FIELD(cu::KernelNode, arguments, CUDA_KERNEL_NODE_PARAMS, kernelParams);
SAME_FIELD(cu::KernelNode, kernel, CUDA_KERNEL_NODE_PARAMS, kern);
SAME_FIELD(lt::Algorithm, data, cublasLtMatmulAlgo_t, data);
SAME_FIELD(lt::HeuristicResult, algorithm, cublasLtMatmulHeuristicResult_t,
           algo);
SAME_FIELD(lt::HeuristicResult, state, cublasLtMatmulHeuristicResult_t, state);

/// Whether two types are passed alike, and point to things of one size. A void
/// pointer stands for any handle or device address.
template <typename Ours, typename Theirs>
constexpr bool isPassedAlike() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_function_v<Pointee>)
    return std::is_same_v<Ours, Theirs>;
  else if constexpr (std::is_pointer_v<Ours> && !std::is_void_v<Pointee>)
    return std::is_pointer_v<Theirs> &&
           isPassedAlike<Pointee, std::remove_pointer_t<Theirs>>();
  else
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <typename R, typename... Ours, typename S, typename... Theirs>
constexpr bool isCalledAlike(R (*)(Ours...), S (*)(Theirs...)) {
  return isPassedAlike<R, S>() && (isPassedAlike<Ours, Theirs>() && ...);
}

#define SPELL(symbol) #symbol
#define CHECK_FUNCTION(member, symbol, ...)                                    \
  static_assert(isCalledAlike(Api{}.member, decltype(&symbol){}));             \
  renamed[#symbol] = SPELL(symbol);

TEST(Declarations, MatchTheToolkit) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD),
            cu::streamPerThread);
  std::map<std::string, std::string> renamed;
  {
    using cu::Api;
    KX_DRIVER_FUNCTIONS(CHECK_FUNCTION)
  }
#if CUDA_VERSION >= 12030
  {
    using Api = cu::GraphApi;
    KX_GRAPH_FUNCTIONS(CHECK_FUNCTION)
  }
#endif
#if CUDA_VERSION >= 12040
  {
    using Api = cu::GreenApi;
    KX_GREEN_FUNCTIONS(CHECK_FUNCTION)
  }
#endif
  {
    using lt::Api;
    KX_LT_FUNCTIONS(CHECK_FUNCTION)
  }
  // The header renames a symbol that a later one supersedes. This one's first
  // version has the same signature, and is all that drivers before 12.8 have.
  renamed.erase("cuEventElapsedTime");
  for (const auto &[ours, theirs] : renamed)
    EXPECT_EQ(ours, theirs);
}

#endif // KX_HAS_CUDA_HEADERS
