// Stand-in for CANN's opdev/op_dfx.h, with the same demands on the names around each macro.
#pragma once

#include <string_view>
#include <tuple>

#include "opdev/op_executor.h"
#include "opdev/op_log.h"

namespace op::internal {

// One first phase. While it lives, this thread's next executor takes its tensors and cache key.
class __attribute__((visibility("default"))) FirstPhase {
 public:
  template <typename Arguments>
  FirstPhase(const char* entry, const Arguments& arguments) {
    std::apply([this](auto... each) { (Add(each), ...); }, arguments);
    Begin(entry);
  }
  ~FirstPhase();
  FirstPhase(const FirstPhase&) = delete;
  FirstPhase& operator=(const FirstPhase&) = delete;

  // Answers with a replay, if this thread has planned the same call before and that has run.
  bool FindInCache(uint64_t* workspace_size, aclOpExecutor** executor) const;

  // Every argument but the addresses. No std::string: packages are built with its old ABI.
  std::vector<char> key;
  std::vector<std::shared_ptr<aclStorage>> storages;

 private:
  void Begin(const char* entry);
  void Add(const aclTensor* tensor);
  void Add(const aclScalar* scalar);
  void Add(int64_t number);
};

}  // namespace op::internal

#define DFX_IN(...) std::make_tuple(__VA_ARGS__)
#define DFX_OUT(...) std::make_tuple(__VA_ARGS__)

#define L2_DFX_PHASE_1(name, inputs, outputs)                                         \
  static_assert(std::string_view(__func__) == #name "GetWorkspaceSize");              \
  if (workspaceSize == nullptr || executor == nullptr) {                              \
    OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "executor or workspaceSize is null.");           \
    return ACLNN_ERR_PARAM_NULLPTR;                                                   \
  }                                                                                   \
  const op::internal::FirstPhase first_phase(#name, std::tuple_cat(inputs, outputs)); \
  if (first_phase.FindInCache(workspaceSize, executor)) return ACLNN_SUCCESS

#define L2_DFX_PHASE_2(name) static_assert(std::string_view(__func__) == #name)

#define L0_DFX(name, ...) static_assert(std::string_view(__func__) == #name)

#define OP_TYPE_REGISTER(op_type) constexpr const char* op_type##OpType = #op_type
