// The frame of the stand-in built-in operators. They are plain loops on the host: they let programs
// run around our kernels, and say nothing about the bits or the speed of CANN's own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "opdev/op_dfx.h"
#include "simulator/cann/runtime/elements.h"

namespace ms_cast_v3::sim {

using Tensors = std::vector<const aclTensor*>;

// Calls `visit` once for each index of `shape`, with the address there of each tensor broadcast.
void ForEachElement(const op::Shape& shape, const Tensors& tensors,
                    const std::function<void(char* const*)>& visit);

// As StoreElement, but float16 saturates on the 310P, as its AI Core does.
void StoreResult(Number value, void* address, op::DataType type);

// Copies elements of one type, unchanged.
void CopyBits(const aclTensor* from, const aclTensor* to);

// An operator that the stand-in refuses with 161002.
struct Unsupported {
  std::string reason;
};

// What an operator's first phase returns: the work, and the tensors that it touches.
struct Work {
  Tensors tensors;
  std::function<void()> run;
  bool moves_bits_only = false;  // the 310P does no other work on bfloat16
};

// out = formula(the inputs' elements), with broadcasting.
Work Elementwise(const Tensors& inputs, const aclTensor* out,
                 const std::function<Number(const Number*)>& formula);

aclnnStatus PlanBuiltIn(const char* name, const std::function<Work()>& describe,
                        uint64_t* workspace_size, aclOpExecutor** executor);

}  // namespace ms_cast_v3::sim

// Defines both phases of aclnn<name>. `work` is an expression over the parameters that follow it.
#define BUILT_IN(name, work, ...)                                                              \
  extern "C" __attribute__((visibility("default"))) aclnnStatus aclnn##name##GetWorkspaceSize( \
      __VA_ARGS__, uint64_t* workspace_size, aclOpExecutor** executor) {                       \
    return PlanBuiltIn("built-in " #name, [&] { return work; }, workspace_size, executor);     \
  }                                                                                            \
  extern "C" __attribute__((visibility("default"))) aclnnStatus aclnn##name(                   \
      void* workspace, uint64_t workspace_size, aclOpExecutor* executor, aclrtStream stream) { \
    return CommonOpExecutorRun(workspace, workspace_size, executor, stream);                   \
  }
