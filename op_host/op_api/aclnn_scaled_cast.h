// ScaledCast through aclnn: y = x * scale, multiplied in float32 and cast as aclnnCastV3 would.
//
// The two calls and their statuses are as in aclnn_cast_v3.h.
#ifndef MS_CAST_V3_ACLNN_SCALED_CAST_H
#define MS_CAST_V3_ACLNN_SCALED_CAST_H

#include "aclnn/acl_meta.h"

#pragma GCC visibility push(default)
extern "C" {

// x is float16, bfloat16, float32, int8 or FP8. srcType is -1 for x's own type, or the aclDataType
// of the FP8 format that a uint8 x holds: 36 for e4m3fn, 35 for e5m2.
//
// scale has any float type. With a block of 1 by 1 it broadcasts to x. With another, its last two
// axes hold one value for each block of x's last two, and its other axes broadcast.
//
// y has x's shape and the type dstType: float16, bfloat16 or float32. Any tensor may be strided.
aclnnStatus aclnnScaledCastGetWorkspaceSize(const aclTensor* x, const aclTensor* scale,
                                            int64_t srcType, int64_t blockRows,
                                            int64_t blockColumns, int64_t dstType, bool saturate,
                                            const aclTensor* y, uint64_t* workspaceSize,
                                            aclOpExecutor** executor);
aclnnStatus aclnnScaledCast(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream);
}
#pragma GCC visibility pop

#endif  // MS_CAST_V3_ACLNN_SCALED_CAST_H
