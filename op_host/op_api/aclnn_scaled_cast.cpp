#include "aclnn_scaled_cast.h"

#include "casts.h"
#include "entry.h"

using namespace ms_cast_v3;

aclnnStatus aclnnScaledCastGetWorkspaceSize(const aclTensor* x, const aclTensor* scale,
                                            int64_t srcType, int64_t blockRows,
                                            int64_t blockColumns, int64_t dstType, bool saturate,
                                            const aclTensor* y, uint64_t* workspaceSize,
                                            aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnScaledCast, y, x, scale, srcType, blockRows, blockColumns, dstType,
                         saturate);
  return FirstPhase("ScaledCast", workspaceSize, executor, [&](Plan& plan) {
    PlanScaledCast(plan, x, scale, dstType, {srcType, blockRows, blockColumns, saturate}, y);
  });
}

MS_CAST_V3_SECOND_PHASE(aclnnScaledCast)
