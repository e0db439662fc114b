#include "aclnn_mod_v3.h"

#include "checks.h"
#include "entry.h"
#include "opdev/tensor_view_utils.h"
#include "plan.h"
#include "promotion.h"

namespace ms_cast_v3 {
namespace {

enum class Output { kSeparate, kInPlace };

const char* NameOf(Output output) { return output == Output::kInPlace ? "selfRef" : "out"; }

void RequireArithmetic(const aclTensor* tensor, const char* name) {
  if (!IsCarried(TypeOf(tensor).type)) return;
  Refuse(std::string(name) + " is " + TypeOf(tensor).name +
         ", which has no remainder; cast it first");
}

void CheckSelfAndOut(const aclTensor* self, const void* other, const aclTensor* out,
                     Output output) {
  RequireNotNull(self, "self");
  RequireNotNull(other, "other");
  RequireNotNull(out, NameOf(output));
  RequireReadable(self, "self");
  RequireWritable(out, NameOf(output), self, "self");
  RequireArithmetic(self, "self");
  RequireArithmetic(out, NameOf(output));
}

void CheckResultType(DType type, const aclTensor* out, Output output) {
  if (type == DType::kBool) Refuse("self and other are both bool, which has no remainder");
  if (!CanStore(InfoOf(type), TypeOf(out))) {
    Refuse(std::string("the result is ") + InfoOf(type).name + ", which cannot be stored in " +
           NameOf(output) + " of type " + TypeOf(out).name);
  }
}

// Whether the kernel could overwrite part of `other` before reading it, were `other` a view of
// self's storage. Addresses cannot settle that (see plan.h), so the layouts do.
bool MayRaceInPlace(const aclTensor* self, const aclTensor* other, DType type) {
  const bool both_direct = op::IsContiguous(self) && TypeOf(self).type == type &&
                           op::IsContiguous(other) && TypeOf(other).type == type;
  const bool in_step = other->GetViewOffset() == self->GetViewOffset() &&
                       other->GetViewShape().GetShapeSize() == self->GetViewShape().GetShapeSize();
  return both_direct && !in_step;
}

// `divisor` is dense, and has the type in which to compute.
void PlanRemainder(Plan& plan, const aclTensor* self, const aclTensor* divisor,
                   const aclTensor* out) {
  const DType type = TypeOf(divisor).type;
  const aclTensor* dividend = plan.Converted(plan.Read(self), type);
  plan.Write(out, [&](const aclTensor* dense) {
    if (TypeOf(dense).type == type) return plan.Mod(dividend, divisor, dense);
    const aclTensor* remainder = plan.Temporary(self, type);
    plan.Mod(dividend, divisor, remainder);
    plan.Cast(remainder, dense);
  });
}

aclnnStatus ModByTensor(const aclTensor* self, const aclTensor* other, const aclTensor* out,
                        Output output, uint64_t* workspace_size, aclOpExecutor** executor) {
  return FirstPhase("ModV3", workspace_size, executor, [&](Plan& plan) {
    CheckSelfAndOut(self, other, out, output);
    RequireReadable(other, "other");
    RequireArithmetic(other, "other");
    RequireBroadcast(other, "other", self, "self");
    const DType type = Promote(TypeOf(self), TypeOf(other));
    CheckResultType(type, out, output);
    if (self->IsEmpty()) return;
    const aclTensor* divisor = plan.Converted(plan.Read(other), type);
    if (output == Output::kInPlace && MayRaceInPlace(self, other, type)) {
      divisor = plan.Copy(divisor);
    }
    PlanRemainder(plan, self, divisor, out);
  });
}

aclnnStatus ModByScalar(const aclTensor* self, const aclScalar* other, const aclTensor* out,
                        Output output, uint64_t* workspace_size, aclOpExecutor** executor) {
  return FirstPhase("ModV3", workspace_size, executor, [&](Plan& plan) {
    CheckSelfAndOut(self, other, out, output);
    const Divisor divisor = PromoteScalar(TypeOf(self), other);
    CheckResultType(divisor.type, out, output);
    if (self->IsEmpty()) return;
    const aclTensor* constant = plan.Constant(divisor.bits, divisor.written_as);
    PlanRemainder(plan, self, plan.Converted(constant, divisor.type), out);
  });
}

}  // namespace
}  // namespace ms_cast_v3

using namespace ms_cast_v3;

aclnnStatus aclnnModV3TensorGetWorkspaceSize(const aclTensor* self, const aclTensor* other,
                                             aclTensor* out, uint64_t* workspaceSize,
                                             aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnModV3Tensor, out, self, other);
  return ModByTensor(self, other, out, Output::kSeparate, workspaceSize, executor);
}

aclnnStatus aclnnModV3ScalarGetWorkspaceSize(const aclTensor* self, const aclScalar* other,
                                             aclTensor* out, uint64_t* workspaceSize,
                                             aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnModV3Scalar, out, self, other);
  return ModByScalar(self, other, out, Output::kSeparate, workspaceSize, executor);
}

aclnnStatus aclnnInplaceModV3TensorGetWorkspaceSize(aclTensor* selfRef, const aclTensor* other,
                                                    uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnInplaceModV3Tensor, selfRef, selfRef, other);
  return ModByTensor(selfRef, other, selfRef, Output::kInPlace, workspaceSize, executor);
}

aclnnStatus aclnnInplaceModV3ScalarGetWorkspaceSize(aclTensor* selfRef, const aclScalar* other,
                                                    uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnInplaceModV3Scalar, selfRef, selfRef, other);
  return ModByScalar(selfRef, other, selfRef, Output::kInPlace, workspaceSize, executor);
}

MS_CAST_V3_SECOND_PHASE(aclnnModV3Tensor)
MS_CAST_V3_SECOND_PHASE(aclnnModV3Scalar)
MS_CAST_V3_SECOND_PHASE(aclnnInplaceModV3Tensor)
MS_CAST_V3_SECOND_PHASE(aclnnInplaceModV3Scalar)
