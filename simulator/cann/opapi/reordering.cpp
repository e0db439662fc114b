// Stand-ins for CANN's operators that reorder, repeat or cut a tensor's elements.
#include <algorithm>
#include <cmath>

#include "picking.h"

using namespace ms_cast_v3::sim;

namespace {

// x is the positions, the diagonal, and whether the upper triangle stays.
Array Triangle(const Array* x) {
  Array picks = x[0];
  const int64_t columns = picks.dims.back(), rows = picks.dims.at(picks.dims.size() - 2);
  for (int64_t i = 0; i < CountOf(picks.dims); ++i) {
    const int64_t above = i % columns - i / columns % rows - x[1].Value();
    if (x[2].Value() != 0 ? above < 0 : above > 0) picks.values[i] = -1;
  }
  return picks;
}

// x is the positions and the offset. A matrix gives a diagonal, and a vector a matrix around one.
Array Diagonal(const Array* x) {
  const int64_t offset = x[1].Value(), side = x[0].dims.at(0) + std::abs(offset);
  const Dims dims = x[0].dims.size() == 2 ? x[0].dims : Dims{side, side};
  const Array rows = Numbered({dims[0], 1}), columns = Numbered({dims[1]});
  const Array on = ZIP(rows + x[1], columns, a == b);
  return x[0].dims.size() == 2 ? Masked(x[0], on)
                               : on * (Zip(rows, columns, std::fmin) + 1.0) - 1.0;
}

// x is the positions and the axes.
Array Flipped(const Array* x) {
  Array picks = x[0];
  for (double axis : x[1].values) {
    const Dims order = Range(0, picks.dims.at(picks.Axis(axis)));
    picks = Along(picks, picks.Axis(axis), {order.rbegin(), order.rend()});
  }
  return picks;
}

// x is the positions, the shifts and their axes. With no axes, the tensor is one line.
Array Rolled(const Array* x) {
  Array picks = x[2].IsAbsent() ? Flat(x[0]) : x[0];
  for (size_t i = 0; i < x[1].values.size(); ++i) {
    const size_t axis = x[2].IsAbsent() ? 0 : picks.Axis(x[2].values.at(i));
    const int64_t length = picks.dims[axis], shift = x[1].values[i];
    Dims order = Range(0, length);
    for (int64_t& pick : order) pick = ((pick - shift) % length + length) % length;
    picks = Along(picks, axis, order);
  }
  return picks;
}

Array Interleaved(const Array& positions, const Array& along, const Array& repeats) {
  const size_t axis = positions.Axis(along);
  Dims order;
  int64_t index = 0;
  for (double count : BroadcastTo(repeats, {positions.dims.at(axis)}).values)
    order.insert(order.end(), count, index++);
  return Along(positions, axis, order);
}

// x is the positions, the axis, the start, the end and the step.
Array Slice(const Array* x) {
  const size_t axis = x[0].Axis(x[1]);
  const double length = x[0].dims.at(axis);
  const auto bound = [&](double at) { return std::clamp(at + (at < 0) * length, 0.0, length); };
  Dims order;
  for (int64_t i = bound(x[2].Value()); i < bound(x[3].Value()); i += x[4].Value())
    order.push_back(i);
  return Along(x[0], axis, order);
}

// x is the positions, a corner and the box's shape.
Array Box(const Array* x) {
  Array picks = x[0];
  for (size_t axis = 0; axis < picks.dims.size(); ++axis) {
    const int64_t first = x[1].values.at(axis);
    picks = Along(picks, axis, Range(first, first + x[2].values.at(axis)));
  }
  return picks;
}

// Sources() wraps round an axis that is too short, which is all that tiling needs.
Array Tiled(const Array* x) {
  Array picks(x[1].Integers());
  const auto sources = Sources(x[0].dims, picks.dims);
  picks.values.assign(sources.begin(), sources.end());
  return picks;
}

constexpr Types kFlippable = OnCore(kFloats | kInt16 | kInt32 | kInt64);

}  // namespace

OPERATOR(Triu, kEveryType, Picked({self, diagonal, true}, Triangle, out), In self, int64_t diagonal,
         Out out)
OPERATOR(Tril, kEveryType, Picked({self, diagonal, false}, Triangle, out), In self,
         int64_t diagonal, Out out)
OPERATOR(Diag, kEveryType, Picked({self, offset}, Diagonal, out), In self, int64_t offset, Out out)
OPERATOR(Flip, kFlippable, Picked({self, axes}, Flipped, out), In self, Integers axes, Out out)
OPERATOR(Roll, kBroadcastable, Picked({self, shifts, axes}, Rolled, out), In self, Integers shifts,
         Integers axes, Out out)
OPERATOR(Slice, kBroadcastable, Picked({self, axis, start, end, step}, Slice, out), In self,
         int64_t axis, int64_t start, int64_t end, int64_t step, Out out)
OPERATOR(Repeat, kGatherable, Picked({self, DimsOf(out)}, Tiled, out), In self, Integers, Out out)
OPERATOR(RepeatInterleave, kCopyable,
         Picked({self, repeats}, PICKS(Interleaved(Flat(x[0]), 0.0, x[1])), out), In self,
         In repeats, int64_t, Out out)
OPERATOR(RepeatInterleaveInt, kCopyable,
         Picked({self, repeats}, PICKS(Interleaved(Flat(x[0]), 0.0, x[1])), out), In self,
         int64_t repeats, int64_t, Out out)
OPERATOR(RepeatInterleaveWithDim, kCopyable,
         Picked({self, axis, repeats}, PICKS(Interleaved(x[0], x[1], x[2])), out), In self,
         In repeats, int64_t axis, int64_t, Out out)
OPERATOR(RepeatInterleaveIntWithDim, kCopyable,
         Picked({self, axis, repeats}, PICKS(Interleaved(x[0], x[1], x[2])), out), In self,
         int64_t repeats, int64_t axis, int64_t, Out out)

SINGLE_OPERATORS(
    {"Triu",
     {kEveryType, DO(Picked({INPUTS_1, call.Attribute("diagonal"), true}, Triangle, call.out[0]))}},
    {"Tril",
     {kEveryType,
      DO(Picked({INPUTS_1, call.Attribute("diagonal"), false}, Triangle, call.out[0]))}},
    {"ReverseV2", {kFlippable, DO(Picked({INPUTS_2}, Flipped, call.out[0]))}},
    {"Slice", {kGatherable, DO(Picked({INPUTS_2, DimsOf(call.out[0])}, Box, call.out[0]))}})
