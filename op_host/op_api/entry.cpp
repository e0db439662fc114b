#include "entry.h"

#include "opdev/op_log.h"
#include "plan.h"

// libnnopbase.so exports these for frameworks, and no header declares them. A release without them
// has no way to take a caller's key either.
extern "C" __attribute__((weak, visibility("default"))) void InitPTACacheThreadLocal();
extern "C" __attribute__((weak, visibility("default"))) void UnInitPTACacheThreadLocal();

namespace ms_cast_v3 {

void IgnoreCallersCacheKey() {
  if (UnInitPTACacheThreadLocal != nullptr) UnInitPTACacheThreadLocal();
}

void UseNoCacheKey() {
  if (InitPTACacheThreadLocal != nullptr) InitPTACacheThreadLocal();
}

aclnnStatus Guarded(const char* name, const std::function<void()>& work) {
  try {
    work();
    return ACLNN_SUCCESS;
  } catch (const Failure& failure) {
    OP_LOGE(failure.status, "ms_cast_v3: %s: %s.", name, failure.what());
    return failure.status;
  } catch (const std::exception& error) {
    OP_LOGE(ACLNN_ERR_INNER, "ms_cast_v3: %s: %s.", name, error.what());
    return ACLNN_ERR_INNER;
  }
}

aclnnStatus FirstPhase(const char* op_type, uint64_t* workspace_size, aclOpExecutor** executor,
                       const std::function<void(Plan&)>& describe) {
  return Guarded(op_type, [&] {
    UniqueExecutor owner(op_type);
    if (owner.get() == nullptr) throw Failure(ACLNN_ERR_INNER_CREATE_EXECUTOR, "no executor");
    Plan plan(owner.get());
    describe(plan);
    *workspace_size = owner->GetWorkspaceSize();
    owner.ReleaseTo(executor);
  });
}

}  // namespace ms_cast_v3
