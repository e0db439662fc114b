// Stand-in for CANN's opdev/tensor_view_utils.h.
#pragma once

#include "opdev/common_types.h"

namespace op {

// Whether the strides are those of a dense tensor. The offset plays no part, and a blocked
// format always counts as dense.
__attribute__((visibility("default"))) bool IsContiguous(const aclTensor* tensor);

}  // namespace op
