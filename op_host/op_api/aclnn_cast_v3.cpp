#include "aclnn_cast_v3.h"

#include "checks.h"
#include "entry.h"
#include "plan.h"

namespace ms_cast_v3 {
namespace {

void CheckCast(const aclTensor* x, int64_t dst_type, int64_t round_mode, const aclTensor* y) {
  RequireNotNull(x, "x");
  RequireNotNull(y, "y");
  RequireReadable(x, "x");
  RequireWritable(y, "y", x, "x");
  if (dst_type != y->GetDataType()) {
    Refuse("dstType is " + DescribeType(dst_type) + ", but y is " + DescribeType(y->GetDataType()));
  }
  const std::string pair = std::string(TypeOf(x).name) + " to " + TypeOf(y).name;
  const CastCombination* cast = FindCast(x->GetDataType(), dst_type);
  if (cast == nullptr) Refuse("the cast from " + pair + " is not supported");
  if (!cast->Takes(round_mode)) {
    Refuse("the cast from " + pair + " does not take roundMode " + std::to_string(round_mode) +
           "; it takes the default (-1), " + cast->ListModes());
  }
}

}  // namespace
}  // namespace ms_cast_v3

using namespace ms_cast_v3;

aclnnStatus aclnnCastV3WithOptionsGetWorkspaceSize(const aclTensor* x, int64_t dstType,
                                                   int64_t roundMode, bool saturate,
                                                   const aclTensor* y, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnCastV3WithOptions, y, x, dstType, roundMode, saturate);
  return FirstPhase("CastV3", workspaceSize, executor, [&](Plan& plan) {
    CheckCast(x, dstType, roundMode, y);
    if (x->IsEmpty()) return;
    const aclTensor* source = plan.Read(x);
    plan.Write(y, [&](const aclTensor* dense) { plan.Cast(source, dense, {roundMode, saturate}); });
  });
}

aclnnStatus aclnnCastV3GetWorkspaceSize(const aclTensor* x, int64_t dstType, const aclTensor* y,
                                        uint64_t* workspaceSize, aclOpExecutor** executor) {
  const CastAttributes defaults;
  return aclnnCastV3WithOptionsGetWorkspaceSize(x, dstType, defaults.round_mode, defaults.saturate,
                                                y, workspaceSize, executor);
}

MS_CAST_V3_SECOND_PHASE(aclnnCastV3)
MS_CAST_V3_SECOND_PHASE(aclnnCastV3WithOptions)
