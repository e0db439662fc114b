#include "aclnn_fmod.h"

#include "../aclnn_mod_v3.h"
#include "../entry.h"

aclnnStatus aclnnFmodTensorGetWorkspaceSize(const aclTensor* self, const aclTensor* other,
                                            aclTensor* out, uint64_t* workspaceSize,
                                            aclOpExecutor** executor) {
  return aclnnModV3TensorGetWorkspaceSize(self, other, out, workspaceSize, executor);
}

aclnnStatus aclnnFmodScalarGetWorkspaceSize(const aclTensor* self, const aclScalar* other,
                                            aclTensor* out, uint64_t* workspaceSize,
                                            aclOpExecutor** executor) {
  return aclnnModV3ScalarGetWorkspaceSize(self, other, out, workspaceSize, executor);
}

aclnnStatus aclnnInplaceFmodTensorGetWorkspaceSize(aclTensor* selfRef, const aclTensor* other,
                                                   uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return aclnnInplaceModV3TensorGetWorkspaceSize(selfRef, other, workspaceSize, executor);
}

aclnnStatus aclnnInplaceFmodScalarGetWorkspaceSize(aclTensor* selfRef, const aclScalar* other,
                                                   uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return aclnnInplaceModV3ScalarGetWorkspaceSize(selfRef, other, workspaceSize, executor);
}

MS_CAST_V3_SECOND_PHASE(aclnnFmodTensor)
MS_CAST_V3_SECOND_PHASE(aclnnFmodScalar)
MS_CAST_V3_SECOND_PHASE(aclnnInplaceFmodTensor)
MS_CAST_V3_SECOND_PHASE(aclnnInplaceFmodScalar)
