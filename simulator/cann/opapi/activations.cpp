// Stand-ins for CANN's activations and their gradients.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "call.h"

using namespace ms_cast_v3::sim;

Number ms_cast_v3::sim::Logistic(Number x) { return Nearly(1 / (1 + std::exp(-x))); }

namespace {

// Gelu is the approximation by tanh. GeluV2 offers the error function too.
constexpr Number kGeluSlope = 0.7978845608028654L, kGeluCubic = 0.044715L;
Number GeluArgument(Number x) { return 2 * kGeluSlope * (x + kGeluCubic * x * x * x); }

Number GeluGate(Number x, bool by_tanh) {
  return by_tanh ? Logistic(GeluArgument(x)) : Nearly(std::erfc(-x * M_SQRT1_2) / 2);
}

Number GeluDerivative(Number x, bool by_tanh) {
  const Number gate = GeluGate(x, by_tanh);
  if (!by_tanh) return gate + x * kGeluSlope / 2 * std::exp(-x * x / 2);
  // 1 - gate would keep the gate's last bit, which x^3 then magnifies.
  return gate +
         x * gate * Logistic(-GeluArgument(x)) * 2 * kGeluSlope * (1 + 3 * kGeluCubic * x * x);
}

Number Softplus(Number x) { return Nearly(std::fmax(x, 0) + std::log1p(std::exp(-std::fabs(x)))); }
Number HardGate(Number x) { return std::clamp<Number>(x / 6 + 0.5L, 0, 1); }

Number MishDerivative(Number x) {
  const Number gate = std::tanh(Softplus(x));
  return gate + x * Logistic(x) / std::pow(std::cosh(Softplus(x)), 2);
}

// x is self, alpha, the scale and the input's scale.
Number Elu(const Number* x) {
  return x[2] * (x[0] > 0 ? x[0] : x[1] * Nearly(std::expm1(x[0] * x[3])));
}

// x is the gradient, Elu's three numbers, whether the last is Elu's result, and that or its input.
Number EluBackward(const Number* x) {
  const Number below = x[4] != 0 ? x[5] + x[1] * x[2] : x[1] * x[2] * std::exp(x[5] * x[3]);
  return x[0] * (x[5] > 0 ? x[2] : below * x[3]);
}

constexpr Number kSeluAlpha = 1.6732632423543772L, kSeluScale = 1.0507009873554805L;

// A value for each channel, with the axes that make it broadcast to `x`.
Array ByChannel(const Array& values, const Array& x) {
  Dims dims(std::max<size_t>(x.dims.size(), 2) - 1, 1);
  dims[0] = values.values.size();
  return values.Shaped(dims);
}

Array PreluSlopes(const Array& x, const Array& weight) {
  return MAP(x, a > 0) + MAP(x, a <= 0) * ByChannel(weight, x);
}

Array Half(const Array& x, const Array& axis, int which) {
  const int64_t half = x.dims.at(x.Axis(axis)) / 2;
  return Along(x, x.Axis(axis), Range(which * half, (which + 1) * half));
}

// The inverse of the two halves.
Array Joined(const Array& first, const Array& second, size_t axis) {
  const int64_t half = first.dims[axis];
  Dims twice = Range(0, 2 * half), dims(first.dims.size() - axis, 1);
  for (int64_t& pick : twice) pick %= half;
  dims[0] = 2 * half;
  const Array later = ZIP(Numbered(dims), half, a >= b);
  return Along(first, axis, twice) * (1.0 - later) + Along(second, axis, twice) * later;
}

Array Gate(const Array& x) { return MAP(x, Logistic(a)); }

// x is the gradient, the input and the axis.
Arrays GluBackward(const Array* x) {
  const Array gate = Gate(Half(x[1], x[2], 1)), slope = gate * (1.0 - gate);
  return {Joined(x[0] * gate, x[0] * Half(x[1], x[2], 0) * slope, x[1].Axis(x[2]))};
}

Arrays SwiGluBackward(const Array* x) {
  const Array first = Half(x[1], x[2], 0), gate = Gate(first);
  const Array slope = gate * (1.0 + first * Gate(0.0 - first));
  return {Joined(x[0] * Half(x[1], x[2], 1) * slope, x[0] * first * gate, x[1].Axis(x[2]))};
}

}  // namespace

