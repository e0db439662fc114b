// Stand-ins for CANN's elementwise arithmetic, comparisons and selections.
#include <cmath>

#include "call.h"

using namespace ms_cast_v3::sim;

Work ms_cast_v3::sim::Fill(In self, Number value) {
  return Selection({value}, self, FORMULA(x[0]));
}

namespace {

Number Power(Number base, Number exponent) {
  const Number exact = std::pow(base, exponent);
  return exponent == std::trunc(exponent) && std::fabs(exponent) <= 3 ? exact : Nearly(exact);
}

// The modes are none, towards zero and downwards.
Number Quotient(const Number* x) {
  const Number exact = x[0] / x[1];
  return x[2] == 0 ? exact : x[2] == 1 ? std::trunc(exact) : std::floor(exact);
}

Number Remainder(Number a, Number b) { return a - std::floor(a / b) * b; }

// By bisection. Beyond 6, the error function is 1 to every digit.
Number InverseErf(Number y) {
  if (!(std::fabs(y) < 1)) return std::fabs(y) == 1 ? y * INFINITY : NAN;
  if (std::fabs(y) < 0x1p-20L) return y / M_2_SQRTPI;
  Number x = 0;
  for (Number step = 4; step > 0x1p-50L; step /= 2) x += std::erf(x) < y ? step : -step;
  return x;
}

// Whether the chip's maximum and minimum keep a NaN is not documented, so these drop it.
template <typename Bound>
Work Clamp(In self, Bound least, Bound most, In out) {
  return Elementwise({self, Or(least, -INFINITY), Or(most, INFINITY)}, out,
                     FORMULA(std::fmin(std::fmax(x[0], x[1]), x[2])));
}

Work AddAll(const Tensors& terms, In out) {
  return {TensorsIn({out}, terms), [=] {
            Array total(DimsOf(out));
            for (In term : terms) total = total + KeptOperands({term}).Load()[0];
            total.StoreIn(out);
          }};
}

// CANN selects int32 as float32.
Work Where(In condition, In self, In other, In out) {
  const bool int32 = out->GetDataType() == ge::DT_INT32;
  return Selection({self, other, condition, int32}, out,
                   FORMULA(x[3] != 0 ? static_cast<float>(x[x[2] == 0]) : x[x[2] == 0]));
}

Work MaskedFill(In self, In mask, Operand value) {
  return Selection({self, mask, value}, self, FORMULA(x[1] != 0 ? x[2] : x[0]));
}

// x is two arrays of vectors with three elements, and their axis.
Arrays Cross(const Array* x) {
  const Dims dims = Broadcast(x[0].dims, x[1].dims), next = {1, 2, 0}, previous = {2, 0, 1};
  const auto turned = [&](int i, const Dims& order) {
    return Along(BroadcastTo(x[i], dims), AxisOf(x[2].Value(), dims.size()), order);
  };
  return {turned(0, next) * turned(1, previous) - turned(0, previous) * turned(1, next)};
}

// The gradient x[0] goes to x[1] where `first` is 1, and elsewhere to x[2].
void GiveToWinner(const Call& call, const Array& first) {
  call.Give({SumTo(call[0] * first, call[1].dims), SumTo(call[0] * (1.0 - first), call[2].dims)});
}

constexpr Types kFillable = OnCore(kFloats | kInt8 | kInt32 | kInt64 | kBool);
constexpr Types kMaskable = OnCore(kFloats | kInt8 | kInt32 | kBool, kInt64);
constexpr Types kBits = kIntegers | kBool;

}  // namespace

// The first entry takes x[1] from a tensor, and the second from a scalar.
#define BINARY(tensor_name, scalar_name, types, ...)                                           \
  OF_TWO(tensor_name, types, __VA_ARGS__)                                                      \
  OPERATOR(scalar_name, types, Elementwise({self, other}, out, FORMULA(__VA_ARGS__)), In self, \
           Scalar other, Out out)

#define BINARY_OR_IN_PLACE(tensor_name, scalar_name, types, ...)                                \
  BINARY(tensor_name, scalar_name, types, __VA_ARGS__)                                          \
  OPERATOR(Inplace##tensor_name, types, Elementwise({self, other}, self, FORMULA(__VA_ARGS__)), \
           Out self, In other)                                                                  \
  OPERATOR(Inplace##scalar_name, types, Elementwise({self, other}, self, FORMULA(__VA_ARGS__)), \
           Out self, Scalar other)

