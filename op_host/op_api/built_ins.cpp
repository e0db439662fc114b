#include "built_ins.h"

#include <dlfcn.h>

#include "entry.h"

namespace ms_cast_v3::built_in {
namespace {

// `symbol` is the linker's name for a function of aclnn_kernels/contiguous.h or cast.h.
template <typename... Arguments>
const aclTensor* Call(const std::string& name, const char* symbol, Arguments... arguments) {
  static void* const kLibraries[] = {dlopen("libopapi_math.so", RTLD_LAZY),
                                     dlopen("libopapi.so", RTLD_LAZY)};
  for (void* library : kLibraries) {
    void* function = library == nullptr ? nullptr : dlsym(library, symbol);
    if (function == nullptr) continue;
    const aclTensor* result =
        reinterpret_cast<const aclTensor* (*)(Arguments...)>(function)(arguments...);
    if (result == nullptr) throw Failure(ACLNN_ERR_INNER_NULLPTR, "CANN's " + name + " failed");
    return result;
  }
  throw Failure(ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND,
                "this call needs CANN's " + name +
                    ", which is in neither libopapi_math.so nor libopapi.so; install CANN's "
                    "kernels (ops) package for this chip");
}

}  // namespace

const aclTensor* Contiguous(const aclTensor* strided, aclOpExecutor* executor) {
  return Call("Contiguous", "_ZN4l0op10ContiguousEPK9aclTensorP13aclOpExecutor", strided, executor);
}

void ViewCopy(const aclTensor* dense, const aclTensor* strided, aclOpExecutor* executor) {
  Call("ViewCopy", "_ZN4l0op8ViewCopyEPK9aclTensorS2_P13aclOpExecutor", dense, strided, executor);
}

const aclTensor* Cast(const aclTensor* dense, op::DataType type, aclOpExecutor* executor) {
  return Call("Cast", "_ZN4l0op4CastEPK9aclTensorN2ge8DataTypeEP13aclOpExecutor", dense, type,
              executor);
}

}  // namespace ms_cast_v3::built_in
