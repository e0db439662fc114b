// Stand-in for CANN's opdev/op_dfx.h, with the same demands on the names around each macro.
#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>

#include "opdev/op_executor.h"
#include "opdev/op_log.h"

namespace op::internal {

// The storages that the current first phase has declared, on this thread.
__attribute__((visibility("default"))) std::vector<const aclStorage*>& Declared();

template <typename Argument>
void Declare([[maybe_unused]] Argument argument) {
  if constexpr (std::is_convertible_v<Argument, const aclTensor*>) {
    if (argument != nullptr) Declared().push_back(argument->storage.get());
  } else if constexpr (std::is_convertible_v<Argument, const aclTensorList*>) {
    for (const aclTensor* tensor : argument->tensors) Declare(tensor);
  }
}

template <typename Arguments>
bool BeginFirstPhase(const Arguments& arguments, uint64_t* size, aclOpExecutor** executor) {
  Declared().clear();
  std::apply([](auto... each) { (Declare(each), ...); }, arguments);
  if (size != nullptr && executor != nullptr) return true;
  OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "executor or workspaceSize is null.");
  return false;
}

}  // namespace op::internal

#define DFX_IN(...) std::make_tuple(__VA_ARGS__)
#define DFX_OUT(...) std::make_tuple(__VA_ARGS__)

#define L2_DFX_PHASE_1(name, inputs, outputs)                                                   \
  static_assert(std::string_view(__func__) == #name "GetWorkspaceSize");                        \
  if (!op::internal::BeginFirstPhase(std::tuple_cat(inputs, outputs), workspaceSize, executor)) \
  return ACLNN_ERR_PARAM_NULLPTR

#define L2_DFX_PHASE_2(name) static_assert(std::string_view(__func__) == #name)

#define L0_DFX(name, ...) static_assert(std::string_view(__func__) == #name)

#define OP_TYPE_REGISTER(op_type) constexpr const char* op_type##OpType = #op_type
