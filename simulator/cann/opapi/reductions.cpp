// Stand-ins for CANN's reductions, running sums and sorts, and the softmax.
#include <algorithm>
#include <cmath>

#include "call.h"

using namespace ms_cast_v3::sim;

Array ms_cast_v3::sim::LogSoftmax(const Array& x, int64_t axis) {
  const Array shifted = x - Largest(x, {axis});
  return shifted - Map(Sum(Map(shifted, std::exp), {axis}), std::log);
}

namespace {

Array All(const Array& x, const Dims& axes) {
  return Fold(x, axes, 1, [](double all, double value) -> double { return all && value; });
}

Array Any(const Array& x, const Dims& axes) {
  return Fold(x, axes, 0, [](double any, double value) -> double { return any || value; });
}

Array Smallest(const Array& x, const Dims& axes) { return Fold(x, axes, INFINITY, std::fmin); }

Array Product(const Array& x, const Dims& axes) {
  return Fold(x, axes, 1, [](double product, double factor) { return product * factor; });
}

Array LogSumExp(const Array& x, const Dims& axes) {
  const Array largest = Largest(x, axes);
  return largest + Map(Sum(Map(x - largest, std::exp), axes), std::log);
}

// x is the tensor, the axes and the correction.
Array Variance(const Array* x) {
  const Array centred = x[0] - Mean(x[0], x[1].Integers());
  const Array squares = Sum(centred * centred, x[1].Integers());
  return squares / (1.0 * x[0].values.size() / squares.values.size() - x[2].Value());
}

Array Norm(const Array& x, double order, const Dims& axes) {
  const Array sizes = Map(x, std::fabs);
  if (std::isinf(order)) return order > 0 ? Largest(sizes, axes) : Smallest(sizes, axes);
  if (order == 0) return Sum(MAP(x, a != 0), axes);
  return Zip(Sum(Zip(sizes, order, std::pow), axes), 1 / order, std::pow);
}

Array RunningSum(Array x, size_t axis, bool exclusive = false, bool backwards = false) {
  const int64_t length = x.dims.empty() ? 1 : x.dims[axis];
  ForEachLine(x.dims, axis, [&](size_t first, size_t step) {
    double total = 0;
    for (int64_t i = 0; i < length; ++i) {
      double& value = x.values[first + (backwards ? length - 1 - i : i) * step];
      total += value;
      value = exclusive ? total - value : total;
    }
  });
  return x;
}

// The first `count` values along the axis when sorted, or all of them, and their indices.
Arrays Sorted(const Array& x, const Array& along, bool descending, int64_t count = -1) {
  if (x.dims.empty()) return {x, 0.0};
  const size_t axis = x.Axis(along);
  Array indices(x.dims);
  ForEachLine(x.dims, axis, [&](size_t first, size_t step) {
    const auto key = [&](int64_t i) { return (descending ? -1 : 1) * x.values[first + i * step]; };
    Dims order = Range(0, x.dims[axis]);
    std::stable_sort(order.begin(), order.end(), [&](int64_t i, int64_t j) {
      return std::isnan(key(i)) != std::isnan(key(j)) ? std::isnan(key(i)) == descending
                                                      : key(i) < key(j);
    });
    for (size_t i = 0; i < order.size(); ++i) indices.values[first + i * step] = order[i];
  });
  if (count >= 0) indices = Along(indices, axis, Range(0, count));
  return {TakeAlong(x, axis, indices), indices};
}

// x is the tensor, the axis, whether the largest come first, and how many are wanted.
Arrays Ranked(const Array* x) { return Sorted(x[0], x[1], x[2].Value() != 0, x[3].Value()); }

// The element of this rank from the smallest, or the lower median for -1, and its index.
Arrays OfRank(const Array& x, const Array& along, int64_t rank) {
  if (x.dims.empty()) return {x, 0.0};
  const size_t axis = x.Axis(along);
  const Arrays sorted = Sorted(x, along, false);
  const Dims pick = {rank < 0 ? (x.dims[axis] - 1) / 2 : rank};
  return {Along(sorted[0], axis, pick), Along(sorted[1], axis, pick)};
}

// x is the tensor, the axis, and 1 for the largest so far or -1 for the smallest.
Arrays RunningExtreme(const Array* x) {
  if (x[0].dims.empty()) return {x[0], 0.0};
  const size_t axis = x[0].Axis(x[1]);
  const Array keys = x[0] * x[2];
  Array indices(keys.dims);
  ForEachLine(keys.dims, axis, [&](size_t first, size_t step) {
    for (int64_t i = 0, best = 0; i < keys.dims[axis]; ++i) {
      if (keys.values[first + i * step] >= keys.values[first + best * step]) best = i;
      indices.values[first + i * step] = best;
    }
  });
  return {TakeAlong(x[0], axis, indices), indices};
}

Array DiagonalSum(const Array& x) {
  return Sum(x * ZIP(Numbered({x.dims.at(0), 1}), Numbered({x.dims.at(1)}), a == b), {});
}

// x is the sorted rows, the values, and whether a value goes to the right of its equals.
Arrays SearchSorted(const Array* x) {
  Array places = x[1];
  const size_t length = x[0].dims.back(), rows = x[0].values.size() / length;
  for (size_t i = 0; i < places.values.size(); ++i) {
    const double *row = &x[0].values[i / (places.values.size() / rows) * length],
                 value = x[1].values[i];
    places.values[i] = (x[2].Value() != 0 ? std::upper_bound(row, row + length, value)
                                          : std::lower_bound(row, row + length, value)) -
                       row;
  }
  return {places};
}

// Sets the flag for an infinity or a NaN, and never clears it.
Work FlagNotFinite(In self, In flag) {
  return {{self, flag}, [=] {
            const std::vector<double> values = Array(self).values;
            const auto finite = [](double value) { return std::isfinite(value); };
            if (!std::all_of(values.begin(), values.end(), finite)) Fill(flag, 1).run();
          }};
}

// With no axes, CANN's single operators leave the tensor as it is.
template <Array (*reduction)(const Array&, const Dims&)>
void ReduceAxes(const Call& call) {
  const Dims axes = IntegersIn(call.in[1]);
  call.Give({axes.empty() ? call[0] : reduction(call[0], axes)});
}

}  // namespace

