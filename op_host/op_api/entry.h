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

// Runs `work`. A Failure becomes a status, with `name` and its reason in CANN's error message.
aclnnStatus Guarded(const char* name, const std::function<void()>& work);

// The first phase: `describe` checks the arguments and adds steps to a plan, which then becomes
// the caller's executor.
aclnnStatus FirstPhase(const char* op_type, uint64_t* workspace_size, aclOpExecutor** executor,
                       const std::function<void(Plan&)>& describe);

// CANN files each call's launches under a key, and replays them for a later call with that key. A
// framework may supply the key, and MindSpore's graphs supply an uninitialised one, so that a call
// would replay another's shapes. After this, CANN makes the key from the arguments.
void IgnoreCallersCacheKey();

// After this, CANN neither looks for a call in its cache nor files it there.
void UseNoCacheKey();

}  // namespace ms_cast_v3

// Begins a first phase, and ends it if CANN can replay the call. The key is made from what is
// listed here, so the list must name every argument. A caller that plans without addresses means to
// repeat the executor, which a replay cannot do, so such calls have keys of their own.
#define MS_CAST_V3_FIRST_PHASE(name, output, ...)                                \
  ms_cast_v3::IgnoreCallersCacheKey();                                           \
  const bool unbound = output != nullptr && output->GetStorageAddr() == nullptr; \
  L2_DFX_PHASE_1(name, DFX_IN(__VA_ARGS__, unbound), DFX_OUT(output))

// The second phase is the same for all, but CANN's profiler wants it spelled out under each name.
#define MS_CAST_V3_SECOND_PHASE(name)                                                \
  aclnnStatus name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, \
                   aclrtStream stream) {                                             \
    L2_DFX_PHASE_2(name);                                                            \
    return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);          \
  }

#endif  // MS_CAST_V3_ENTRY_H
