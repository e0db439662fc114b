#include "built_ins.h"

#include <dlfcn.h>

#include "entry.h"

namespace ms_cast_v3::built_in {
namespace {

// Where CANN's releases keep them, newest first.
constexpr const char* kLibraries[] = {"libopapi_math.so", "libopapi.so", "libaclnn_math.so"};

bool IsInThisLibrary(const void* function) {
  Dl_info theirs, ours;
  return dladdr(function, &theirs) != 0 && dladdr(kLibraries, &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

template <typename... Arguments>
const aclTensor* Call(const std::string& name, void* function, Arguments... arguments) {
  if (function == nullptr)
    throw Failure(ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND, DescribeAbsence(name));
  const aclTensor* result =
      reinterpret_cast<const aclTensor* (*)(Arguments...)>(function)(arguments...);
  if (result == nullptr) throw Failure(ACLNN_ERR_INNER_NULLPTR, "CANN's " + name + " failed");
  return result;
}

}  // namespace

void* Find(const char* symbol) {
  for (const char* name : kLibraries) {
    void* library = dlopen(name, RTLD_LAZY);
    void* function = library == nullptr ? nullptr : dlsym(library, symbol);
    if (function != nullptr && !IsInThisLibrary(function)) return function;
  }
  return nullptr;
}

std::string DescribeAbsence(const std::string& name) {
  std::string libraries;
  for (const char* library : kLibraries)
    libraries += std::string(libraries.empty() ? "" : ", ") + library;
  return "this call needs CANN's " + name + ", which is in none of " + libraries +
         "; install CANN's kernels (ops) package for this chip";
}

// The symbols are the linker's names for functions of aclnn_kernels/contiguous.h.

const aclTensor* Contiguous(const aclTensor* strided, aclOpExecutor* executor) {
  static void* const function = Find("_ZN4l0op10ContiguousEPK9aclTensorP13aclOpExecutor");
  return Call("Contiguous", function, strided, executor);
}

void ViewCopy(const aclTensor* dense, const aclTensor* strided, aclOpExecutor* executor) {
  static void* const function = Find("_ZN4l0op8ViewCopyEPK9aclTensorS2_P13aclOpExecutor");
  Call("ViewCopy", function, dense, strided, executor);
}

}  // namespace ms_cast_v3::built_in