// The entry and its form in place, for a formula of self and two more arguments.
#define TERNARY(name, types, Second, Third, formula)                                           \
  OPERATOR(name, types, Elementwise({self, b, c}, out, formula), In self, Second b, Third c,   \
           Out out)                                                                            \
  OPERATOR(Inplace##name, types, Elementwise({self, b, c}, self, formula), Out self, Second b, \
           Third c)

// The same with two tensors and a scalar.
#define ADD_SCALED(name, types, formula)                                                          \
  OPERATOR(name, types, Elementwise({self, b, c, scale}, out, formula), In self, In b, In c,      \
           Scalar scale, Out out)                                                                 \
  OPERATOR(Inplace##name, types, Elementwise({self, b, c, scale}, self, formula), Out self, In b, \
           In c, Scalar scale)

OPERATOR(InplaceZero, OnCore(kBroadcastable), Fill(self, 0), Out self)
OPERATOR(InplaceOne, OnCore(kFloats | kBytes | kInt32), Fill(self, 1), Out self)
OPERATOR(InplaceFillScalar, kFillable, Selection({value}, self, FORMULA(x[0])), Out self,
         Scalar value)
OPERATOR(InplaceFillTensor, kFillable, Selection({self, value}, self, FORMULA(x[1])), Out self,
         In value)
OPERATOR(InplaceMaskedFillTensor, kMaskable, MaskedFill(self, mask, value), Out self, In mask,
         In value)
OPERATOR(InplaceMaskedFillScalar, kMaskable, MaskedFill(self, mask, value), Out self, In mask,
         Scalar value)
OPERATOR(SWhere, OnCore(kFloats | kBytes | kInt32 | kInt64), Where(condition, self, other, out),
         In condition, In self, In other, Out out)

// These test bits.
OPERATOR(IsFinite, kEveryType, Selection({self}, out, FORMULA(std::isfinite(x[0]))), In self,
         Out out)
OPERATOR(IsInf, kFloats, Selection({self}, out, FORMULA(std::isinf(x[0]) != 0)), In self, Out out)
OPERATOR(IsNegInf, kCopyable, Selection({self}, out, FORMULA(x[0] == -INFINITY)), In self, Out out)

UNARY(Abs, kEveryType, std::fabs(x[0]))
UNARY(Sign, kReals | kInt32 | kInt64 | kBool, (x[0] > 0) - (x[0] < 0))
UNARY(Neg, kReals | kInt8 | kInt32 | kInt64, -x[0])
UNARY(Round, kReals | kInt32 | kInt64, std::rint(x[0]))
UNARY(Trunc, kFloats, std::trunc(x[0]))
UNARY(Frac, kFloats | kIntegers, x[0] - std::trunc(x[0]))
UNARY(Ceil, kReals, std::ceil(x[0]))
UNARY_OR_IN_PLACE(Floor, kNumbers, std::floor(x[0]))
OPERATOR(RoundDecimals, kReals | kInt32 | kInt64,
         Elementwise({self, std::pow(10.0L, decimals)}, out,
                     FORMULA(std::rint(x[0] * x[1]) / x[1])),
         In self, int64_t decimals, Out out)

OPERATOR(Clamp, kNumbers, Clamp(self, least, most, out), In self, Scalar least, Scalar most,
         Out out)
OPERATOR(ClampTensor, kNumbers, Clamp(self, least, most, out), In self, In least, In most, Out out)
OPERATOR(ClampMin, kNumbers, Clamp<Scalar>(self, least, nullptr, out), In self, Scalar least,
         Out out)
TERNARY(Hardtanh, kNumbers, Scalar, Scalar, FORMULA(std::fmin(std::fmax(x[0], x[1]), x[2])))
OF_TWO(Maximum, kEveryType, std::fmax(x[0], x[1]))
OF_TWO(Minimum, kEveryType, std::fmin(x[0], x[1]))

