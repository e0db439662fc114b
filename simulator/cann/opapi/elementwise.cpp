// Stand-ins for CANN's built-in elementwise operators.
#include <cmath>
#include <numeric>

#include "built_in.h"

using namespace ms_cast_v3::sim;

using In = const aclTensor*;
using Out = aclTensor*;
using Scalar = const aclScalar*;

// A formula over x[0], x[1], ..., the inputs' elements. Scalars are copied into it.
#define FORMULA(expression, ...) \
  [__VA_ARGS__]([[maybe_unused]] const Number* x) -> Number { return expression; }

#define UNARY(name, expression) \
  BUILT_IN(name, Elementwise({self}, out, FORMULA(expression, )), In self, Out out)

// `expression` is over a and b. The first entry takes b from a tensor, the second from a scalar.
#define BINARY(tensor_name, scalar_name, expression)                                               \
  static Number tensor_name(Number a, Number b) { return expression; }                             \
  BUILT_IN(tensor_name, Elementwise({self, other}, out, FORMULA(tensor_name(x[0], x[1]), )),       \
           In self, In other, Out out)                                                             \
  BUILT_IN(scalar_name, Elementwise({self}, out, FORMULA(tensor_name(x[0], b), b = other->value)), \
           In self, Scalar other, Out out)

static Work Fill(In self, Number value) { return Elementwise({}, self, FORMULA(value, value)); }

static Work AddScaled(In self, In other, Number scale, In out) {
  return Elementwise({self, other}, out, FORMULA(x[0] + scale * x[1], scale));
}

static Work AddConstant(In self, Number term, In out) {
  return Elementwise({self}, out, FORMULA(x[0] + term, term));
}

static Work Total(const Tensors& terms, In out) {
  return Elementwise(terms, out, FORMULA(std::accumulate(x + 1, x + n, x[0]), n = terms.size()));
}

BUILT_IN(InplaceZero, Fill(self, 0), Out self)
BUILT_IN(InplaceOne, Fill(self, 1), Out self)
BUILT_IN(InplaceFillScalar, Fill(self, value->value), Out self, Scalar value)
BUILT_IN(InplaceFillTensor, Elementwise({value}, self, FORMULA(x[0], )), Out self, In value)

UNARY(Abs, std::fabs(x[0]))
UNARY(Neg, -x[0])
UNARY(Round, std::rint(x[0]))
UNARY(Trunc, std::trunc(x[0]))
UNARY(Floor, std::floor(x[0]))
UNARY(Sqrt, std::sqrt(x[0]))
UNARY(Relu, x[0] < 0 ? 0 : x[0])
UNARY(IsFinite, std::isfinite(x[0]))
UNARY(LogicalNot, x[0] == 0)
BUILT_IN(RoundDecimals,
         Elementwise({self}, out,
                     FORMULA(std::rint(x[0] * scale) / scale, scale = std::pow(10.0L, decimals))),
         In self, int64_t decimals, Out out)

BINARY(Mul, Muls, (a * b))
BINARY(Div, Divs, a / b)
BINARY(EqTensor, EqScalar, a == b)
BINARY(NeTensor, NeScalar, a != b)
BINARY(LtTensor, LtScalar, a < b)
BINARY(LeTensor, LeScalar, a <= b)
BINARY(GtTensor, GtScalar, a > b)
BINARY(GeTensor, GeScalar, a >= b)
// In float32 and by the formula, as CANN's own is, so a test can tell which fmod has run.
BINARY(FmodTensor, FmodScalar, float(a) - std::trunc(float(a) / float(b)) * float(b))

BUILT_IN(Add, AddScaled(self, other, alpha->value, out), In self, In other, Scalar alpha, Out out)
BUILT_IN(Sub, AddScaled(self, other, -alpha->value, out), In self, In other, Scalar alpha, Out out)
BUILT_IN(InplaceAdd, AddScaled(self, other, alpha->value, self), Out self, In other, Scalar alpha)
BUILT_IN(Adds, AddConstant(self, alpha->value * other->value, out), In self, Scalar other,
         Scalar alpha, Out out)
BUILT_IN(Subs, AddConstant(self, -alpha->value * other->value, out), In self, Scalar other,
         Scalar alpha, Out out)
BUILT_IN(Sum, Total(terms->tensors, out), const aclTensorList* terms, Out out)

BUILT_IN(LogicalAnd, Elementwise({self, other}, out, FORMULA(x[0] != 0 && x[1] != 0, )), In self,
         In other, Out out)
BUILT_IN(LogicalOr, Elementwise({self, other}, out, FORMULA(x[0] != 0 || x[1] != 0, )), In self,
         In other, Out out)
BUILT_IN(SWhere, Elementwise({condition, self, other}, out, FORMULA(x[0] != 0 ? x[1] : x[2], )),
         In condition, In self, In other, Out out)
BUILT_IN(ThresholdBackward,
         Elementwise({gradient, self}, out, FORMULA(x[1] > limit ? x[0] : 0, limit = edge->value)),
         In gradient, In self, Scalar edge, Out out)
