// The frame of the stand-in built-in operators. They are plain loops on the host: they let programs
// run around our kernels, and say nothing about the bits or the speed of CANN's own.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "opdev/op_dfx.h"
#include "simulator/cann/runtime/elements.h"

namespace ms_cast_v3::sim {

using In = const aclTensor*;
using Out = aclTensor*;
using Scalar = const aclScalar*;
using Integers = const aclIntArray*;
using List = const aclTensorList*;
using Tensors = std::vector<In>;
using Dims = std::vector<int64_t>;

// The types that an operator takes, a bit for each. They are those of its aclnn source, or of CANN
// 8.1's aic-ascend310p-ops-info.json and AI CPU lists. A chip with bfloat16 has it beside float32.
using Types = uint64_t;
constexpr Types Only(op::DataType type) { return Types{1} << type; }
constexpr Types kBool = Only(ge::DT_BOOL);
constexpr Types kBytes = Only(ge::DT_INT8) | Only(ge::DT_UINT8);
constexpr Types kInt8 = Only(ge::DT_INT8);
constexpr Types kInt16 = Only(ge::DT_INT16);
constexpr Types kInt32 = Only(ge::DT_INT32);
constexpr Types kInt64 = Only(ge::DT_INT64);
constexpr Types kIntegers = kBytes | kInt16 | kInt32 | kInt64;
constexpr Types kFloats = Only(ge::DT_FLOAT16) | Only(ge::DT_FLOAT);
constexpr Types kReals = kFloats | Only(ge::DT_DOUBLE);
constexpr Types kNumbers = kIntegers | kReals;
constexpr Types kEveryType = kNumbers | kBool;

// For an operator that takes `types`, and leaves to the slow AI CPU those that are not in `core`.
// The upper half of the bits holds those. Only operators that move elements say this much.
constexpr Types OnCore(Types core, Types types = kEveryType) {
  return core | (types & ~core) << 32;
}
constexpr Types kCopyable = kFloats | kIntegers | kBool;
constexpr Types kBroadcastable = kCopyable & ~kInt16;

// Calls `visit` once for each index of `shape`, with the address there of each tensor broadcast.
void ForEachElement(const op::Shape& shape, const Tensors& tensors,
                    const std::function<void(char* const*)>& visit);

// The value, as the arithmetic of this chip's AI Core reads or writes it in this type. On a 310P,
// float16 and float32 saturate: infinity becomes the largest finite value, and NaN becomes 0.
Number Saturated(Number value, op::DataType type);

// StoreElement of the saturated value.
void StoreResult(Number value, void* address, op::DataType type);

// Copies elements unchanged, or converts them if the types differ.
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
  bool on_ai_cpu = false;            // Its line in the trace says so.
};

// An argument of an operator: a tensor, a number or a list of integers. A null one is absent.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(In given) : tensor(given) {}
  Operand(Scalar given);
  Operand(const Dims& given) : list(&given) {}
  Operand(Integers given) : list(given ? &given->values : nullptr) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Operand(T given) : is_number(true), number(given) {}
  // NOLINTEND(google-explicit-constructor)

  In tensor = nullptr;
  const Dims* list = nullptr;
  bool is_number = false;
  Number number = 0;
};
using Operands = std::initializer_list<Operand>;

template <typename Optional>
Operand Or(Optional given, Number otherwise) {
  return given ? Operand(given) : Operand(otherwise);
}

// The tensors among the operands, then those of `results` that are not null.
Tensors TensorsIn(Operands operands, const Tensors& results);

using Formula = Number (*)(const Number*);

// out = formula(the operands' elements), with broadcasting. Operands and results saturate.
Work Elementwise(Operands operands, In out, Formula formula);

// The same for a kernel that only selects elements or tests their bits, so float32 does not
// saturate. CANN's MaskedFill relies on that, for the sake of infinity and NaN on a 310P.
Work Selection(Operands operands, In out, Formula formula);

// The work, unless this chip refuses the type of its first tensor or any of its bfloat16.
Work Taking(Types types, Work work);

// Throws on a 310P, for an operator that CANN has only for other chips.
void RequireEveryKernel();
Work NotOn310P(Work work);

// Throws, for an operator that CANN may well have.
[[noreturn]] void NoStandIn();

// "built-in <name>", and where it runs if that is not the AI Core.
std::string TraceLine(const std::string& name, const Work& work);

aclnnStatus PlanBuiltIn(const char* name, Work (*describe)(const void*), const void* context,
                        uint64_t* workspace_size, aclOpExecutor** executor);

// A std::function for each of several hundred entries would double the time to compile them.
template <typename Describe>
aclnnStatus PlanBuiltIn(const char* name, const Describe& describe, uint64_t* workspace_size,
                        aclOpExecutor** executor) {
  const auto call = [](const void* each) -> Work {
    return (*static_cast<const Describe*>(each))();
  };
  return PlanBuiltIn(name, call, &describe, workspace_size, executor);
}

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

// A formula over x[0], x[1], ..., the operands' elements.
#define FORMULA(...) [](const Number* x) -> Number { return __VA_ARGS__; }

// out = a formula of self's elements, or of those of two tensors.
#define UNARY(name, types, ...) \
  OPERATOR(name, types, Elementwise({self}, out, FORMULA(__VA_ARGS__)), In self, Out out)
#define OF_TWO(name, types, ...)                                                                  \
  OPERATOR(name, types, Elementwise({self, other}, out, FORMULA(__VA_ARGS__)), In self, In other, \
           Out out)

// As UNARY, with aclnnInplace<name> beside it.
#define UNARY_OR_IN_PLACE(name, types, ...)                                                  \
  UNARY(name, types, __VA_ARGS__)                                                            \
  OPERATOR(Inplace##name, (types) & kReals, Elementwise({self}, self, FORMULA(__VA_ARGS__)), \
           Out self)
