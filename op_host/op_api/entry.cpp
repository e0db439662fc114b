#include "entry.h"

#include "opdev/op_log.h"
#include "plan.h"

// libnnopbase.so exports it for frameworks, and no header declares it. A release without it has no
// way to take a caller's key either.
extern "C" __attribute__((weak, visibility("default"))) void UnInitPTACacheThreadLocal();

namespace ms_cast_v3 {

void IgnoreCallersCacheKey() {
  if (UnInitPTACacheThreadLocal != nullptr) UnInitPTACacheThreadLocal();
}

aclnnStatus FirstPhase(const char* op_type, uint64_t* workspace_size, aclOpExecutor** executor,
                       const std::function<void(Plan&)>& describe) {
  try {
    UniqueExecutor owner(op_type);
    if (owner.get() == nullptr) throw Failure(ACLNN_ERR_INNER_CREATE_EXECUTOR, "no executor");
    Plan plan(owner.get());
    describe(plan);
    *workspace_size = owner->GetWorkspaceSize();
    owner.ReleaseTo(executor);
    return ACLNN_SUCCESS;
  } catch (const Failure& failure) {
    OP_LOGE(failure.status, "%s: %s.", op_type, failure.what());
    return failure.status;
  } catch (const std::exception& error) {
    OP_LOGE(ACLNN_ERR_INNER, "%s: %s.", op_type, error.what());
    return ACLNN_ERR_INNER;
  }
}

}  // namespace ms_cast_v3
