// Stand-in for CANN's aclnn/acl_meta.h.
#pragma once

#include "acl/acl_base.h"

#pragma GCC visibility push(default)

struct aclOpExecutor;
struct aclTensor;
struct aclScalar;
struct aclIntArray;
struct aclFloatArray;
struct aclBoolArray;
struct aclTensorList;

using aclnnStatus = int32_t;

extern "C" {
aclTensor* aclCreateTensor(const int64_t* view_dims, uint64_t view_rank, aclDataType type,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data);
aclScalar* aclCreateScalar(void* value, aclDataType type);
aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t size);
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t size);
aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t size);
aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t size);
aclnnStatus aclDestroyTensor(const aclTensor* tensor);
aclnnStatus aclDestroyScalar(const aclScalar* scalar);
aclnnStatus aclDestroyIntArray(const aclIntArray* array);
aclnnStatus aclDestroyFloatArray(const aclFloatArray* array);
aclnnStatus aclDestroyBoolArray(const aclBoolArray* array);
aclnnStatus aclDestroyTensorList(const aclTensorList* list);
aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank);

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor);
aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* data);
aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                  void* data);
aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                   void* data);
aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t index, size_t position,
                                    aclTensorList* list, void* data);
}
#pragma GCC visibility pop
