// Stand-ins for CANN's built-in reductions, and the softmax.
#include <cmath>

#include "operators.h"

using namespace ms_cast_v3::sim;

Array ms_cast_v3::sim::LogSoftmax(const Array& x, int64_t axis) {
  const Array shifted = x - Largest(x, {axis});
  return shifted - Map(Sum(Map(shifted, std::exp), {axis}), std::log);
}

namespace {

Work Reduce(Array (*reduction)(const Array&, const Dims&), In self, Integers axes, In out) {
  return Computed({self}, out,
                  OF_ARRAYS(reduction(x[0], over), reduction, over = axes ? axes->values : Dims()));
}

Array All(const Array& x, const Dims& axes) {
  return Fold(x, axes, 1, [](double all, double value) -> double { return all && value; });
}

Array Any(const Array& x, const Dims& axes) {
  return Fold(x, axes, 0, [](double any, double value) -> double { return any || value; });
}

// Sets the flag for an infinity or a NaN, and never clears it.
Array NotFinite(const Array& x, const Array& flag) { return Any(x - x, {}) + flag; }

}  // namespace

OPERATOR(ReduceSum, kEveryType, Reduce(Sum, self, axes, out), In self, Integers axes, bool,
         aclDataType, Out out)
OPERATOR(Mean, kNumbers, Reduce(Mean, self, axes, out), In self, Integers axes, bool, aclDataType,
         Out out)
OPERATOR(All, kEveryType, Reduce(All, self, axes, out), In self, Integers axes, bool, Out out)
OPERATOR(Any, kEveryType, Reduce(Any, self, axes, out), In self, Integers axes, bool, Out out)
OPERATOR(Amax, kEveryType, Reduce(Largest, self, axes, out), In self, Integers axes, bool, Out out)
OPERATOR(Max, kEveryType, Reduce(Largest, self, nullptr, out), In self, Out out)

// This one is MindSpore's, whose wheel has its kernels for both chips.
OPERATOR(AllFinite, kFloats, Computed({self, flag}, flag, OF_ARRAYS(NotFinite(x[0], x[1]), )),
         In self, Out flag)

OPERATOR(Softmax, kFloats,
         Computed({self}, out, OF_ARRAYS(Map(LogSoftmax(x[0], axis), std::exp), axis)), In self,
         int64_t axis, Out out)
OPERATOR(LogSoftmax, kFloats, Computed({self}, out, OF_ARRAYS(LogSoftmax(x[0], axis), axis)),
         In self, int64_t axis, Out out)
OPERATOR(SoftmaxBackward, kFloats,
         Computed({dy, y}, out, OF_ARRAYS((x[0] - Sum(x[0] * x[1], {axis})) * x[1], axis)), In dy,
         In y, int64_t axis, Out out)
OPERATOR(LogSoftmaxBackward, kFloats,
         Computed({dy, y}, out, OF_ARRAYS(x[0] - Map(x[1], std::exp) * Sum(x[0], {axis}), axis)),
         In dy, In y, int64_t axis, Out out)
