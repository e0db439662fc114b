// The three steps that CANN's built-in operators do for us. Each throws a Failure.
//
// The library that holds them changes name between releases and comes in a package of its own, so
// it is opened on first need rather than linked: dense calls work without it.
#ifndef MS_CAST_V3_BUILT_INS_H
#define MS_CAST_V3_BUILT_INS_H

#include "opdev/op_executor.h"

namespace ms_cast_v3::built_in {

const aclTensor* Contiguous(const aclTensor* strided, aclOpExecutor* executor);

void ViewCopy(const aclTensor* dense, const aclTensor* strided, aclOpExecutor* executor);

const aclTensor* Cast(const aclTensor* dense, op::DataType type, aclOpExecutor* executor);

}  // namespace ms_cast_v3::built_in

#endif  // MS_CAST_V3_BUILT_INS_H
