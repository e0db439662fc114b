// Where a sliding window meets its input.
#ifndef MS_CAST_V3_PRODUCT_WINDOWS_H
#define MS_CAST_V3_PRODUCT_WINDOWS_H

#include <algorithm>

#include "narrow.h"

namespace ms_cast_v3::product {

// As aclnnConvolution takes them: `pads` holds one value for each axis, or each one's two ends.
struct Geometry {
  Dims strides, pads, dilations;
};

// One element of the window along an axis, and the outputs for which it lies outside the padding.
class Tap {
 public:
  // `axis` counts the geometry's axes, which are the last of `x` and `y`.
  Tap(const Geometry& at, size_t axis, int64_t index, const View& x, const View& y)
      : axis_(x.Rank() - at.strides.size() + axis), stride_(at.strides[axis]) {
    const int64_t pad = at.pads[at.pads.size() > at.strides.size() ? 2 * axis : axis];
    shift_ = index * at.dilations[axis] - pad;
    first_ = OutputsBefore(0);
    count_ = std::min(OutputsBefore(x.dims[axis_]), y.dims[axis_]) - first_;
  }

  bool IsEmpty() const { return count_ <= 0; }

  View Outputs(const View& y) const { return y.Sliced(axis_, first_, count_); }

  // The input that each of those outputs meets.
  View Inputs(const View& x) const {
    View part = x.Sliced(axis_, first_ * stride_ + shift_, count_);
    part.strides[axis_] *= stride_;
    return part;
  }

 private:
  int64_t OutputsBefore(int64_t input) const {
    return RoundUp(std::max<int64_t>(input - shift_, 0), stride_) / stride_;
  }

  size_t axis_;
  int64_t stride_, shift_, first_, count_;
};

}  // namespace ms_cast_v3::product

#endif  // MS_CAST_V3_PRODUCT_WINDOWS_H
