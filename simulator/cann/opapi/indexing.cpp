// Stand-ins for CANN's built-in operators that pick, spread and split elements.
#include <cstring>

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

}  // namespace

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
