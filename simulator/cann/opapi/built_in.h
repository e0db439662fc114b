// The frame of the stand-in built-in operators. They are plain loops on the host: they let programs
// run around our kernels, and say nothing about the bits or the speed of CANN's own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "opdev/op_dfx.h"
#include "simulator/cann/runtime/elements.h"

namespace ms_cast_v3::sim {

using In = const aclTensor*;
using Out = aclTensor*;
using Scalar = const aclScalar*;
using Integers = const aclIntArray*;
using Tensors = std::vector<In>;

// The types that an operator takes, a bit for each. They are those of its aclnn source, or of CANN
// 8.1's aic-ascend310p-ops-info.json and AI CPU lists. A chip with bfloat16 has it beside float32.
using Types = uint64_t;
constexpr Types Only(op::DataType type) { return Types{1} << type; }
constexpr Types kBool = Only(ge::DT_BOOL);
constexpr Types kBytes = Only(ge::DT_INT8) | Only(ge::DT_UINT8);
constexpr Types kInt32 = Only(ge::DT_INT32);
constexpr Types kInt64 = Only(ge::DT_INT64);
constexpr Types kIntegers = kBytes | Only(ge::DT_INT16) | kInt32 | kInt64;
constexpr Types kFloats = Only(ge::DT_FLOAT16) | Only(ge::DT_FLOAT);
constexpr Types kReals = kFloats | Only(ge::DT_DOUBLE);
constexpr Types kNumbers = kIntegers | kReals;
constexpr Types kEveryType = kNumbers | kBool;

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
  bool moves_bits_only = false;      // the 310P does no other work on bfloat16
  std::function<void()> count = {};  // Counts CANN's launches, if not one over `tensors`.
};

// out = formula(the inputs' elements), with broadcasting.
Work Elementwise(const Tensors& inputs, const aclTensor* out,
                 const std::function<Number(const Number*)>& formula);

// The work, unless this chip refuses the type of its first tensor or any of its bfloat16.
Work Taking(Types types, Work work);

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

// As BUILT_IN, for an operator whose first tensor must have one of `types`.
#define OPERATOR(name, types, work, ...) BUILT_IN(name, Taking(types, work), __VA_ARGS__)

// A formula over x[0], x[1], ..., the inputs' elements. Scalars are copied into it.
#define FORMULA(expression, ...) \
  [__VA_ARGS__]([[maybe_unused]] const Number* x) -> Number { return expression; }
