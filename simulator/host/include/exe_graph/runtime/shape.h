// Stand-in for CANN's gert::Shape and gert::StorageShape.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>

namespace gert {

struct Shape {
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

  Shape() = default;
  Shape(const std::initializer_list<int64_t>& dims) {
    for (int64_t dim : dims) AppendDim(dim);
  }

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(dims_, dims_ + rank_, other.dims_);
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }

  // The number of elements, or kInvalidDimValue if that overflows.
  int64_t GetShapeSize() const {
    int64_t size = 1;
    for (size_t axis = 0; axis < rank_; ++axis) {
      if (__builtin_mul_overflow(size, dims_[axis], &size)) return kInvalidDimValue;
    }
    return size;
  }

  bool IsScalar() const { return rank_ == 0; }
  size_t GetDimNum() const { return rank_; }
  void SetDimNum(size_t rank) { rank_ = rank; }

  int64_t GetDim(size_t axis) const {
    if (axis >= kMaxDimNum) return kInvalidDimValue;
    return dims_[axis];
  }
  void SetDim(size_t axis, int64_t dim) {
    if (axis < kMaxDimNum) dims_[axis] = dim;
  }
  Shape& AppendDim(int64_t dim) {
    if (rank_ < kMaxDimNum) dims_[rank_++] = dim;
    return *this;
  }

 private:
  size_t rank_ = 0;
  int64_t dims_[kMaxDimNum] = {};
};

struct StorageShape {
  const Shape& GetOriginShape() const { return origin_; }
  const Shape& GetStorageShape() const { return storage_; }
  Shape& MutableOriginShape() { return origin_; }
  Shape& MutableStorageShape() { return storage_; }

 private:
  Shape origin_;
  Shape storage_;
};

}  // namespace gert
