// The entries of aclnn_mod_v3.h under CANN's own names, which they replace for the whole process.
// Only a package installed with --cann-fmod-names has them.
#ifndef MS_CAST_V3_ACLNN_FMOD_H
#define MS_CAST_V3_ACLNN_FMOD_H

#include "aclnn/acl_meta.h"

#pragma GCC visibility push(default)
extern "C" {

aclnnStatus aclnnFmodTensorGetWorkspaceSize(const aclTensor* self, const aclTensor* other,
                                            aclTensor* out, uint64_t* workspaceSize,
                                            aclOpExecutor** executor);
aclnnStatus aclnnFmodTensor(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream);

aclnnStatus aclnnFmodScalarGetWorkspaceSize(const aclTensor* self, const aclScalar* other,
                                            aclTensor* out, uint64_t* workspaceSize,
                                            aclOpExecutor** executor);
aclnnStatus aclnnFmodScalar(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream);

aclnnStatus aclnnInplaceFmodTensorGetWorkspaceSize(aclTensor* selfRef, const aclTensor* other,
                                                   uint64_t* workspaceSize,
                                                   aclOpExecutor** executor);
aclnnStatus aclnnInplaceFmodTensor(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream);

aclnnStatus aclnnInplaceFmodScalarGetWorkspaceSize(aclTensor* selfRef, const aclScalar* other,
                                                   uint64_t* workspaceSize,
                                                   aclOpExecutor** executor);
aclnnStatus aclnnInplaceFmodScalar(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream);
}
#pragma GCC visibility pop

#endif  // MS_CAST_V3_ACLNN_FMOD_H
