// The frame of every aclnn entry. Checks and plans throw; no exception leaves the library.
#ifndef MS_CAST_V3_ENTRY_H
#define MS_CAST_V3_ENTRY_H

#include <functional>
#include <stdexcept>
#include <string>

#include "opdev/op_dfx.h"
#include "opdev/op_errno.h"
#include "opdev/op_executor.h"

namespace ms_cast_v3 {

class Plan;

struct Failure : std::runtime_error {
  Failure(aclnnStatus code, const std::string& reason) : std::runtime_error(reason), status(code) {}
  aclnnStatus status;
};

// The first phase: `describe` checks the arguments and adds steps to a plan, which then becomes
// the caller's executor. A Failure becomes a status, with its reason in CANN's error message.
aclnnStatus FirstPhase(const char* op_type, uint64_t* workspace_size, aclOpExecutor** executor,
                       const std::function<void(Plan&)>& describe);

}  // namespace ms_cast_v3

// The second phase is the same for all, but CANN's profiler wants it spelled out under each name.
#define MS_CAST_V3_SECOND_PHASE(name)                                                \
  aclnnStatus name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, \
                   aclrtStream stream) {                                             \
    L2_DFX_PHASE_2(name);                                                            \
    return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);          \
  }

#endif  // MS_CAST_V3_ENTRY_H
