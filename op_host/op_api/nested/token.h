// The two phases of an entry that runs a recipe.
//
// The first returns a token: an empty executor of CANN's, which owns the pass. It must be a real
// one, because callers hand it to CANN to repeat it, rebind its tensors and destroy it. CANN never
// caches a token, so a replay is always somebody else's executor.
#ifndef MS_CAST_V3_NESTED_TOKEN_H
#define MS_CAST_V3_NESTED_TOKEN_H

#include "pass.h"

namespace ms_cast_v3::nested {

// Where the temporaries lie. With spare memory, the caller is asked for no workspace.
enum class Memory { kWorkspace, kSpare };

// Runs the recipe at once, so it may capture by reference. A Failure becomes a status, with its
// reason in CANN's error message. `name` must outlive the executor.
aclnnStatus PlanRecipe(const char* name, uint64_t* workspace_size, aclOpExecutor** executor,
                       const Recipe& recipe, Memory memory = Memory::kWorkspace);

bool IsToken(aclOpExecutor* executor);

// Launches a token. Any other executor goes to `otherwise`.
aclnnStatus RunRecipe(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                      aclrtStream stream, SecondPhase otherwise = nullptr);

}  // namespace ms_cast_v3::nested

#endif  // MS_CAST_V3_NESTED_TOKEN_H
