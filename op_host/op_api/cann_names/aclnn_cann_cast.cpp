#include "aclnn_cann_cast.h"

#include "../aclnn_cast_v3.h"
#include "../checks.h"
#include "../entry.h"
#include "../nested/lookup.h"
#include "../plan.h"
#include "opdev/format_utils.h"
#include "opdev/op_log.h"
#include "opdev/tensor_view_utils.h"

namespace ms_cast_v3 {
namespace {

bool IsOurs(const aclTensor* from, const aclTensor* to) {
  if (from == nullptr || to == nullptr) return false;
  const CastCombination* cast = FindCast(from->GetDataType(), to->GetDataType());
  return cast != nullptr && (cast->src == DType::kBfloat16 || cast->dst == DType::kBfloat16) &&
         !op::IsPrivateFormat(from->GetStorageFormat()) &&
         !op::IsPrivateFormat(to->GetStorageFormat());
}

// Whether this could be x[1:] = x[:-1], where the kernel would overwrite elements before reading
// them. Addresses cannot settle that (see plan.h), so the layouts do.
bool MayShiftInPlace(const aclTensor* from, const aclTensor* to) {
  return from->GetDataType() == to->GetDataType() && op::IsContiguous(from) &&
         op::IsContiguous(to) && from->GetViewOffset() != to->GetViewOffset() &&
         from->GetStorageShape().GetShapeSize() == to->GetStorageShape().GetShapeSize();
}

void PlanCopy(Plan& plan, const aclTensor* self, const aclTensor* src) {
  RequireReadable(src, "src");
  RequireWritable(self, "selfRef", self, "selfRef");
  RequireBroadcast(src, "src", self, "selfRef");
  if (self->IsEmpty()) return;
  const aclTensor* source = plan.Read(src);
  if (MayShiftInPlace(src, self)) source = plan.Copy(source);
  source = plan.Broadcast(source, self);
  plan.Write(self, [&](const aclTensor* dense) { plan.Cast(source, dense); });
}

aclnnStatus LacksEntry(const char* name) {
  OP_LOGE(ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND, "%s.", nested::DescribeAbsence(name).c_str());
  return ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND;
}

}  // namespace
}  // namespace ms_cast_v3

using namespace ms_cast_v3;

// Declares `cann`: CANN's function of this name, or null.
#define MS_CAST_V3_FIND_IN_CANN(function) \
  static const auto cann = reinterpret_cast<decltype(&function)>(nested::FindInCann(#function))

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor* self, aclDataType dtype, aclTensor* out,
                                      uint64_t* workspaceSize, aclOpExecutor** executor) {
  if (IsOurs(self, out))
    return aclnnCastV3GetWorkspaceSize(self, dtype, out, workspaceSize, executor);
  MS_CAST_V3_FIND_IN_CANN(aclnnCastGetWorkspaceSize);
  return cann ? cann(self, dtype, out, workspaceSize, executor) : LacksEntry("aclnnCast");
}

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor* selfRef, const aclTensor* src,
                                             uint64_t* workspaceSize, aclOpExecutor** executor) {
  if (IsOurs(src, selfRef)) {
    MS_CAST_V3_FIRST_PHASE(aclnnInplaceCopy, selfRef, selfRef, src);
    return FirstPhase("CastV3", workspaceSize, executor,
                      [&](Plan& plan) { PlanCopy(plan, selfRef, src); });
  }
  MS_CAST_V3_FIND_IN_CANN(aclnnInplaceCopyGetWorkspaceSize);
  return cann ? cann(selfRef, src, workspaceSize, executor) : LacksEntry("aclnnInplaceCopy");
}

// Nothing tells whose executor this is: one from a cache comes with no first phase. CANN's second
// phase runs either kind, and where it is missing the executor can only be ours.
#define MS_CAST_V3_SHARED_SECOND_PHASE(name)                                                      \
  aclnnStatus name(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) { \
    MS_CAST_V3_FIND_IN_CANN(name);                                                                \
    return (cann ? cann : aclnnCastV3)(workspace, size, executor, stream);                        \
  }

MS_CAST_V3_SHARED_SECOND_PHASE(aclnnCast)
MS_CAST_V3_SHARED_SECOND_PHASE(aclnnInplaceCopy)
