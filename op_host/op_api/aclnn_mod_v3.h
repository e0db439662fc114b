// ModV3 through aclnn: self - other * trunc(self / other), evaluated exactly.
//
// The signatures and the type promotion are those of CANN's aclnnFmod* entries. `other` broadcasts
// to self's shape, and `out` has that shape; any of them may be strided. The first call of each
// pair returns 161001 for a null pointer and 161002 for a bad argument; aclGetRecentErrMsg() gives
// the reason.
#ifndef MS_CAST_V3_ACLNN_MOD_V3_H
#define MS_CAST_V3_ACLNN_MOD_V3_H

#include "aclnn/acl_meta.h"

#pragma GCC visibility push(default)
extern "C" {

aclnnStatus aclnnModV3TensorGetWorkspaceSize(const aclTensor* self, const aclTensor* other,
                                             aclTensor* out, uint64_t* workspaceSize,
                                             aclOpExecutor** executor);
aclnnStatus aclnnModV3Tensor(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                             aclrtStream stream);

aclnnStatus aclnnModV3ScalarGetWorkspaceSize(const aclTensor* self, const aclScalar* other,
                                             aclTensor* out, uint64_t* workspaceSize,
                                             aclOpExecutor** executor);
aclnnStatus aclnnModV3Scalar(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                             aclrtStream stream);

// `other` may be selfRef, or any view of selfRef's storage.
aclnnStatus aclnnInplaceModV3TensorGetWorkspaceSize(aclTensor* selfRef, const aclTensor* other,
                                                    uint64_t* workspaceSize,
                                                    aclOpExecutor** executor);
aclnnStatus aclnnInplaceModV3Tensor(void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, aclrtStream stream);

aclnnStatus aclnnInplaceModV3ScalarGetWorkspaceSize(aclTensor* selfRef, const aclScalar* other,
                                                    uint64_t* workspaceSize,
                                                    aclOpExecutor** executor);
aclnnStatus aclnnInplaceModV3Scalar(void* workspace, uint64_t workspaceSize,
                                    aclOpExecutor* executor, aclrtStream stream);
}
#pragma GCC visibility pop

#endif  // MS_CAST_V3_ACLNN_MOD_V3_H
