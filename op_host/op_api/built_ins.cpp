#include "built_ins.h"

#include "entry.h"
#include "nested/lookup.h"

namespace ms_cast_v3::built_in {
namespace {

template <typename... Arguments>
const aclTensor* Call(const std::string& name, void* function, Arguments... arguments) {
  if (function == nullptr)
    throw Failure(ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND, nested::DescribeAbsence(name));
  const aclTensor* result =
      reinterpret_cast<const aclTensor* (*)(Arguments...)>(function)(arguments...);
  if (result == nullptr) throw Failure(ACLNN_ERR_INNER_NULLPTR, "CANN's " + name + " failed");
  return result;
}

}  // namespace

// The symbols are the linker's names for functions of aclnn_kernels/contiguous.h.

const aclTensor* Contiguous(const aclTensor* strided, aclOpExecutor* executor) {
  static void* const function =
      nested::FindInCann("_ZN4l0op10ContiguousEPK9aclTensorP13aclOpExecutor");
  return Call("Contiguous", function, strided, executor);
}

void ViewCopy(const aclTensor* dense, const aclTensor* strided, aclOpExecutor* executor) {
  static void* const function =
      nested::FindInCann("_ZN4l0op8ViewCopyEPK9aclTensorS2_P13aclOpExecutor");
  Call("ViewCopy", function, dense, strided, executor);
}

}  // namespace ms_cast_v3::built_in
