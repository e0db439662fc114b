// Stand-ins for CANN's built-in elementwise operators.
#include <cmath>
#include <numeric>

#include "operators.h"

namespace ms_cast_v3::sim {

Work Fill(In self, Number value) { return Elementwise({}, self, FORMULA(value, value)); }

Work AddAll(const Tensors& terms, In out) {
  return Elementwise(terms, out, FORMULA(std::accumulate(x + 1, x + n, x[0]), n = terms.size()));
}

}  // namespace ms_cast_v3::sim

using namespace ms_cast_v3::sim;

namespace {

// CANN does not promise the last bits of these functions, so no program may rely on them here.
Number Nearly(Number exact) { return exact * (1 - 0x1p-23L); }

Number Power(Number base, Number exponent) {
  const Number exact = std::pow(base, exponent);
  return exponent == std::trunc(exponent) && std::fabs(exponent) <= 3 ? exact : Nearly(exact);
}

Number Logistic(Number x) { return Nearly(1 / (1 + std::exp(-x))); }

// CANN's Gelu is the approximation by tanh.
constexpr Number kGeluSlope = 0.7978845608028654L, kGeluCubic = 0.044715L;
Number GeluGate(Number x) { return Logistic(2 * kGeluSlope * (x + kGeluCubic * x * x * x)); }

Number GeluDerivative(Number x) {
  const Number gate = GeluGate(x);
  return gate + x * gate * (1 - gate) * 2 * kGeluSlope * (1 + 3 * kGeluCubic * x * x);
}

Work AddScaled(In self, In other, Number scale, In out) {
  return Elementwise({self, other}, out, FORMULA(x[0] + scale * x[1], scale));
}

Work AddConstant(In self, Number term, In out) {
  return Elementwise({self}, out, FORMULA(x[0] + term, term));
}

// Whether the chip's maximum and minimum keep a NaN is not documented, so these drop it.
Work Clamp(In self, Scalar least, Scalar most, In out) {
  const Number low = least ? least->value : -INFINITY, high = most ? most->value : INFINITY;
  return Elementwise({self}, out, FORMULA(std::fmin(std::fmax(x[0], low), high), low, high));
}

}  // namespace

#define UNARY(name, types, expression) \
  OPERATOR(name, types, Elementwise({self}, out, FORMULA(expression, )), In self, Out out)

#define OF_TWO(name, types, expression)                                                            \
  OPERATOR(name, types, Elementwise({self, other}, out, FORMULA(expression, )), In self, In other, \
           Out out)

// `expression` is over a and b. The first entry takes b from a tensor, the second from a scalar.
#define BINARY(tensor_name, scalar_name, types, expression)                                    \
  static Number tensor_name(Number a, Number b) { return expression; }                         \
  OF_TWO(tensor_name, types, tensor_name(x[0], x[1]))                                          \
  OPERATOR(scalar_name, types,                                                                 \
           Elementwise({self}, out, FORMULA(tensor_name(x[0], b), b = other->value)), In self, \
           Scalar other, Out out)

OPERATOR(InplaceZero, kEveryType, Fill(self, 0), Out self)
OPERATOR(InplaceOne, kEveryType, Fill(self, 1), Out self)
OPERATOR(InplaceFillScalar, kEveryType, Fill(self, value->value), Out self, Scalar value)
OPERATOR(InplaceFillTensor, kEveryType, Elementwise({value}, self, FORMULA(x[0], )), Out self,
         In value)

UNARY(Abs, kEveryType, std::fabs(x[0]))
UNARY(Neg, kReals | Only(ge::DT_INT8) | kInt32 | kInt64, -x[0])
UNARY(Round, kReals | kInt32 | kInt64, std::rint(x[0]))
UNARY(Trunc, kFloats, std::trunc(x[0]))
UNARY(Floor, kNumbers, std::floor(x[0]))
UNARY(Ceil, kReals, std::ceil(x[0]))
UNARY(Relu, kFloats | kBytes | kInt32 | kInt64, x[0] < 0 ? 0 : x[0])
UNARY(IsFinite, kEveryType, std::isfinite(x[0]))
UNARY(LogicalNot, kEveryType, x[0] == 0)
OPERATOR(RoundDecimals, kReals | kInt32 | kInt64,
         Elementwise({self}, out,
                     FORMULA(std::rint(x[0] * scale) / scale, scale = std::pow(10.0L, decimals))),
         In self, int64_t decimals, Out out)
OPERATOR(Clamp, kNumbers, Clamp(self, least, most, out), In self, Scalar least, Scalar most,
         Out out)

