// The exact remainder of one vector of each type.
#ifndef MS_CAST_V3_CPU_KERNELS_REMAINDER_H
#define MS_CAST_V3_CPU_KERNELS_REMAINDER_H

#include "elements.h"
#include "rounding.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// ---- Floats

// One step takes a quotient below this: 2^23 or 2^52.
template <class F>
constexpr LaneOf<F> kQuotientLimit = sizeof(LaneOf<F>) == 4 ? 0x1p23f : 0x1p52f;

// a mod b for magnitudes, given their rounded quotient. Its integer part is the true one or one
// more, so the difference lies within b of zero, where it is representable.
template <class F>
MS_CAST_V3_INLINE F Reduce(F a, F b, F quotient) {
  const F rest = SubtractProduct(a, Trunc(quotient), b);
  return rest + As<F>(Bits(b) & Bits(rest < 0));
}

// Any magnitudes at all, by long division: each step reduces by a multiple b * 2^k that is close
// enough to `a` for one quotient.
template <class F>
__attribute__((noinline)) F ReduceInSteps(F a, F b) {
  const F one = Splat<F>(1), infinity = Splat<F>(__builtin_inff());
  const BitsOf<F> valid = Bits(a < infinity) & Bits(b > 0);
  const BitsOf<F> active = valid & Bits(a >= b);
  F rest = active ? a : F{};
  const F divisor = active ? b : one;

  const F normal = divisor < one ? divisor * kQuotientLimit<F> : divisor;
  const F significand = As<F>((Bits(normal) & ~Bits(infinity)) | Bits(one));
  const F scale = significand * (2 / kQuotientLimit<F>);
  do {
    // The product can round only if it is below the divisor, and is then not used.
    const F multiple = AtLeast(As<F>(Bits(rest) & Bits(infinity)) * scale, divisor);
    rest = Reduce(rest, multiple, rest / multiple);
  } while (!All(rest < divisor));
  return active ? rest : valid ? a : Splat<F>(__builtin_nanf(""));
}

template <class F>
MS_CAST_V3_INLINE F FloatRemainder(F x, F y) {
  const F a = Abs(x), b = Abs(y);
  const F quotient = a / b;
  const F rest = Reduce(a, b, quotient);
  // Zero, infinite and NaN operands fail one of these too.
  const bool done = All(Bits(quotient < kQuotientLimit<F>) & Bits(rest < b));
  return WithSignOf(__builtin_expect(done, 1) ? rest : ReduceInSteps(a, b), x);
}

// ---- Integers
//
// The quotient of two integers that a float type holds never rounds across an integer, so its
// truncation is exact. Products wrap, which makes any quotient do for a zero divisor.

template <DType kType>
struct ShortRemainders {
  static constexpr int kStride = kFloatStride<kType>;
  static MS_CAST_V3_INLINE I32 Get(const char* x_at, const char* y_at) {
    const I32 x = LoadInteger<kType, 4>(x_at), y = LoadInteger<kType, 4>(y_at);
    return x - ToInt32InRange(ToFloat(x) / ToFloat(y)) * y;
  }
};

// Adding this to a double below 2^51 rounds it to an integer, which stands in the low bits.
constexpr double kIntegerAnchor = 0x1.8p52;

MS_CAST_V3_INLINE F64 ShortToDouble(I64 v) {
  return As<F64>(v + Bits(Splat<F64>(kIntegerAnchor))) - kIntegerAnchor;
}

// In the low half of each lane.
MS_CAST_V3_INLINE I64 Int32Quotients(const char* x, const char* y) {
  const F64 quotient = ShortToDouble(LoadInteger<DType::kInt32, 8>(x)) /
                       ShortToDouble(LoadInteger<DType::kInt32, 8>(y));
  return Bits(Trunc(quotient) + kIntegerAnchor);
}

MS_CAST_V3_INLINE U32 Int32Remainder(const char* x, const char* y) {
  constexpr int kHalf = kVectorBytes / 2;
  const I32 quotient = NarrowWrapping(Int32Quotients(x, y), Int32Quotients(x + kHalf, y + kHalf));
  return Load<U32>(x) - As<U32>(quotient) * Load<U32>(y);
}

__attribute__((noinline)) inline I64 Int64RemainderByLane(I64 x, I64 y) {
  for (int i = 0; i < kLanes<int64_t>; ++i) {
    if (y[i] != 0) x[i] = y[i] == -1 ? 0 : x[i] % y[i];  // The minimum over -1 would trap.
  }
  return x;
}

MS_CAST_V3_INLINE I64 Int64Remainder(I64 x, I64 y) {
  // Three roundings leave this within 3/8 of the true quotient, so the nearest integer is within 1
  // of it, and what that leaves over is smaller than the divisor, though maybe of the wrong sign.
  const F64 estimate = ToDouble(x) / ToDouble(y);
  if (__builtin_expect(!All(Abs(estimate) < 0x1p50), 0)) return Int64RemainderByLane(x, y);
  const I64 quotient = Bits(estimate + kIntegerAnchor) - Bits(Splat<F64>(kIntegerAnchor));
  const I64 rest = As<I64>(As<U64>(x) - As<U64>(quotient) * As<U64>(y));
  const U64 overshot = As<U64>((rest ^ x) < 0) & ~As<U64>(rest == 0);
  const U64 opposite = As<U64>((x ^ y) < 0);
  const U64 y_with_sign_of_x = (As<U64>(y) ^ opposite) - opposite;
  return As<I64>(As<U64>(rest) + (y_with_sign_of_x & overshot));
}

template <DType kType>
MS_CAST_V3_INLINE auto Remainder(const char* x, const char* y) {
  if constexpr (kType == DType::kFloat64) {
    return FloatRemainder(Load<F64>(x), Load<F64>(y));
  } else if constexpr (kType == DType::kFloat32) {
    return FloatRemainder(Load<F32>(x), Load<F32>(y));
  } else if constexpr (kIsFloat<kType>) {
    // A remainder is representable in its operands' type, so narrowing it rounds nothing.
    constexpr int kNext = kFloatStride<kType>;
    const F32 a = FloatRemainder(LoadFloat<kType>(x), LoadFloat<kType>(y));
    const F32 b = FloatRemainder(LoadFloat<kType>(x + kNext), LoadFloat<kType>(y + kNext));
    if constexpr (kType == DType::kFloat16) return NarrowToHalf(a, b);
    return NarrowSaturating(Bits(a) >> 16, Bits(b) >> 16);
  } else if constexpr (kType == DType::kInt64) {
    return Int64Remainder(Load<I64>(x), Load<I64>(y));
  } else if constexpr (kType == DType::kInt32) {
    return Int32Remainder(x, y);
  } else {
    // Nothing overflows; saturating narrows are merely the cheaper ones.
    constexpr Overflow kNarrow =
        kIsSigned<kType> ? Overflow::kSaturate : Overflow::kSaturateUnsigned;
    return Narrowed<kBytes<kType>, kNarrow, ShortRemainders<kType>>(x, y);
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_REMAINDER_H
