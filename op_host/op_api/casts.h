// The two kinds of cast, from a caller's arguments to a plan. Each checks them, or throws a
// Failure.
#ifndef MS_CAST_V3_CASTS_H
#define MS_CAST_V3_CASTS_H

#include "plan.h"

namespace ms_cast_v3 {

void PlanCast(Plan& plan, const aclTensor* x, int64_t dst_type, const CastAttributes& options,
              const aclTensor* y);

void PlanScaledCast(Plan& plan, const aclTensor* x, const aclTensor* scale, int64_t dst_type,
                    const ScaleAttributes& options, const aclTensor* y);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CASTS_H
