// Stand-ins for CANN's built-in operators that pick, spread and split elements.
#include <algorithm>
#include <cstring>

#include "call.h"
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

// Visits each element of `values`, and the element of `table` that its index picks along the axis.
void ForEachPicked(In table, int64_t axis, In indices, In values,
                   const std::function<void(char* picked, char* value)>& visit) {
  const size_t along = AxisOf(axis, DimsOf(table).size());
  aclTensor first = WithAxis(table, along, {1}, {0}, 0);
  const op::Strides strides = first.GetViewStrides();
  first.SetViewShape(indices->GetViewShape());
  first.SetViewStrides(strides);
  const int64_t step = table->GetViewStrides()[along] * SizeOf(table->GetDataType());
  ForEachElement(indices->GetViewShape(), {&first, indices, values}, [&](char* const* at) {
    visit(at[0] + step * Inside(LoadElement(at[1], indices->GetDataType()), table, along), at[2]);
  });
}

Work GatherElements(In self, int64_t axis, In indices, In out) {
  return {{self, indices, out}, [=] {
            ForEachPicked(self, axis, indices, out, [&](char* picked, char* value) {
              std::memcpy(value, picked, SizeOf(self->GetDataType()));
            });
          }};
}

Work ScatterAdd(In self, int64_t axis, In indices, In terms, In out) {
  const op::DataType type = out->GetDataType();
  return {{self, indices, terms, out}, [=] {
            CopyBits(self, out);
            ForEachPicked(out, axis, indices, terms, [&](char* total, char* term) {
              StoreResult(LoadElement(total, type) + LoadElement(term, type), total, type);
            });
          }};
}

// Sources() wraps round an axis that is too short, which is all that tiling needs.
Work Repeat(In self, In out) {
  return {{self, out}, [=] {
            std::vector<char*> elements;
            ForEachElement(self->GetViewShape(), {self},
                           [&](char* const* at) { elements.push_back(at[0]); });
            const auto sources = Sources(DimsOf(self), DimsOf(out));
            auto source = sources.begin();
            ForEachElement(out->GetViewShape(), {out}, [&](char* const* at) {
              std::memcpy(at[0], elements[*source++], SizeOf(self->GetDataType()));
            });
          }};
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

}  // namespace

void ms_cast_v3::sim::StridedSlice(const Call& call) {
  const aclTensor part = Sliced(call, call.in[0]), out = ShapedAs(call.out[0], &part);
  CopyBits(&part, &out);
}

void ms_cast_v3::sim::StridedSliceGrad(const Call& call) {
  const aclTensor part = Sliced(call, call.out[0]), gradient = ShapedAs(call.in[4], &part);
  Fill(call.out[0], 0).run();
  CopyBits(&gradient, &part);
}

Work ms_cast_v3::sim::Split(In self, int64_t axis, const Tensors& parts) {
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

// As NumPy's take. `out` is dense.
Work ms_cast_v3::sim::Take(In table, int64_t axis, In indices, In out) {
  return {
      {table, indices, out}, [=] {
        const size_t along = AxisOf(axis, DimsOf(table).size());
        const Dims picks = IntegersIn(indices);
        aclTensor flat = *out;
        flat.SetViewShape(
            WithAxis(table, along, {static_cast<int64_t>(picks.size())}, {0}, 0).GetViewShape());
        for (size_t i = 0; i < picks.size(); ++i) {
          const aclTensor from = WithAxis(table, along, {}, {}, Inside(picks[i], table, along));
          const aclTensor to = WithAxis(&flat, along, {}, {}, i);
          CopyBits(&from, &to);
        }
      }};
}

void ms_cast_v3::sim::Stack(const Tensors& parts, int64_t axis, In whole) {
  for (size_t i = 0; i < parts.size(); ++i) {
    const aclTensor slice = WithAxis(whole, AxisOf(axis, DimsOf(whole).size()), {}, {}, i);
    CopyBits(parts[i], &slice);
  }
}

void ms_cast_v3::sim::Unstack(In whole, int64_t axis, const Tensors& parts) {
  for (size_t i = 0; i < parts.size(); ++i) {
    const aclTensor slice = WithAxis(whole, AxisOf(axis, DimsOf(whole).size()), {}, {}, i);
    CopyBits(&slice, parts[i]);
  }
}

OPERATOR(Gather, kEveryType, GatherElements(self, axis, indices, out), In self, int64_t axis,
         In indices, Out out)
OPERATOR(GatherV2, kEveryType, Take(self, axis, indices, out), In self, int64_t axis, In indices,
         Out out)
// Its gradient, aclnnEmbeddingDenseBackward, has no kernel on a 310P.
OPERATOR(Embedding, kEveryType, Take(table, 0, indices, out), In table, In indices, Out out)
OPERATOR(ScatterAdd, kEveryType, ScatterAdd(self, axis, indices, terms, out), In self, int64_t axis,
         In indices, In terms, Out out)
OPERATOR(Repeat, kEveryType, Repeat(self, out), In self, Integers, Out out)
OPERATOR(SplitWithSize, kEveryType, Split(self, axis, parts->tensors), In self, Integers,
         int64_t axis, const aclTensorList* parts)
OPERATOR(SplitTensor, kEveryType, Split(self, axis, parts->tensors), In self, uint64_t,
         int64_t axis, const aclTensorList* parts)
