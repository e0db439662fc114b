// Stand-ins for CANN's built-in operators that slice, split and stack.
#include <algorithm>

#include "call.h"
#include "operators.h"
#include "simulator/chip/violation.h"

using namespace ms_cast_v3::sim;

namespace {

// A view of the same memory, with `dims` and `strides` in the place of one axis.
aclTensor WithAxis(In tensor, size_t axis, const Dims& dims, const Dims& strides, int64_t first) {
  Dims all_dims = DimsOf(tensor), all_strides = tensor->GetViewStrides();
  aclTensor view = *tensor;
  view.SetViewOffset(tensor->GetViewOffset() + first * all_strides.at(axis));
  all_dims.insert(all_dims.erase(all_dims.begin() + axis), dims.begin(), dims.end());
  all_strides.insert(all_strides.erase(all_strides.begin() + axis), strides.begin(), strides.end());
  op::Shape shape;
  for (int64_t length : all_dims) shape.AppendDim(length);
  view.SetViewShape(shape);
  view.SetViewStrides(all_strides);
  return view;
}

// A chip would read or write whatever lies there.
int64_t Inside(int64_t index, In tensor, size_t axis) {
  if (index < 0 || index >= DimsOf(tensor).at(axis)) throw Violation("an index is out of range");
  return index;
}

// The part of `whole` that inputs 1 to 3 and the masks select, as in TensorFlow's StridedSlice.
// New axes are left out, since they move no element.
aclTensor Sliced(const Call& call, In whole) {
  const Dims begin = IntegersIn(call.in[1]), end = IntegersIn(call.in[2]);
  const Dims steps = IntegersIn(call.in[3]);
  const auto has = [&](const char* mask, size_t i) { return call.List(mask).at(0) >> i & 1; };
  aclTensor view = *whole;
  for (size_t i = 0, axis = 0; i < begin.size(); ++i) {
    if (has("ellipsis_mask", i)) {
      axis = DimsOf(&view).size();
      for (size_t later = i + 1; later < begin.size(); ++later)
        axis -= !has("new_axis_mask", later);
    } else if (has("new_axis_mask", i)) {
      continue;
    } else if (const int64_t length = DimsOf(&view).at(axis); has("shrink_axis_mask", i)) {
      view = WithAxis(&view, axis, {}, {}, Inside(begin[i] + (begin[i] < 0) * length, &view, axis));
    } else {
      const int64_t step = steps[i], low = step < 0 ? -1 : 0, high = low + length;
      const auto bound = [&](int64_t at) { return std::clamp(at + (at < 0) * length, low, high); };
      const int64_t first = has("begin_mask", i) ? (step < 0 ? high : low) : bound(begin[i]);
      const int64_t stop = has("end_mask", i) ? (step < 0 ? low : high) : bound(end[i]);
      const int64_t count =
          std::max<int64_t>((stop - first + step - (step < 0 ? -1 : 1)) / step, 0);
      view = WithAxis(&view, axis, {count}, {view.GetViewStrides()[axis] * step}, first);
      ++axis;
    }
  }
  return view;
}

// A dense tensor, seen in the shape of another with as many elements.
aclTensor ShapedAs(In dense, In other) {
  if (dense->GetViewShape().GetShapeSize() != other->GetViewShape().GetShapeSize()) {
    throw Violation("a slice has the wrong number of elements");
  }
  aclTensor view = *dense;
  view.SetViewShape(other->GetViewShape());
  return view;
}

void StridedSlice(const Call& call) {
  const aclTensor part = Sliced(call, call.in[0]), out = ShapedAs(call.out[0], &part);
  CopyBits(&part, &out);
}

void StridedSliceGrad(const Call& call) {
  const aclTensor part = Sliced(call, call.out[0]), gradient = ShapedAs(call.in[4], &part);
  Fill(call.out[0], 0).run();
  CopyBits(&gradient, &part);
}

Work Split(In self, int64_t axis, const Tensors& parts) {
  Tensors tensors = parts;
  tensors.insert(tensors.begin(), self);
  return {tensors, [=] {
            const size_t along = AxisOf(axis, DimsOf(self).size());
            int64_t first = 0;
            for (In part : parts) {
              const int64_t length = DimsOf(part).at(along);
              const aclTensor window =
                  WithAxis(self, along, {length}, {self->GetViewStrides()[along]}, first);
              CopyBits(&window, part);
              first += length;
            }
          }};
}

Work Stack(const Tensors& parts, int64_t axis, In whole) {
  return {TensorsIn({whole}, parts), [=] {
            for (size_t i = 0; i < parts.size(); ++i) {
              const aclTensor slice =
                  WithAxis(whole, AxisOf(axis, DimsOf(whole).size()), {}, {}, i);
              CopyBits(parts[i], &slice);
            }
          }};
}

void Unstack(In whole, int64_t axis, const Tensors& parts) {
  for (size_t i = 0; i < parts.size(); ++i) {
    const aclTensor slice = WithAxis(whole, AxisOf(axis, DimsOf(whole).size()), {}, {}, i);
    CopyBits(&slice, parts[i]);
  }
}

// The entries send int16 and int32 to the AI CPU, though the kernel has them.
constexpr Types kSplittable = OnCore(kFloats | kBytes | kInt64);

}  // namespace

OPERATOR(SplitWithSize, kSplittable, Split(self, axis, parts->tensors), In self, Integers,
         int64_t axis, List parts)
OPERATOR(SplitTensor, kSplittable, Split(self, axis, parts->tensors), In self, uint64_t,
         int64_t axis, List parts)
OPERATOR(Stack, OnCore(kCopyable), Stack(parts->tensors, axis, out), List parts, int64_t axis,
         Out out)

SINGLE_OPERATORS(
    {"TensorMove", {kEveryType, RUN(CopyBits(call.in[0], call.out[0]))}},
    {"Identity", {kEveryType, RUN(CopyBits(call.in[0], call.out[0]))}},
    {"Assign", {OnCore(kCopyable), RUN(CopyBits(call.in[1], call.out[0]))}},
    {"Split", {OnCore(kCopyable), DO(Split(call.in[1], IntegersIn(call.in[0]).at(0), call.out))}},
    {"Concat",
     {OnCore(kCopyable),
      DO(Concatenate({call.in.begin() + 1, call.in.end()}, call[0].Value(), call.out[0]))}},
    {"Pack", {OnCore(kCopyable), DO(Stack(call.in, call.Attribute("axis"), call.out[0]))}},
    {"Unpack", {OnCore(kCopyable), RUN(Unstack(call.in[0], call.Attribute("axis"), call.out))}},
    {"StridedSlice", {OnCore(kCopyable), StridedSlice}},
    {"StridedSliceGrad", {OnCore(kFloats | kInt32, kNumbers), StridedSliceGrad}})
