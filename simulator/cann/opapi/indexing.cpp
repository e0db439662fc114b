// Stand-ins for CANN's operators that gather and scatter by index.
#include <algorithm>

#include "opdev/tensor_view_utils.h"
#include "picking.h"
#include "simulator/chip/violation.h"

using namespace ms_cast_v3::sim;

namespace {

// x is the positions, the axis and the indices.
Array Selected(const Array* x) {
  const Dims picks = x[2].Integers();
  if (std::count(picks.begin(), picks.end(), -1) > 0) throw Violation("an index is out of range");
  return Along(x[0], x[0].Axis(x[1]), picks);
}

Array Elements(const Array* x) { return TakeAlong(x[0], x[0].Axis(x[1]), x[2]); }

// For each axis, the coordinates of the elements that are not 0.
Arrays Coordinates(const Array& x) {
  Arrays coordinates;
  for (size_t axis = 0; axis < x.dims.size(); ++axis) {
    Dims dims(x.dims.size() - axis, 1);
    dims[0] = x.dims[axis];
    coordinates.push_back(Masked(Numbered(dims), x));
  }
  return coordinates;
}

// NumPy's indexing by arrays. An array of shape [0] leaves its axis whole.
Array Indexed(const Dims& dims, const Arrays& indices) {
  const auto whole = [&](size_t axis) {
    return axis >= indices.size() || indices[axis].dims == Dims{0};
  };
  Dims common, indexed;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!whole(axis)) common = Broadcast(common, indices[axis].dims), indexed.push_back(axis);
  }
  if (indexed.empty()) return Array(Dims{0});
  // The indices' axes stay in place if they are neighbours, and otherwise come first.
  const bool neighbours = indexed.back() - indexed[0] + 1 == static_cast<int64_t>(indexed.size());
  Array offsets(common);
  Arrays lines;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t length = dims[axis], step = CountOf({dims.begin() + axis + 1, dims.end()});
    Array line = whole(axis) ? Numbered({length}) : BroadcastTo(indices[axis], common);
    for (size_t i = 0; i < line.values.size(); ++i) {
      double& index = line.values[i];
      if (index < -length || index >= length) throw Violation("an index is out of range");
      index = (index + (index < 0) * length) * step;
      if (!whole(axis)) offsets.values[i] += index;
    }
    if (whole(axis)) lines.push_back(line);
  }
  lines.insert(lines.begin() + (neighbours ? indexed[0] : 0), offsets);
  Array picks = 0.0;
  for (const Array& line : lines) {
    std::vector<double> longer;
    for (double outer : picks.values) {
      for (double inner : line.values) longer.push_back(outer + inner);
    }
    picks.values.swap(longer);
    picks.dims.insert(picks.dims.end(), line.dims.begin(), line.dims.end());
  }
  return picks;
}

Array Indexed(In self, const Tensors& indices) {
  Arrays arrays;
  for (In index : indices) {
    const bool mask = index->GetDataType() == ge::DT_BOOL && !index->IsEmpty();
    for (const Array& each : mask ? Coordinates(Array(index)) : Arrays{Array(index)})
      arrays.push_back(each);
  }
  return Indexed(DimsOf(self), arrays);
}

Work Index(In self, const Tensors& indices, In out) {
  RequireOneType(self, out);
  return {TensorsIn({self, out}, indices),
          [=] { CopyPicked(Indexed(self, indices), self, out, 0); }};
}

Work IndexPut(In self, const Tensors& indices, In values, Update update) {
  RequireOneType(self, values);
  return {TensorsIn({self, values}, indices),
          [=] { UpdatePicked(Indexed(self, indices), values, update, 1, self); }};
}

// The last axis of x[1] holds coordinates in the first axes of x[0].
Array ByCoordinates(const Array* x) {
  const size_t last = x[1].dims.size() - 1;
  Arrays indices;
  for (int64_t i = 0; i < x[1].dims[last]; ++i) indices.push_back(Along(x[1], last, {i}));
  return Indexed(x[0].dims, indices);
}

