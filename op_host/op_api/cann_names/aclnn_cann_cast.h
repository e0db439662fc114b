// CANN's own cast and copy, which these replace for the whole process. Only a package installed
// with --cann-cast-names has them.
//
// A call with a bfloat16 tensor runs on CastV3, if that takes the pair and the formats. Any other
// call goes to CANN's entry unchanged. The declarations are those of aclnnop/aclnn_cast.h and
// aclnnop/aclnn_copy.h, which a program may include instead.
#ifndef MS_CAST_V3_ACLNN_CANN_CAST_H
#define MS_CAST_V3_ACLNN_CANN_CAST_H

#include "aclnn/acl_meta.h"

#pragma GCC visibility push(default)
extern "C" {

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor* self, aclDataType dtype, aclTensor* out,
                                      uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnCast(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                      aclrtStream stream);

// `src` broadcasts to selfRef.
aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor* selfRef, const aclTensor* src,
                                             uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnInplaceCopy(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                             aclrtStream stream);
}
#pragma GCC visibility pop

#endif  // MS_CAST_V3_ACLNN_CANN_CAST_H