UNARY_OR_IN_PLACE(Sqrt, kEveryType, Nearly(std::sqrt(x[0])))
UNARY(Rsqrt, kEveryType, Nearly(1 / std::sqrt(x[0])))
UNARY(Reciprocal, kEveryType, Nearly(1 / x[0]))
UNARY_OR_IN_PLACE(Exp, kReals | kBool | kInt64, Nearly(std::exp(x[0])))
UNARY(Exp2, kEveryType, Nearly(std::exp2(x[0])))
UNARY(Expm1, kFloats | kBool | kInt64, Nearly(std::expm1(x[0])))
UNARY_OR_IN_PLACE(Log, kEveryType, Nearly(std::log(x[0])))
UNARY(Log2, kEveryType, Nearly(std::log2(x[0])))
UNARY(Log10, kEveryType, Nearly(std::log10(x[0])))
UNARY(Log1p, kEveryType, Nearly(std::log1p(x[0])))
UNARY(Erf, kReals | kBool | kInt64, Nearly(std::erf(x[0])))
UNARY(Erfc, kReals | kBool | kInt64, Nearly(std::erfc(x[0])))
UNARY_OR_IN_PLACE(Erfinv, kCopyable, Nearly(InverseErf(x[0])))
UNARY(Sinc, kEveryType, x[0] == 0 ? 1 : Nearly(std::sin(M_PI * x[0]) / (M_PI * x[0])))
UNARY(Sin, kEveryType, Nearly(std::sin(x[0])))
UNARY(Cos, kEveryType, Nearly(std::cos(x[0])))
UNARY(Tan, kEveryType, Nearly(std::tan(x[0])))
UNARY(Asin, kEveryType, Nearly(std::asin(x[0])))
UNARY(Acos, kEveryType, Nearly(std::acos(x[0])))
UNARY(Atan, kEveryType, Nearly(std::atan(x[0])))
UNARY(Sinh, kEveryType, Nearly(std::sinh(x[0])))
UNARY(Cosh, kEveryType, Nearly(std::cosh(x[0])))
UNARY(Asinh, kEveryType, Nearly(std::asinh(x[0])))
UNARY(Acosh, kEveryType, Nearly(std::acosh(x[0])))
UNARY(Atanh, kEveryType, Nearly(std::atanh(x[0])))
OF_TWO(Atan2, kEveryType, Nearly(std::atan2(x[0], x[1])))
OF_TWO(LogAddExp, kEveryType,
       Nearly(std::fmax(x[0], x[1]) + std::log1p(std::exp(-std::fabs(x[0] - x[1])))))
OF_TWO(LogAddExp2, kEveryType,
       Nearly(std::fmax(x[0], x[1]) + std::log2(1 + std::exp2(-std::fabs(x[0] - x[1])))))
OPERATOR(XLogYScalarSelf, kCopyable,
         Elementwise({other, self}, out, FORMULA(x[1] == 0 ? 0 : Nearly(x[1] * std::log(x[0])))),
         Scalar self, In other, Out out)
BINARY(XLogYTensor, XLogYScalarOther, kCopyable, x[0] == 0 ? 0 : Nearly(x[0] * std::log(x[1])))

TERNARY(Add, kEveryType, In, Scalar, FORMULA(x[0] + x[2] * x[1]))
TERNARY(Adds, kEveryType, Scalar, Scalar, FORMULA(x[0] + x[2] * x[1]))
TERNARY(Sub, kEveryType, In, Scalar, FORMULA(x[0] - x[2] * x[1]))
TERNARY(Subs, kEveryType, Scalar, Scalar, FORMULA(x[0] - x[2] * x[1]))
TERNARY(Lerp, kFloats, In, In, FORMULA(x[0] + x[2] * (x[1] - x[0])))
TERNARY(Lerps, kFloats, In, Scalar, FORMULA(x[0] + x[2] * (x[1] - x[0])))
TERNARY(DivMod, kEveryType, In, int, Quotient)
TERNARY(DivMods, kEveryType, Scalar, int, Quotient)
ADD_SCALED(Addcmul, kNumbers & ~kInt16, FORMULA(x[0] + x[3] * x[1] * x[2]))
ADD_SCALED(Addcdiv, kReals | kInt64, FORMULA(x[0] + x[3] * x[1] / x[2]))
BINARY_OR_IN_PLACE(Mul, Muls, kEveryType, x[0] * x[1])
BINARY_OR_IN_PLACE(Div, Divs, kEveryType, x[0] / x[1])
BINARY_OR_IN_PLACE(FloorDivide, FloorDivides, kEveryType, std::floor(x[0] / x[1]))
BINARY_OR_IN_PLACE(RemainderTensorTensor, RemainderTensorScalar, kReals | kInt32 | kInt64,
                   Remainder(x[0], x[1]))
OPERATOR(RemainderScalarTensor, kReals | kInt32 | kInt64,
         Elementwise({other, self}, out, FORMULA(Remainder(x[1], x[0]))), Scalar self, In other,
         Out out)
// In float32 and by the formula, as CANN's own is, so a test can tell which fmod has run.
BINARY(FmodTensor, FmodScalar, kReals | kBytes | kInt32 | kInt64,
       float(x[0]) - std::trunc(float(x[0]) / float(x[1])) * float(x[1]))
