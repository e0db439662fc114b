// What CANN's built-in operators do for us.
//
// The library that holds them changes name between releases and comes in a package of its own, so
// it is opened on first need rather than linked: dense calls work without it.
#ifndef MS_CAST_V3_BUILT_INS_H
#define MS_CAST_V3_BUILT_INS_H

#include <string>

#include "opdev/op_executor.h"

namespace ms_cast_v3::built_in {

// CANN's function with this symbol, or null. Never ours, though we may export the same name.
void* Find(const char* symbol);

// The message for a call that needs a function that Find lacks.
std::string DescribeAbsence(const std::string& name);

// These add a step to the executor, or throw a Failure.

const aclTensor* Contiguous(const aclTensor* strided, aclOpExecutor* executor);

void ViewCopy(const aclTensor* dense, const aclTensor* strided, aclOpExecutor* executor);

}  // namespace ms_cast_v3::built_in

#endif  // MS_CAST_V3_BUILT_INS_H
