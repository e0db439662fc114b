// What the table says of each type, and integers as vector lanes: loading and narrowing them.
#ifndef MS_CAST_V3_CPU_KERNELS_ELEMENTS_H
#define MS_CAST_V3_CPU_KERNELS_ELEMENTS_H

#include "../../op_kernel/op_types.h"
#include "../vector/vector.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

template <DType kType>
constexpr int kBytes = TypeTraits<kType>::kBytes;

template <DType kType>
constexpr int kDigits = TypeTraits<kType>::kDigits;

template <DType kType>
constexpr bool kIsFloat = TypeTraits<kType>::kKind == Kind::kFloat;

template <DType kType>
constexpr bool kIsSigned = TypeTraits<kType>::kKind == Kind::kSigned;

template <DType kType>
constexpr bool kIsInteger = kIsSigned<kType> || TypeTraits<kType>::kKind == Kind::kUnsigned;

template <DType kType>
constexpr int kBias = TypeTraits<kType>::kBias;

template <DType kType>
constexpr bool kHasInfinity = TypeTraits<kType>::kSpecials == Specials::kIeee;

// The exponents of the highest and the lowest bit that a finite value can have.
template <DType kType>
constexpr int HighestBit() {
  if constexpr (kIsFloat<kType>) {
    return (1 << (8 * kBytes<kType> - kDigits<kType>)) - 1 - kHasInfinity<kType> - kBias<kType>;
  } else {
    return kIsSigned<kType> ? kDigits<kType> : kDigits<kType> - 1;
  }
}

template <DType kType>
constexpr int kLowestBit = kIsFloat<kType> ? 2 - kBias<kType> - kDigits<kType> : 0;

// Whether a float type has every value of another type.
template <DType kWide, DType kType>
constexpr bool kHolds =
    kDigits<kType> <= kDigits<kWide> && kLowestBit<kType> >= kLowestBit<kWide> &&
    HighestBit<kType>() <= HighestBit<kWide>();

constexpr double PowerOfTwo(int exponent) {
  double power = 1;
  for (; exponent > 0; --exponent) power *= 2;
  for (; exponent < 0; ++exponent) power /= 2;
  return power;
}

template <DType kType>
constexpr double LargestFinite() {
  static_assert(kHasInfinity<kType>, "a format whose top exponent holds numbers has no rule yet");
  return (2 - PowerOfTwo(1 - kDigits<kType>)) * PowerOfTwo(HighestBit<kType>());
}

// A vector of elements in integer lanes of `kLaneBytes`. Floats come as their bit patterns.
template <DType kType, int kLaneBytes = kBytes<kType>>
MS_CAST_V3_INLINE Vec<Int<kLaneBytes>> LoadInteger(const char* from) {
  using Stored = Int<kBytes<kType>>;
  if constexpr (kLaneBytes == kBytes<kType>) {
    return Load<Vec<Stored>>(from);
  } else if constexpr (kIsSigned<kType>) {
    return LoadWidened<Int<kLaneBytes>, Stored>(from);
  } else {
    return LoadWidened<Int<kLaneBytes>, std::make_unsigned_t<Stored>>(from);
  }
}

// The bytes that one vector of 32-bit lanes covers in memory.
template <DType kType>
constexpr int kFloatStride = kLanes<float> * kBytes<kType>;

MS_CAST_V3_INLINE I32 NarrowSaturating(I64 a, I64 b) {
  const I32 low = NarrowWrapping(a, b);
  const I32 high = HighHalves(a, b);
  return high == (low >> 31) ? low : (high >> 31) ^ INT32_MAX;
}

// Whether every lane of both integer vectors lies in [-2^kHeld, 2^kHeld).
template <int kHeld, class V>
MS_CAST_V3_INLINE bool FitIn(V a, V b) {
  using Unsigned = Vec<std::make_unsigned_t<LaneOf<V>>>;
  constexpr LaneOf<Unsigned> kLimit = LaneOf<Unsigned>{1} << kHeld;
  const Unsigned biased = (As<Unsigned>(a) + kLimit) | (As<Unsigned>(b) + kLimit);
  return NoCommonBits(As<I64>(biased), As<I64>(Splat<Unsigned>(-2 * kLimit)));
}

enum class Overflow { kWrap, kSaturate, kSaturateUnsigned };

// One vector of `kLaneBytes` integers, narrowed from as many wider vectors as that takes.
// `Source::Get(from)` makes a wide vector out of `Source::kStride` bytes of each input.
template <int kLaneBytes, Overflow kOverflow, class Source, class... Inputs>
MS_CAST_V3_INLINE Vec<Int<kLaneBytes>> Narrowed(Inputs... from) {
  constexpr int kSourceBytes = sizeof(LaneOf<decltype(Source::Get(from...))>);
  if constexpr (kSourceBytes == kLaneBytes) {
    return Source::Get(from...);
  } else if constexpr (kLaneBytes == 1 && kSourceBytes >= 4 && kOverflow == Overflow::kWrap) {
    constexpr int kQuarter = Source::kStride * kSourceBytes / 4;
    return NarrowWrapping(Narrowed<4, kOverflow, Source>(from...),
                          Narrowed<4, kOverflow, Source>((from + kQuarter)...),
                          Narrowed<4, kOverflow, Source>((from + 2 * kQuarter)...),
                          Narrowed<4, kOverflow, Source>((from + 3 * kQuarter)...));
  } else {
    constexpr Overflow kEarlier = kOverflow == Overflow::kWrap ? kOverflow : Overflow::kSaturate;
    constexpr int kHalfway = Source::kStride * kSourceBytes / kLaneBytes / 2;
    const auto a = Narrowed<2 * kLaneBytes, kEarlier, Source>(from...);
    const auto b = Narrowed<2 * kLaneBytes, kEarlier, Source>((from + kHalfway)...);
    if constexpr (kOverflow == Overflow::kWrap) {
      return NarrowWrapping(a, b);
    } else if constexpr (kOverflow == Overflow::kSaturate) {
      return NarrowSaturating(a, b);
    } else {
      return NarrowSaturatingUnsigned(a, b);
    }
  }
}

// Rounds to nearest even, so it is exact for up to 53 significant bits.
MS_CAST_V3_INLINE F64 ToDouble(I64 v) {
  // Each half is planted in the significand of a power of two, 2^84 and 2^52; flipping the sign bit
  // biases the upper half by 2^63. Taking the three away is exact, so only the last sum rounds.
  const F64 high = As<F64>((As<U64>(v) >> 32) ^ 0x4530000080000000U);
  const F64 low = As<F64>((v & 0xFFFFFFFF) | 0x4330000000000000);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_ELEMENTS_H