UNARY_OR_IN_PLACE(Relu, kFloats | kBytes | kInt32 | kInt64, x[0] < 0 ? 0 : x[0])
UNARY_OR_IN_PLACE(Tanh, kCopyable, Nearly(std::tanh(x[0])))
UNARY_OR_IN_PLACE(Sigmoid, kEveryType, Logistic(x[0]))
UNARY(Silu, kFloats, x[0] * Logistic(x[0]))
UNARY(Gelu, kFloats, x[0] * GeluGate(x[0], true))
UNARY(Mish, kFloats, x[0] * std::tanh(Softplus(x[0])))
UNARY(Hardsigmoid, kFloats | kInt32, HardGate(x[0]))
UNARY(Hardswish, kFloats, x[0] * HardGate(x[0]))
UNARY(Selu, kFloats | kInt8 | kInt32,
      kSeluScale*(x[0] > 0 ? x[0] : kSeluAlpha * Nearly(std::expm1(x[0]))))
OPERATOR(GeluV2, kFloats,
         Elementwise({self, by_tanh}, out, FORMULA(x[0] * GeluGate(x[0], x[1] != 0))), In self,
         int64_t by_tanh, Out out)
OPERATOR(LeakyRelu, kReals, Elementwise({self, slope}, out, FORMULA(x[0] > 0 ? x[0] : x[0] * x[1])),
         In self, Scalar slope, Out out)
OPERATOR(Elu, kReals, Elementwise({self, alpha, scale, inner}, out, Elu), In self, Scalar alpha,
         Scalar scale, Scalar inner, Out out)
OPERATOR(InplaceElu, kReals, Elementwise({self, alpha, scale, inner}, self, Elu), Out self,
         Scalar alpha, Scalar scale, Scalar inner)
OPERATOR(Softplus, kFloats,
         Elementwise({self, beta, edge}, out,
                     FORMULA(x[0] * x[1] > x[2] ? x[0] : Softplus(x[0] * x[1]) / x[1])),
         In self, Scalar beta, Scalar edge, Out out)
OPERATOR(Threshold, kFloats | kIntegers,
         Elementwise({self, edge, value}, out, FORMULA(x[0] > x[1] ? x[0] : x[2])), In self,
         Scalar edge, Scalar value, Out out)
OPERATOR(InplaceThreshold, kFloats | kIntegers,
         Elementwise({self, edge, value}, self, FORMULA(x[0] > x[1] ? x[0] : x[2])), Out self,
         Scalar edge, Scalar value)
OPERATOR(Hardshrink, kFloats,
         Elementwise({self, edge}, out, FORMULA(std::fabs(x[0]) > x[1] ? x[0] : 0)), In self,
         Scalar edge, Out out)
OPERATOR(Softshrink, kFloats,
         Elementwise({self, edge}, out, FORMULA(x[0] - std::clamp(x[0], -x[1], x[1]))), In self,
         Scalar edge, Out out)
OPERATOR(LogSigmoidForward, kFloats, Elementwise({self}, out, FORMULA(-Softplus(-x[0]))), In self,
         Out out, Out)
OPERATOR(Prelu, kFloats, Computed({self, weight}, {out}, OF_ARRAYS(x[0] * PreluSlopes(x[0], x[1]))),
         In self, In weight, Out out)
OPERATOR(Glu, kReals,
         Computed({self, axis}, {out}, OF_ARRAYS(Half(x[0], x[1], 0) * Gate(Half(x[0], x[1], 1)))),
         In self, int64_t axis, Out out)
OPERATOR(SwiGlu, kFloats,
         Computed({self, axis}, {out},
                  OF_ARRAYS(MAP(Half(x[0], x[1], 0), a* Logistic(a)) * Half(x[0], x[1], 1))),
         In self, int64_t axis, Out out)