BINARY(PowTensorTensor, PowTensorScalar, kEveryType, Power(x[0], x[1]))
OPERATOR(PowScalarTensor, kEveryType,
         Elementwise({exponent, base}, out, FORMULA(Power(x[1], x[0]))), Scalar base, In exponent,
         Out out)
OPERATOR(LinalgCross, OnCore(0, kNumbers), Computed({self, other, axis}, {out}, Cross), In self,
         In other, int64_t axis, Out out)
OPERATOR(Sum, kFloats | kBytes | kInt32, AddAll(terms->tensors, out), List terms, Out out)

// A 310P compares floats by arithmetic, so a NaN counts as a number.
BINARY(EqTensor, EqScalar, kEveryType, x[0] == x[1])
BINARY(NeTensor, NeScalar, kEveryType, x[0] != x[1])
BINARY(LtTensor, LtScalar, kEveryType, x[0] < x[1])
BINARY(LeTensor, LeScalar, kEveryType, x[0] <= x[1])
BINARY(GtTensor, GtScalar, kEveryType, x[0] > x[1])
BINARY(GeTensor, GeScalar, kNumbers, x[0] >= x[1])
OPERATOR(IsClose, kEveryType,
         Elementwise({self, other, relative, absolute}, out,
                     FORMULA(std::fabs(x[0] - x[1]) <= x[3] + x[2] * std::fabs(x[1]))),
         In self, In other, double relative, double absolute, bool, Out out)

UNARY(LogicalNot, kEveryType, x[0] == 0)
OF_TWO(LogicalAnd, kEveryType, x[0] != 0 && x[1] != 0)
OF_TWO(LogicalOr, kEveryType, x[0] != 0 || x[1] != 0)
OF_TWO(LogicalXor, kEveryType, (x[0] != 0) != (x[1] != 0))
BINARY(BitwiseAndTensor, BitwiseAndScalar, kBits, int64_t(x[0]) & int64_t(x[1]))
BINARY(BitwiseOrTensor, BitwiseOrScalar, kBits, int64_t(x[0]) | int64_t(x[1]))
BINARY(BitwiseXorTensor, BitwiseXorScalar, kBits, int64_t(x[0]) ^ int64_t(x[1]))
OPERATOR(BitwiseNot, kBits,
         Elementwise({self, self->GetDataType() == ge::DT_BOOL ? 1 : -1}, out,
                     FORMULA(x[1] - x[0])),
         In self, Out out)

// A gradient's first input is the result or the argument, and its second is the gradient.
SINGLE_OPERATORS(
    {"ZerosLike", {OnCore(kBroadcastable), DO(Fill(call.out[0], 0))}},
    {"OnesLike", {OnCore(kFloats | kBytes | kInt32), DO(Fill(call.out[0], 1))}},
    {"Fill", {kFillable, DO(Selection({call.in.at(1)}, call.out[0], FORMULA(x[0])))}},
    {"IsNan",
     {OnCore(0, kBool), DO(Selection({INPUTS_1}, call.out[0], FORMULA(std::isnan(x[0]))))}},
    {"AddN", {kNumbers, DO(AddAll(call.in, call.out[0]))}},
    {"AssignAdd", {kNumbers, EACH(2, x[0] + x[1])}},
    {"AssignSub", {kNumbers, EACH(2, x[0] - x[1])}},
    {"Addcmul", {kFloats | kBytes | kInt32, EACH(4, x[0] + x[3] * x[1] * x[2])}},
    {"Addcdiv", {kFloats, EACH(4, x[0] + x[3] * x[1] / x[2])}},
    {"Sub", {kNumbers, EACH(2, x[0] - x[1])}}, {"RealDiv", {kReals, EACH(2, x[0] / x[1])}},
    {"FloorMod", {kNumbers, EACH(2, Remainder(x[0], x[1]))}},
    {"SquaredDifference", {kFloats | kInt32, EACH(2, (x[0] - x[1]) * (x[0] - x[1]))}},
    {"AbsGrad", {kFloats, EACH(2, x[1] * ((x[0] > 0) - (x[0] < 0)))}},
    {"SqrtGrad", {kReals, EACH(2, x[1] / (2 * x[0]))}},
    {"RsqrtGrad", {kReals, EACH(2, -x[1] * x[0] * x[0] * x[0] / 2)}},
    {"ReciprocalGrad", {kFloats, EACH(2, -x[1] * x[0] * x[0])}},
    {"MaximumGrad", {kFloats | kInt32, RUN(GiveToWinner(call, ZIP(call[1], call[2], a >= b)))}},
    {"MinimumGrad", {kFloats | kInt32, RUN(GiveToWinner(call, ZIP(call[1], call[2], a <= b)))}})