// These two give a result whose shape only the run can tell.
Work Nonzero(In self, Out out, bool by_axis) {
  return {{self, out}, [=] {
            const Arrays axes = Coordinates(Array(self));
            const int64_t rank = axes.size(), count = axes.at(0).values.size();
            Array result(by_axis ? Dims{rank, count} : Dims{count, rank});
            for (int64_t i = 0; i < rank * count; ++i) {
              result.values[i] =
                  by_axis ? axes[i / count].values[i % count] : axes[i % rank].values[i / rank];
            }
            out->SetViewShape({result.dims[0], result.dims[1]});
            result.StoreIn(out);
          }};
}

Work MaskedSelect(In self, In mask, Out out) {
  return {{self, mask, out}, [=] {
            const Array picks = Masked(Numbered(DimsOf(self)), Array(mask));
            out->SetViewShape({picks.dims[0]});
            CopyPicked(picks, self, out, 0);
          }};
}

// A 310P's AI Core scatters along the rows of a matrix of at least 3, each shorter than 48,000.
Work Scatter(In self, int64_t axis, In indices, Operand values, int64_t reduction, In out) {
  const Update update = static_cast<Update>(reduction);
  const Dims dims = DimsOf(self), rows = DimsOf(indices);
  if (values.tensor && !values.tensor->GetViewShape().IsScalar() && DimsOf(values.tensor) != rows)
    NoStandIn();
  Work work = Updated({self, axis, indices}, Elements, values, update, out);
  work.on_ai_cpu = update == Update::kMultiply || rows.size() != 2 || AxisOf(axis, 2) != 1 ||
                   rows[0] < 3 || dims[1] >= 48000;
  return Taking(OnCore(kFloats | kBytes | kInt32), work);
}

// CANN's kernel adds in place, so a dense `self` changes as well as `out`.
Work IndexAdd(In self, int64_t axis, In indices, In terms, Scalar scale, In out) {
  if (DimsOf(indices).size() > 1) throw Unsupported{"the indices have several axes"};
  Work work = Updated({self, axis, indices}, Selected, terms, Update::kAdd, out, scale);
  if (op::IsContiguous(self)) work.run = [=, add = work.run] { add(), CopyBits(out, self); };
  return work;
}

// x is the indices, the number of classes, the axis, and the values for on and off.
Arrays OneHot(const Array* x) {
  Dims dims = x[0].dims, classes(dims.size() + 1, 1);
  const size_t axis = AxisOf(x[2].Value(), classes.size());
  dims.insert(dims.begin() + axis, 1);
  classes[axis] = x[1].Value();
  const Array on = ZIP(x[0].Shaped(dims), Numbered(classes), a == b);
  return {on * x[3] + (1.0 - on) * x[4]};
}

// x is the positions in the table, the indices, and the row that gets no gradient.
Array Rows(const Array* x) { return Along(x[0], 0, ZIP(x[1], x[2], a == b ? -1 : a).Integers()); }

void GatherV2(const Call& call) {
  if (call.Attribute("batch_dims") != 0) NoStandIn();
  Picked({call.in[0], call.in.at(2), call.in[1]}, Selected, call.out[0]).run();
}

constexpr Types kIndexable = OnCore(kBroadcastable);

}  // namespace

OPERATOR(Gather, OnCore(kFloats | kIntegers), Picked({self, axis, indices}, Elements, out), In self,
         int64_t axis, In indices, Out out)
OPERATOR(GatherV2, kGatherable, Picked({self, axis, indices}, Selected, out), In self, int64_t axis,
         In indices, Out out)
OPERATOR(IndexSelect, kGatherable, Picked({self, axis, indices}, Selected, out), In self,
         int64_t axis, In indices, Out out)
OPERATOR(Take, kGatherable,
         Picked({self, indices}, PICKS(Indexed({CountOf(x[0].dims)}, {x[1]})), out), In self,
         In indices, Out out)
OPERATOR(Embedding, kGatherable, Picked({table, 0, indices}, Selected, out), In table, In indices,
         Out out)
OPERATOR(EmbeddingDenseBackward, kFloats,
         (by_frequency ? NoStandIn() : void(),
          NotOn310P(Spread({out, indices, static_cast<int64_t>(padding)}, Rows, dy))),
         In dy, In indices, uint64_t, uint64_t padding, bool by_frequency, Out out)