// x[0] is the gradient. x[1] is the output for the first three, and the input for the rest.
OF_TWO(TanhBackward, kReals, x[0] * (1 - x[1] * x[1]))
OF_TWO(SigmoidBackward, kReals, x[0] * x[1] * (1 - x[1]))
OF_TWO(SeluBackward, kFloats | kInt8 | kInt32,
       x[0] * (x[1] > 0 ? kSeluScale : x[1] + kSeluScale * kSeluAlpha))
OF_TWO(SiluBackward, kFloats, x[0] * Logistic(x[1]) * (1 + x[1] * Logistic(-x[1])))
OF_TWO(GeluBackward, kFloats, x[0] * GeluDerivative(x[1], true))
OF_TWO(MishBackward, kFloats, x[0] * MishDerivative(x[1]))
OF_TWO(HardsigmoidBackward, kFloats, std::fabs(x[1]) < 3 ? x[0] / 6 : 0)
OPERATOR(GeluBackwardV2, kFloats,
         Elementwise({dy, self, std::strcmp(form, "tanh") == 0}, out,
                     FORMULA(x[0] * GeluDerivative(x[1], x[2] != 0))),
         In dy, In self, char* form, Out out)
OPERATOR(ThresholdBackward, kFloats | kBytes | kInt32,
         Elementwise({dy, self, edge}, out, FORMULA(x[1] > x[2] ? x[0] : 0)), In dy, In self,
         Scalar edge, Out out)
OPERATOR(SoftshrinkBackward, kFloats,
         Elementwise({dy, self, edge}, out, FORMULA(std::fabs(x[1]) > x[2] ? x[0] : 0)), In dy,
         In self, Scalar edge, Out out)
OPERATOR(HardtanhBackward, kFloats,
         Elementwise({dy, self, least, most}, out, FORMULA(x[1] > x[2] && x[1] < x[3] ? x[0] : 0)),
         In dy, In self, Scalar least, Scalar most, Out out)
OPERATOR(LeakyReluBackward, kReals,
         Elementwise({dy, self, slope}, out, FORMULA(x[1] > 0 ? x[0] : x[0] * x[2])), In dy,
         In self, Scalar slope, bool, Out out)
OPERATOR(EluBackward, kFloats,
         Elementwise({dy, alpha, scale, inner, is_result, self}, out, EluBackward), In dy,
         Scalar alpha, Scalar scale, Scalar inner, bool is_result, In self, Out out)
OPERATOR(SoftplusBackward, kReals,
         Elementwise({dy, self, beta, edge}, out,
                     FORMULA(x[1] * x[2] > x[3] ? x[0] : x[0] * Logistic(x[1] * x[2]))),
         In dy, In self, Scalar beta, Scalar edge, Out out)
OPERATOR(LogSigmoidBackward, kFloats, Elementwise({dy, self}, out, FORMULA(x[0] * Logistic(-x[1]))),
         In dy, In self, In, Out out)
OPERATOR(PreluBackward, kFloats,
         Computed({dy, self, weight}, {dx, dweight},
                  OF_ARRAYS(x[0] * PreluSlopes(x[1], x[2]),
                            SumTo(x[0] * MAP(x[1], std::fmin(a, 0)), ByChannel(x[2], x[1]).dims))),
         In dy, In self, In weight, Out dx, Out dweight)
OPERATOR(GluBackward, kReals, Computed({dy, self, axis}, {out}, GluBackward), In dy, In self,
         int64_t axis, Out out)
OPERATOR(SwiGluGrad, kFloats, Computed({dy, self, axis}, {out}, SwiGluBackward), In dy, In self,
         int64_t axis, Out out)

SINGLE_OPERATORS({"Relu6", {kFloats | kInt32, EACH(1, std::clamp<Number>(x[0], 0, 6))}},
                 {"Relu6Grad", {kFloats, EACH(2, x[1] > 0 && x[1] < 6 ? x[0] : 0)}},
                 {"Softplus", {kFloats, EACH(1, Softplus(x[0]))}},
                 {"SoftplusGrad", {kFloats, EACH(2, x[0] * Logistic(x[1]))}})