#define REDUCE(reduction, axes) \
  Computed({self, axes}, {out}, OF_ARRAYS(reduction(x[0], x[1].Integers())))
#define OVER_AXES(name, types, reduction) \
  OPERATOR(name, types, REDUCE(reduction, axes), In self, Integers axes, bool, Out out)

OPERATOR(ReduceSum, kEveryType, REDUCE(Sum, axes), In self, Integers axes, bool, aclDataType,
         Out out)
OPERATOR(Mean, kNumbers, REDUCE(Mean, axes), In self, Integers axes, bool, aclDataType, Out out)
OPERATOR(Prod, kEveryType, REDUCE(Product, Dims()), In self, aclDataType, Out out)
OPERATOR(ProdDim, kEveryType, REDUCE(Product, axis), In self, int64_t axis, bool, aclDataType,
         Out out)
OVER_AXES(All, kEveryType, All)
OVER_AXES(Any, kEveryType, Any)
OVER_AXES(Amax, kEveryType, Largest)
OVER_AXES(Amin, kEveryType, Smallest)
OVER_AXES(LogSumExp, kCopyable, LogSumExp)
OPERATOR(Max, kEveryType, REDUCE(Largest, Dims()), In self, Out out)
OPERATOR(Min, kEveryType, REDUCE(Smallest, Dims()), In self, Out out)
OPERATOR(Equal, kEveryType,
         Computed({self, other}, {out},
                  OF_ARRAYS(x[0].dims == x[1].dims ? All(ZIP(x[0], x[1], a == b), {}) : 0.0)),
         In self, In other, Out out)
// This one is MindSpore's, whose wheel has its kernels for both chips.
OPERATOR(AllFinite, kFloats, FlagNotFinite(self, flag), In self, Out flag)

OPERATOR(VarCorrection, kFloats, Computed({self, axes, correction}, {out}, OF_ARRAYS(Variance(x))),
         In self, Integers axes, int64_t correction, bool, Out out)
OPERATOR(Std, kFloats,
         Computed({self, axes, correction}, {out}, OF_ARRAYS(Map(Variance(x), std::sqrt))), In self,
         Integers axes, int64_t correction, bool, Out out)
OPERATOR(VarMean, kFloats,
         Computed({self, axes, correction}, {out, mean},
                  OF_ARRAYS(Variance(x), Mean(x[0], x[1].Integers()))),
         In self, Integers axes, int64_t correction, bool, Out out, Out mean)
OPERATOR(StdMeanCorrection, kFloats,
         Computed({self, axes, correction}, {out, mean},
                  OF_ARRAYS(Map(Variance(x), std::sqrt), Mean(x[0], x[1].Integers()))),
         In self, Integers axes, int64_t correction, bool, Out out, Out mean)
OPERATOR(Norm, kFloats,
         Computed({self, order, axes}, {out}, OF_ARRAYS(Norm(x[0], x[1].Value(), x[2].Integers()))),
         In self, Scalar order, Integers axes, bool, Out out)
OPERATOR(LinalgVectorNorm, kFloats,
         Computed({self, order, axes}, {out}, OF_ARRAYS(Norm(x[0], x[1].Value(), x[2].Integers()))),
         In self, Scalar order, Integers axes, bool, aclDataType, Out out)
OPERATOR(Cumsum, kNumbers,
         Computed({self, axis}, {out}, OF_ARRAYS(RunningSum(x[0], x[0].Axis(x[1])))), In self,
         int64_t axis, aclDataType, Out out)