OPERATOR(GatherNd, kBroadcastable, Picked({self, indices}, ByCoordinates, out), In self, In indices,
         bool, Out out)
OPERATOR(Index, kIndexable, Index(self, indices->tensors, out), In self, List indices, Out out)
OPERATOR(MaskedSelect, OnCore(0), MaskedSelect(self, mask, out), In self, In mask, Out out)
OPERATOR(Nonzero, kEveryType, Nonzero(self, out, false), In self, Out out)
OPERATOR(NonzeroV2, kEveryType, Nonzero(self, out, true), In self, Out out)
OPERATOR(OneHot, kInt32 | kInt64, Computed({self, classes, axis, on, off}, {out}, OneHot), In self,
         int classes, In on, In off, int64_t axis, Out out)

BUILT_IN(Scatter, Scatter(self, axis, indices, values, reduction, out), In self, int64_t axis,
         In indices, In values, int64_t reduction, Out out)
BUILT_IN(ScatterValue, Scatter(self, axis, indices, value, reduction, out), In self, int64_t axis,
         In indices, Scalar value, int64_t reduction, Out out)
BUILT_IN(ScatterAdd, Scatter(self, axis, indices, terms, 1, out), In self, int64_t axis, In indices,
         In terms, Out out)
BUILT_IN(InplaceScatter, Scatter(self, axis, indices, values, reduction, self), Out self,
         int64_t axis, In indices, In values, int64_t reduction)
BUILT_IN(InplaceScatterValue, Scatter(self, axis, indices, value, reduction, self), Out self,
         int64_t axis, In indices, Scalar value, int64_t reduction)
OPERATOR(IndexPutImpl, kIndexable,
         IndexPut(self, indices->tensors, values, adds ? Update::kAdd : Update::kReplace), Out self,
         List indices, In values, bool adds, bool)
OPERATOR(IndexAdd, OnCore(kFloats), IndexAdd(self, axis, indices, terms, scale, out), In self,
         int64_t axis, In indices, In terms, Scalar scale, Out out)
OPERATOR(InplaceIndexCopy, OnCore(kFloats | kInt32),
         Updated({self, axis, indices}, Selected, values, Update::kReplace, self), Out self,
         int64_t axis, In indices, In values)
OPERATOR(IndexFillTensor, kFloats | kInt32 | kInt64 | kBool,
         Updated({self, axis, indices}, Selected, value, Update::kReplace, out), In self,
         int64_t axis, Integers indices, Scalar value, Out out)
OPERATOR(InplaceMaskedScatter, OnCore(kFloats | kIntegers),
         Updated({self, mask}, PICKS(Masked(x[0], x[1])), values, Update::kReplace, self), Out self,
         In mask, In values)

SINGLE_OPERATORS(
    {"GatherV2", {kGatherable, GatherV2}},
    {"GatherNd", {kIndexable, DO(Picked({INPUTS_2}, ByCoordinates, call.out[0]))}},
    {"ScatterNd",
     {OnCore(kFloats | kInt32),
      DO(Spread({call.out[0], call.in.at(0)}, ByCoordinates, call.in.at(1)))}},
    {"ScatterNdUpdate",
     {OnCore(kFloats | kBool),
      DO(Updated({INPUTS_2}, ByCoordinates, call.in.at(2), Update::kReplace, call.out[0]))}},
    {"TensorScatterUpdate",
     {OnCore(0),
      DO(Updated({INPUTS_2}, ByCoordinates, call.in.at(2), Update::kReplace, call.out[0]))}},
    {"UnsortedSegmentSum",
     {kFloats | kInt32,
      DO(Spread({call.out[0], call.in.at(1)},
                PICKS(Along(x[0], 0, MAP(x[1], a < 0 ? -1 : a).Integers())), call.in[0]))}},
    {"OneHot",
     {kFloats | kInt32 | kInt64,
      DO(Computed({INPUTS_2, call.Attribute("axis"), call.in.at(2), call.in.at(3)}, call.out,
                  OneHot))}})
