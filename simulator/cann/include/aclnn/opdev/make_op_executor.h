// Stand-in for CANN's opdev/make_op_executor.h.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "opdev/op_executor.h"

namespace op::internal {

template <typename... Values>
std::vector<gert::Attribute> Attributes(Values... values) {
  return {gert::Attribute(values)...};
}

// Finds the kernel in a vendor package, runs its tiling, and adds the launch to the executor.
__attribute__((visibility("default"))) aclnnStatus
AddKernel(aclOpExecutor* executor, const char* op_type, const std::vector<const aclTensor*>& inputs,
          const std::vector<const aclTensor*>& outputs,
          const std::vector<gert::Attribute>& attributes = {});

}  // namespace op::internal

#define OP_INPUT(...) (std::vector<const aclTensor*>{__VA_ARGS__})
#define OP_OUTPUT(...) (std::vector<const aclTensor*>{__VA_ARGS__})
#define OP_ATTR(...) op::internal::Attributes(__VA_ARGS__)

#define ADD_TO_LAUNCHER_LIST_AICORE(op_type, ...) \
  op::internal::AddKernel(executor, op_type##OpType, __VA_ARGS__)
