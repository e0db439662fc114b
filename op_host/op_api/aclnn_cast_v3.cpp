#include "aclnn_cast_v3.h"

#include "casts.h"
#include "entry.h"

using namespace ms_cast_v3;

aclnnStatus aclnnCastV3WithOptionsGetWorkspaceSize(const aclTensor* x, int64_t dstType,
                                                   int64_t roundMode, bool saturate,
                                                   const aclTensor* y, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnCastV3WithOptions, y, x, dstType, roundMode, saturate);
  return FirstPhase("CastV3", workspaceSize, executor,
                    [&](Plan& plan) { PlanCast(plan, x, dstType, {roundMode, saturate}, y); });
}

aclnnStatus aclnnCastV3GetWorkspaceSize(const aclTensor* x, int64_t dstType, const aclTensor* y,
                                        uint64_t* workspaceSize, aclOpExecutor** executor) {
  const CastAttributes defaults;
  return aclnnCastV3WithOptionsGetWorkspaceSize(x, dstType, defaults.round_mode, defaults.saturate,
                                                y, workspaceSize, executor);
}

MS_CAST_V3_SECOND_PHASE(aclnnCastV3)
MS_CAST_V3_SECOND_PHASE(aclnnCastV3WithOptions)
