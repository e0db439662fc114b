// What CANN's built-in operators do for us. Dense calls need none of it.
#ifndef MS_CAST_V3_BUILT_INS_H
#define MS_CAST_V3_BUILT_INS_H

#include "opdev/op_executor.h"

namespace ms_cast_v3::built_in {

// These add a step to the executor, or throw a Failure.

const aclTensor* Contiguous(const aclTensor* strided, aclOpExecutor* executor);

void ViewCopy(const aclTensor* dense, const aclTensor* strided, aclOpExecutor* executor);

}  // namespace ms_cast_v3::built_in

#endif  // MS_CAST_V3_BUILT_INS_H
