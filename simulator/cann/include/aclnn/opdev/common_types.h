// Stand-in for CANN's opdev/common_types.h. Names in lower case are the simulator's own.
#pragma once

#include <memory>
#include <vector>

#include "aclnn/acl_meta.h"
#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

#pragma GCC visibility push(default)

namespace op {
using DataType = ge::DataType;
using Format = ge::Format;
using Shape = gert::Shape;
using Strides = std::vector<int64_t>;
}  // namespace op

// The memory that a tensor shares with its views.
struct aclStorage {
  enum class Owner { kCaller, kWorkspace, kLaunchArguments };

  Owner owner;
  void* address;
  size_t bytes;
  bool destroyed = false;
};

struct aclTensor {
  // Dense, in ND format.
  aclTensor(std::shared_ptr<aclStorage> memory, const op::Shape& shape, op::DataType type);

  op::DataType GetDataType() const { return type_; }
  const op::Shape& GetViewShape() const { return view_shape_; }
  const op::Shape& GetOriginalShape() const { return original_shape_; }
  const op::Shape& GetStorageShape() const { return storage_shape_; }
  const op::Strides& GetViewStrides() const { return strides_; }
  int64_t GetViewOffset() const { return offset_; }
  op::Format GetViewFormat() const { return view_format_; }
  op::Format GetOriginalFormat() const { return original_format_; }
  op::Format GetStorageFormat() const { return storage_format_; }
  bool IsEmpty() const { return view_shape_.GetShapeSize() == 0; }
  void* GetStorageAddr() const { return storage->address; }
  void* GetData() const;

  void SetDataType(op::DataType type) { type_ = type; }
  void SetViewShape(const op::Shape& shape);  // also makes the strides dense
  void SetOriginalShape(const op::Shape& shape) { original_shape_ = shape; }
  void SetStorageShape(const op::Shape& shape) { storage_shape_ = shape; }
  void SetViewStrides(const op::Strides& strides) { strides_ = strides; }
  void SetViewOffset(int64_t offset) { offset_ = offset; }
  void SetViewFormat(op::Format format) { view_format_ = format; }
  void SetOriginalFormat(op::Format format) { original_format_ = format; }
  void SetStorageFormat(op::Format format) { storage_format_ = format; }

  std::shared_ptr<aclStorage> storage;

 private:
  op::DataType type_;
  op::Shape view_shape_;
  op::Shape original_shape_;
  op::Shape storage_shape_;
  op::Strides strides_;
  int64_t offset_ = 0;
  op::Format view_format_ = op::Format::FORMAT_ND;
  op::Format original_format_ = op::Format::FORMAT_ND;
  op::Format storage_format_ = op::Format::FORMAT_ND;
};

struct aclScalar {
  op::DataType GetDataType() const { return type; }
  double ToDouble() const { return static_cast<double>(value); }
  int64_t ToInt64() const { return static_cast<int64_t>(value); }
  uint64_t ToUint64() const { return static_cast<uint64_t>(value); }
  const void* GetData() const { return bits; }

  op::DataType type;
  long double value;
  char bits[16] = {};
};

template <typename T, typename Stored = T>
struct aclArray {
  const T* GetData() const { return reinterpret_cast<const T*>(values.data()); }
  uint64_t Size() const { return values.size(); }
  const T& operator[](uint64_t index) const { return GetData()[index]; }

  std::vector<Stored> values;
};

struct aclIntArray : aclArray<int64_t> {};
struct aclFloatArray : aclArray<float> {};
struct aclBoolArray : aclArray<bool, unsigned char> {};

struct aclTensorList {
  uint64_t Size() const { return tensors.size(); }
  const aclTensor* operator[](uint64_t index) const { return tensors[index]; }

  std::vector<const aclTensor*> tensors;
};

#pragma GCC visibility pop