OPERATOR(Cummax, OnCore(0), Computed({self, axis, 1}, {out, indices}, RunningExtreme), In self,
         int64_t axis, Out out, Out indices)
OPERATOR(Cummin, OnCore(0), Computed({self, axis, -1}, {out, indices}, RunningExtreme), In self,
         int64_t axis, Out out, Out indices)
OPERATOR(Trace, OnCore(kFloats), Computed({self}, {out}, OF_ARRAYS(DiagonalSum(x[0]))), In self,
         Out out)

OPERATOR(ArgMax, kNumbers, Computed({self, axis, true, 1}, {nullptr, out}, Ranked), In self,
         int64_t axis, bool, Out out)
OPERATOR(ArgMin, kNumbers, Computed({self, axis, false, 1}, {nullptr, out}, Ranked), In self,
         int64_t axis, bool, Out out)
OPERATOR(MaxDim, kFloats | kInt64 | kBool, Computed({self, axis, true, 1}, {out, indices}, Ranked),
         In self, int64_t axis, bool, Out out, Out indices)
OPERATOR(MinDim, kFloats | kInt64 | kBool, Computed({self, axis, false, 1}, {out, indices}, Ranked),
         In self, int64_t axis, bool, Out out, Out indices)
OPERATOR(Topk, kNumbers, Computed({self, axis, largest, count}, {out, indices}, Ranked), In self,
         int64_t count, int64_t axis, bool largest, bool, Out out, Out indices)
OPERATOR(Sort, kCopyable, Computed({self, axis, descending, -1}, {out, indices}, Ranked), In self,
         bool, int64_t axis, bool descending, Out out, Out indices)
OPERATOR(Kthvalue, kFloats | kIntegers,
         Computed({self, axis, k - 1}, {out, indices}, OF_ARRAYS(OfRank(x[0], x[1], x[2].Value()))),
         In self, int64_t k, int64_t axis, bool, Out out, Out indices)
OPERATOR(MedianDim, kFloats | kIntegers,
         Computed({self, axis}, {out, indices}, OF_ARRAYS(OfRank(x[0], x[1], -1))), In self,
         int64_t axis, bool, Out out, Out indices)
OPERATOR(Median, kFloats | kIntegers,
         Computed({self}, {out}, OF_ARRAYS(OfRank(x[0].Shaped({CountOf(x[0].dims)}), 0.0, -1))),
         In self, Out out)
OPERATOR(SearchSorted, kNumbers,
         (sorter ? NoStandIn() : void(), Computed({sorted, self, right}, {out}, SearchSorted)),
         In sorted, In self, bool, bool right, In sorter, Out out)

OPERATOR(Softmax, kFloats,
         Computed({self, axis}, {out}, OF_ARRAYS(Map(LogSoftmax(x[0], x[1].Value()), std::exp))),
         In self, int64_t axis, Out out)
OPERATOR(LogSoftmax, kFloats,
         Computed({self, axis}, {out}, OF_ARRAYS(LogSoftmax(x[0], x[1].Value()))), In self,
         int64_t axis, Out out)
OPERATOR(SoftmaxBackward, kFloats,
         Computed({dy, y, axis}, {out},
                  OF_ARRAYS((x[0] - Sum(x[0] * x[1], x[2].Integers())) * x[1])),
         In dy, In y, int64_t axis, Out out)
OPERATOR(LogSoftmaxBackward, kFloats,
         Computed({dy, y, axis}, {out},
                  OF_ARRAYS(x[0] - Map(x[1], std::exp) * Sum(x[0], x[2].Integers()))),
         In dy, In y, int64_t axis, Out out)

SINGLE_OPERATORS(
    {"ReduceSum", {kNumbers, ReduceAxes<Sum>}}, {"ReduceMean", {kNumbers, ReduceAxes<Mean>}},
    {"ReduceMax", {kNumbers, ReduceAxes<Largest>}}, {"ReduceMin", {kNumbers, ReduceAxes<Smallest>}},
    {"ReduceProd", {kNumbers, ReduceAxes<Product>}},
    {"LpNorm", {kFloats, GIVE(Norm(call[0], call.Attribute("p"), call.List("axes")))}},
    {"Cumsum",
     {kNumbers, GIVE(RunningSum(call[0], call[0].Axis(call[1]), call.Attribute("exclusive"),
                                call.Attribute("reverse")))}},
    {"ArgMaxV2", {kInt32 | kInt64, GIVE(Sorted(call[0], call[1], true, 1)[1])}},
    {"TopK",
     {kFloats, RUN(call.Give(Sorted(call[0], call.Attribute("dim", -1),
                                    call.Attribute("largest", 1), call[1].Value())))}},
    {"Sort",
     {kFloats,
      RUN(call.Give(Sorted(call[0], call.Attribute("axis"), call.Attribute("descending"))))}})
