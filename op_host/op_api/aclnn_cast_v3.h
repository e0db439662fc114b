// CastV3 through aclnn: y = x converted to another type, exact to the bit.
//
// Each operation is two calls. The first checks the arguments and plans the work; the second puts
// it on a stream and releases the executor. The first returns 161001 for a null pointer and 161002
// for a bad argument; aclGetRecentErrMsg() gives the reason.
#ifndef MS_CAST_V3_ACLNN_CAST_V3_H
#define MS_CAST_V3_ACLNN_CAST_V3_H

#include "aclnn/acl_meta.h"

#pragma GCC visibility push(default)
extern "C" {

// x and y have one shape, of rank 0 to 8, and may be strided. dstType is y's aclDataType.
// x may also be FP8 (35 or 36); aclnn_scaled_cast.h reads FP8 from a uint8 tensor.
aclnnStatus aclnnCastV3GetWorkspaceSize(const aclTensor* x, int64_t dstType, const aclTensor* y,
                                        uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnCastV3(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                        aclrtStream stream);

// roundMode is an AscendC::RoundMode number, or -1 for aclnnCastV3's rounding. With saturate,
// values beyond y's range become its largest or smallest finite value.
aclnnStatus aclnnCastV3WithOptionsGetWorkspaceSize(const aclTensor* x, int64_t dstType,
                                                   int64_t roundMode, bool saturate,
                                                   const aclTensor* y, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor);
aclnnStatus aclnnCastV3WithOptions(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream);
}
#pragma GCC visibility pop

#endif  // MS_CAST_V3_ACLNN_CAST_V3_H
