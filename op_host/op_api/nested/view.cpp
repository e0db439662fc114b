#include "view.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "../checks.h"
#include "opdev/format_utils.h"

namespace ms_cast_v3::nested {
namespace {

Dims DimsOf(const op::Shape& shape) {
  Dims dims(shape.GetDimNum());
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = shape.GetDim(axis);
  return dims;
}

std::string Describe(const Dims& dims) {
  op::Shape shape;
  for (int64_t length : dims) shape.AppendDim(length);
  return ms_cast_v3::Describe(shape);
}

Dims DenseStrides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * std::max<int64_t>(dims[axis], 1);
  }
  return strides;
}

}  // namespace

int64_t CountOf(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

View View::Of(const aclTensor* tensor) {
  RequireNotNull(tensor, "a tensor");
  return {DimsOf(tensor->GetViewShape()),
          {tensor->GetViewStrides().begin(), tensor->GetViewStrides().end()},
          tensor->GetViewOffset(),
          static_cast<aclDataType>(tensor->GetDataType()),
          static_cast<aclFormat>(tensor->GetStorageFormat()),
          DimsOf(tensor->GetStorageShape()),
          {tensor}};
}

View View::Dense(const Dims& dims, aclDataType type, aclFormat format, const Base& base) {
  return {dims, DenseStrides(dims), 0, type, format, dims, base};
}

Views ViewsOf(const aclTensorList* list) {
  RequireNotNull(list, "a list of tensors");
  Views views;
  for (uint64_t index = 0; index < list->Size(); ++index) views.push_back(View::Of((*list)[index]));
  return views;
}

int64_t View::Count() const { return CountOf(dims); }

bool View::IsDense() const {
  const Dims dense = DenseStrides(dims);
  for (size_t axis = 0; axis < Rank(); ++axis) {
    if (dims[axis] > 1 && strides[axis] != dense[axis]) return Count() == 0;
  }
  return true;
}

bool View::IsBlocked() const { return op::IsPrivateFormat(static_cast<op::Format>(format)); }

Axes View::Order() const {
  Axes axes(Rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (IsDense()) return axes;
  std::stable_sort(axes.begin(), axes.end(),
                   [this](size_t a, size_t b) { return strides[a] > strides[b]; });
  return axes;
}

View View::As(aclDataType same_width) const {
  View view = *this;
  view.type = same_width;
  return view;
}

View View::Labelled(aclFormat plain) const {
  View view = *this;
  view.format = plain;
  return view;
}

View View::Permuted(const Axes& axes) const {
  View view = *this;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    view.dims[axis] = dims[axes[axis]];
    view.strides[axis] = strides[axes[axis]];
  }
  return view;
}

View View::Transposed() const {
  View view = *this;
  std::iter_swap(view.dims.end() - 1, view.dims.end() - 2);
  std::iter_swap(view.strides.end() - 1, view.strides.end() - 2);
  return view;
}

View View::Reshaped(const Dims& same_count) const {
  if (!IsDense() || CountOf(same_count) != Count()) Refuse("a tensor cannot take another's shape");
  View view = Labelled(same_count.size() == Rank() ? format : ACL_FORMAT_ND);
  view.dims = same_count;
  view.strides = DenseStrides(same_count);
  return view;
}

View View::WithAxis(size_t at) const {
  View view = Labelled(ACL_FORMAT_ND);
  view.strides.insert(view.strides.begin() + at, at < Rank() ? dims[at] * strides[at] : 1);
  view.dims.insert(view.dims.begin() + at, 1);
  return view;
}

View View::WithoutAxis(size_t at) const {
  View view = Labelled(ACL_FORMAT_ND);
  view.strides.erase(view.strides.begin() + at);
  view.dims.erase(view.dims.begin() + at);
  return view;
}

View View::Sliced(size_t axis, int64_t start, int64_t length) const {
  View view = *this;
  view.dims[axis] = length;
  view.offset += start * strides[axis];
  return view;
}

View View::BroadcastTo(const Dims& larger) const {
  View view = *this;
  while (view.Rank() < larger.size()) view = view.WithAxis(0);
  for (size_t axis = 0; axis < larger.size(); ++axis) {
    if (view.dims[axis] != 1 || larger[axis] == 1) continue;
    view.dims[axis] = larger[axis];
    view.strides[axis] = 0;
  }
  if (view.dims == larger) return view;
  Refuse("the shape " + Describe(dims) + " does not broadcast to " + Describe(larger));
}

View View::Compact() const {
  View view = *this;
  for (size_t axis = 0; axis < Rank(); ++axis) {
    if (strides[axis] == 0 && dims[axis] > 1) view.dims[axis] = 1;
  }
  return view;
}

}  // namespace ms_cast_v3::nested