UNARY(Sqrt, kEveryType, Nearly(std::sqrt(x[0])))
UNARY(Rsqrt, kEveryType, Nearly(1 / std::sqrt(x[0])))
UNARY(Reciprocal, kEveryType, Nearly(1 / x[0]))
UNARY(Exp, kReals | kBool | kInt64, Nearly(std::exp(x[0])))
UNARY(Log, kEveryType, Nearly(std::log(x[0])))
UNARY(Erf, kReals | kBool | kInt64, Nearly(std::erf(x[0])))
UNARY(Tanh, kFloats | kIntegers | kBool, Nearly(std::tanh(x[0])))
UNARY(Sigmoid, kEveryType, Logistic(x[0]))
UNARY(Silu, kFloats, x[0] * Logistic(x[0]))
UNARY(Gelu, kFloats, x[0] * GeluGate(x[0]))

// x[0] is the gradient. x[1] is the output for the first two, and the input for the rest.
OF_TWO(TanhBackward, kReals, x[0] * (1 - x[1] * x[1]))
OF_TWO(SigmoidBackward, kReals, x[0] * x[1] * (1 - x[1]))
OF_TWO(SiluBackward, kFloats, x[0] * Logistic(x[1]) * (1 + x[1] * Logistic(-x[1])))
OF_TWO(GeluBackward, kFloats, x[0] * GeluDerivative(x[1]))
OPERATOR(ThresholdBackward, kFloats | kBytes | kInt32,
         Elementwise({gradient, self}, out, FORMULA(x[1] > limit ? x[0] : 0, limit = edge->value)),
         In gradient, In self, Scalar edge, Out out)

BINARY(Mul, Muls, kEveryType, (a * b))
BINARY(Div, Divs, kEveryType, a / b)
BINARY(EqTensor, EqScalar, kEveryType, a == b)
BINARY(NeTensor, NeScalar, kEveryType, a != b)
BINARY(LtTensor, LtScalar, kEveryType, a < b)
BINARY(LeTensor, LeScalar, kEveryType, a <= b)
BINARY(GtTensor, GtScalar, kEveryType, a > b)
BINARY(GeTensor, GeScalar, kNumbers, a >= b)
BINARY(PowTensorTensor, PowTensorScalar, kReals, Power(a, b))
// In float32 and by the formula, as CANN's own is, so a test can tell which fmod has run.
BINARY(FmodTensor, FmodScalar, kReals | kBytes | kInt32 | kInt64,
       float(a) - std::trunc(float(a) / float(b)) * float(b))
BINARY(RemainderTensorTensor, RemainderTensorScalar, kReals | kInt32 | kInt64,
       a - std::floor(a / b) * b)
OF_TWO(Maximum, kEveryType, std::fmax(x[0], x[1]))
OF_TWO(Minimum, kEveryType, std::fmin(x[0], x[1]))
OF_TWO(LogicalAnd, kEveryType, x[0] != 0 && x[1] != 0)
OF_TWO(LogicalOr, kEveryType, x[0] != 0 || x[1] != 0)

OPERATOR(Add, kEveryType, AddScaled(self, other, alpha->value, out), In self, In other,
         Scalar alpha, Out out)
OPERATOR(Sub, kEveryType, AddScaled(self, other, -alpha->value, out), In self, In other,
         Scalar alpha, Out out)
OPERATOR(InplaceAdd, kEveryType, AddScaled(self, other, alpha->value, self), Out self, In other,
         Scalar alpha)
OPERATOR(Adds, kEveryType, AddConstant(self, alpha->value * other->value, out), In self,
         Scalar other, Scalar alpha, Out out)
OPERATOR(Subs, kEveryType, AddConstant(self, -alpha->value * other->value, out), In self,
         Scalar other, Scalar alpha, Out out)
OPERATOR(InplaceMul, kEveryType, Elementwise({self, other}, self, FORMULA(x[0] * x[1], )), Out self,
         In other)
OPERATOR(Sum, kFloats | kBytes | kInt32, AddAll(terms->tensors, out), const aclTensorList* terms,
         Out out)

OPERATOR(SWhere, kEveryType,
         Elementwise({self, other, condition}, out, FORMULA(x[2] != 0 ? x[0] : x[1], )),
         In condition, In self, In other, Out out)

constexpr Types kMaskable = kFloats | Only(ge::DT_INT8) | kInt32 | kInt64 | kBool;
OPERATOR(InplaceMaskedFillTensor, kMaskable,
         Elementwise({self, mask, value}, self, FORMULA(x[1] != 0 ? x[2] : x[0], )), Out self,
         In mask, In value)
OPERATOR(InplaceMaskedFillScalar, kMaskable,
         Elementwise({self, mask}, self, FORMULA(x[1] != 0 ? fill : x[0], fill = value->value)),
         Out self, In mask, Scalar value)
