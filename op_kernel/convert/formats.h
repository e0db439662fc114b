// How values sit in lanes. Every type travels as the signed integer of its width, so that only a
// step which has made them safe ever shows them to a floating-point instruction.
#ifndef MS_CAST_V3_CONVERT_FORMATS_H
#define MS_CAST_V3_CONVERT_FORMATS_H

#include "../op_types.h"
#include "../vector/ops.h"

namespace ms_cast_v3 {

// For a static_assert that ends a chain of cases, so that nothing is dispatched by elimination.
template <DType...>
constexpr bool kHasNoRule = false;

template <int kBytes>
struct IntegerOfWidth;
template <>
struct IntegerOfWidth<1> {
  using Type = int8_t;
};
template <>
struct IntegerOfWidth<2> {
  using Type = int16_t;
};
template <>
struct IntegerOfWidth<4> {
  using Type = int32_t;
};
template <>
struct IntegerOfWidth<8> {
  using Type = int64_t;
};

template <DType kType>
using Storage = typename IntegerOfWidth<TypeTraits<kType>::kBytes>::Type;

template <DType kType>
using Lanes = Vec<Storage<kType>>;

constexpr int16_t kInt16Max = 0x7FFF;
constexpr int16_t kInt16Min = -kInt16Max - 1;
constexpr int32_t kInt32Max = 0x7FFFFFFF;

// Bit patterns of a float type. Without their sign, they order as the values do, NaN on top.
template <DType kType>
struct FloatFormat {
  static_assert(TypeTraits<kType>::kSpecials == Specials::kIeee, "the type has no infinity");
  using Bits = Storage<kType>;
  static constexpr int kFractionBits = TypeTraits<kType>::kDigits - 1;
  static constexpr int kBias = TypeTraits<kType>::kBias;
  static constexpr Bits kBinade = Bits{1} << kFractionBits;  // Added to a pattern, it doubles it.
  static constexpr Bits kMagnitudeMask = ~uint64_t{0} >> (65 - 8 * sizeof(Bits));
  static constexpr Bits kInfinity = kMagnitudeMask - (kBinade - 1);
  static constexpr Bits kLargest = kInfinity - 1;
  static constexpr Bits kQuietNan = kInfinity + kBinade / 2;
};

using Float16 = FloatFormat<DType::kFloat16>;
using Bfloat16 = FloatFormat<DType::kBfloat16>;
using Float32 = FloatFormat<DType::kFloat32>;

template <typename Format, int kExponent>
constexpr typename Format::Bits kPowerOfTwo = (Format::kBias + kExponent) * Format::kBinade;

constexpr int kBitsBelowBfloat16 = Float32::kFractionBits - Bfloat16::kFractionBits;
constexpr float kTwoTo32 = 4294967296.0f;

// Leaves only the sign bit in x.
template <typename Format, typename Bits>
__aicore__ inline void SplitSign(const Vec<Bits>& magnitude, const Vec<Bits>& x) {
  Extract(magnitude, x, Format::kMagnitudeMask);
  Sub(x, x, magnitude);
}

// A float32 magnitude's integer significand, as a float, and its exponent field; a subnormal's
// is 1.
__aicore__ inline void SplitFloat(const Ints& significand, const Ints& exponent,
                                  const Ints& magnitude) {
  Extract(exponent, magnitude, Float32::kInfinity);
  Max(exponent, exponent, Float32::kBinade);
  Sub(significand, magnitude, exponent);
  Add(significand, significand, Float32::kBinade);
  CastInPlace<float>(significand);
}

// 1 where x is not zero, else 0.
template <typename T>
__aicore__ inline void NonZero(const Vec<T>& y, const Vec<T>& x) {
  Clamp(y, x, -1, 1);
  Mul(y, y, y);
}

// All ones where x equals `value`, else zero.
template <typename T>
__aicore__ inline void EqualMask(const Vec<T>& y, const Vec<T>& x, Scalar<T> value) {
  Clamp(y, x, value - 1, value + 1);
  Add(y, y, -value);
  Mul(y, y, y);
  Add(y, y, -1);
}

// Turns infinity into the largest finite value, which is one below it.
template <typename Format, typename Bits>
__aicore__ inline void SaturateInfinity(const Vec<Bits>& y, const Vec<Bits>& spare) {
  Extract(spare, y, Format::kMagnitudeMask);
  EqualMask(spare, spare, Format::kInfinity);
  Add(y, y, spare);
}

// Integers as 16-bit lanes, in `room` if they were wider. They saturate, so each keeps its sign and
// stays zero or non-zero.
template <typename T>
__aicore__ inline Vec<int16_t> Condense(const Vec<T>& x, const Vec<int16_t>& room) {
  if constexpr (sizeof(T) == 2) {
    return x;
  } else {
    Cast(room, x);
    return room;
  }
}

// The chip converts 8-bit lanes only to and from half, which holds them all.
template <DType kSrc>
__aicore__ inline void BytesToHalf(const Vec<half>& y, const Vec<int8_t>& x) {
  if constexpr (kSrc == DType::kInt8) {
    Cast(y, x);
  } else {
    Cast(y, As<uint8_t>(x));
  }
  if constexpr (kSrc == DType::kBool) {
    Min(As<int16_t>(y), As<int16_t>(y), kPowerOfTwo<Float16, 0>);
  }
}

// Saturates, except that an unsigned target must not be given a negative value.
template <DType kDst>
__aicore__ inline void HalfToBytes(const Vec<int8_t>& y, const Vec<half>& x) {
  if constexpr (kDst == DType::kInt8) {
    Cast(y, x);
  } else {
    Cast(As<uint8_t>(y), x);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FORMATS_H
