// Stand-in for the tensors, scalars and lists of libnnopbase.so.
#include <algorithm>

#include "opdev/format_utils.h"
#include "opdev/op_errno.h"
#include "opdev/tensor_view_utils.h"
#include "simulator/cann/runtime/elements.h"

using namespace ms_cast_v3::sim;

namespace {

op::Shape ShapeOf(const int64_t* dims, uint64_t rank) {
  op::Shape shape;
  for (uint64_t axis = 0; axis < rank; ++axis) shape.AppendDim(dims[axis]);
  return shape;
}

template <typename Object>
aclnnStatus Destroy(const Object* object) {
  delete object;
  return ACLNN_SUCCESS;
}

}  // namespace

aclTensor::aclTensor(std::shared_ptr<aclStorage> memory, const op::Shape& shape, op::DataType type)
    : storage(std::move(memory)), type_(type), original_shape_(shape), storage_shape_(shape) {
  SetViewShape(shape);
}

void aclTensor::SetViewShape(const op::Shape& shape) {
  view_shape_ = shape;
  strides_.assign(shape.GetDimNum(), 1);
  for (size_t axis = shape.GetDimNum(); axis-- > 1;) {
    __builtin_mul_overflow(strides_[axis], shape.GetDim(axis), &strides_[axis - 1]);
  }
}

void* aclTensor::GetData() const {
  return static_cast<char*>(storage->address) + offset_ * static_cast<int64_t>(SizeOf(type_));
}

bool op::IsContiguous(const aclTensor* tensor) {
  if (IsPrivateFormat(tensor->GetStorageFormat())) return true;
  const Shape& shape = tensor->GetViewShape();
  int64_t dense_stride = 1;
  for (size_t axis = shape.GetDimNum(); axis-- > 0 && !tensor->IsEmpty();) {
    if (shape.GetDim(axis) != 1 && tensor->GetViewStrides()[axis] != dense_stride) return false;
    dense_stride *= shape.GetDim(axis);
  }
  return true;
}

aclTensor* aclCreateTensor(const int64_t* view_dims, uint64_t view_rank, aclDataType type,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data) {
  if ((view_dims == nullptr && view_rank > 0) || (storage_dims == nullptr && storage_rank > 0)) {
    return nullptr;
  }
  const op::Shape view = ShapeOf(view_dims, view_rank);
  const op::Shape stored = ShapeOf(storage_dims, storage_rank);
  // Dense calls work without a storage shape, since nothing then looks at it.
  const size_t bytes = (storage_rank == 0 ? view : stored).GetShapeSize() * aclDataTypeSize(type);
  auto* tensor = new aclTensor(
      std::make_shared<aclStorage>(aclStorage{aclStorage::Owner::kCaller, data, bytes}), view,
      static_cast<op::DataType>(type));
  if (strides != nullptr) tensor->SetViewStrides({strides, strides + view_rank});
  tensor->SetViewOffset(offset);
  tensor->SetStorageShape(stored);
  tensor->SetViewFormat(static_cast<op::Format>(format));
  tensor->SetOriginalFormat(static_cast<op::Format>(format));
  tensor->SetStorageFormat(static_cast<op::Format>(format));
  return tensor;
}

aclScalar* aclCreateScalar(void* value, aclDataType type) {
  const auto data_type = static_cast<op::DataType>(type);
  if (value == nullptr) return nullptr;
  auto* scalar = new aclScalar{data_type, LoadElement(value, data_type)};
  std::copy_n(static_cast<char*>(value), aclDataTypeSize(type), scalar->bits);
  return scalar;
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t size) {
  return new aclIntArray{{{values, values + size}}};
}

aclFloatArray* aclCreateFloatArray(const float* values, uint64_t size) {
  return new aclFloatArray{{{values, values + size}}};
}

aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t size) {
  return new aclBoolArray{{{values, values + size}}};
}

aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t size) {
  return new aclTensorList{{tensors, tensors + size}};
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  if (tensor != nullptr) tensor->storage->destroyed = true;
  return Destroy(tensor);
}

aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return Destroy(scalar); }

aclnnStatus aclDestroyIntArray(const aclIntArray* array) { return Destroy(array); }

aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) { return Destroy(array); }

aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) { return Destroy(array); }

aclnnStatus aclDestroyTensorList(const aclTensorList* list) {
  if (list != nullptr) std::for_each(list->tensors.begin(), list->tensors.end(), aclDestroyTensor);
  return Destroy(list);
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** dims, uint64_t* rank) {
  const std::vector<int64_t> shape = DimsOf(tensor->GetViewShape());
  *rank = shape.size();
  *dims = new int64_t[shape.size()];
  std::copy(shape.begin(), shape.end(), *dims);
  return ACLNN_SUCCESS;
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t, aclTensor* tensor, void* data) {
  if (executor == nullptr || tensor == nullptr) return ACLNN_ERR_INNER_NULLPTR;
  tensor->storage->address = data;
  return ACLNN_SUCCESS;
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                  void* data) {
  return aclSetTensorAddr(executor, index, tensor, data);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                   void* data) {
  return aclSetTensorAddr(executor, index, tensor, data);
}

aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t index, size_t position,
                                    aclTensorList* list, void* data) {
  return aclSetTensorAddr(executor, index, const_cast<aclTensor*>(list->tensors[position]), data);
}
