// Every conversion, written once. Each reads the elements for one output vector (or one Pair).
#ifndef MS_CAST_V3_CPU_KERNELS_CONVERT_H
#define MS_CAST_V3_CPU_KERNELS_CONVERT_H

#include "elements.h"
#include "rounding.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// ---- To and from bool

// Lanes that are zero exactly where the element is: all but a float's sign bit.
template <DType kSrc>
struct Magnitudes {
  static constexpr int kStride = kVectorBytes;
  static MS_CAST_V3_INLINE auto Get(const char* from) {
    using Lane = Int<kBytes<kSrc>>;
    if constexpr (kIsFloat<kSrc>) {
      return LoadInteger<kSrc>(from) & static_cast<Lane>(UINT64_MAX >> (65 - 8 * sizeof(Lane)));
    } else {
      return LoadInteger<kSrc>(from);
    }
  }
};

template <>
struct Magnitudes<DType::kInt64> {
  static constexpr int kStride = 2 * kVectorBytes;
  static MS_CAST_V3_INLINE I32 Get(const char* from) {
    const I64 a = Load<I64>(from), b = Load<I64>(from + kVectorBytes);
    return NarrowWrapping(a, b) | HighHalves(a, b);
  }
};

template <DType kSrc>
MS_CAST_V3_INLINE U8 ToBool(const char* from) {
  return AtMost(As<U8>(Narrowed<1, Overflow::kSaturate, Magnitudes<kSrc>>(from)), Splat<U8>(1));
}

template <DType kDst>
MS_CAST_V3_INLINE auto FromBool(const char* from) {
  constexpr int kExponentBits = 8 * kBytes<kDst> - kDigits<kDst>;
  // A float's 1 is the exponent's bias above an empty fraction.
  constexpr Int<kBytes<kDst>> kOne =
      kIsFloat<kDst> ? ((1 << (kExponentBits - 1)) - 1) << (kDigits<kDst> - 1) : 1;
  return ~Bits(LoadInteger<DType::kBool, kBytes<kDst>>(from) == 0) & kOne;
}

// ---- To integers

template <DType kDst, bool kSaturate>
constexpr Overflow kOverflowOf = !kSaturate        ? Overflow::kWrap
                                 : kIsSigned<kDst> ? Overflow::kSaturate
                                                   : Overflow::kSaturateUnsigned;

template <DType kSrc>
struct Integers {
  static constexpr int kStride = kVectorBytes;
  static MS_CAST_V3_INLINE auto Get(const char* from) { return LoadInteger<kSrc>(from); }
};

template <DType kSrc, DType kDst, bool kSaturate>
MS_CAST_V3_INLINE auto IntegerToInteger(const char* from) {
  if constexpr (kBytes<kSrc> > kBytes<kDst>) {
    return Narrowed<kBytes<kDst>, kOverflowOf<kDst, kSaturate>, Integers<kSrc>>(from);
  } else if constexpr (kSaturate && kSrc == DType::kInt8 && kDst == DType::kUint8) {
    return AtLeast(Load<I8>(from), I8{});
  } else if constexpr (kSaturate && kSrc == DType::kUint8 && kDst == DType::kInt8) {
    return AtMost(Load<U8>(from), Splat<U8>(INT8_MAX));
  } else {
    return LoadInteger<kSrc, kBytes<kDst>>(from);
  }
}

template <DType kSrc, Rounding kMode, bool kLowBitsOnly>
struct RoundedToInt32 {
  static constexpr int kStride = kFloatStride<kSrc>;
  static MS_CAST_V3_INLINE I32 Get(const char* from) {
    const F32 v = RoundBeforeTruncating<kMode>(LoadFloat<kSrc>(from));
    return kLowBitsOnly ? ToInt32LowBits(v) : ToInt32(v);
  }
};

// Truncates and clamps; NaN gives 0.
MS_CAST_V3_INLINE Pair<I64> ToInt64(F32 v) {
  if (__builtin_expect(All(Abs(v) < 0x1p31f), 1)) return Widen(ToInt32InRange(v));
  // Lower the exponent until the value fits an int32, convert, and shift back. Beyond 2^63 it still
  // does not fit and clamps; INT32_MAX, which no float equals, then needs the low bits filled.
  const I32 bits = Bits(v) & (v == v);
  const I32 shift = Clamp(((bits >> 23) & 0xFF) - (127 + 30), 0, 32);
  const I32 leading = ToInt32(As<F32>(bits - (shift << 23)));
  const Pair<I64> wide = Widen(leading), by = Widen(shift), full = Widen(leading == INT32_MAX);
  return {As<I64>(As<U64>(wide.first) << As<U64>(by.first) | As<U64>(full.first) >> 32),
          As<I64>(As<U64>(wide.second) << As<U64>(by.second) | As<U64>(full.second) >> 32)};
}

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto FloatToInteger(const char* from) {
  if constexpr (kDst == DType::kInt64) {
    return ToInt64(RoundBeforeTruncating<kMode>(LoadFloat<kSrc>(from)));
  } else {
    using Source = RoundedToInt32<kSrc, kMode, !kSaturate && kDst != DType::kInt32>;
    return Narrowed<kBytes<kDst>, kOverflowOf<kDst, kSaturate>, Source>(from);
  }
}

// ---- To floats

// An integer too long for a float type with `kHeld` digits loses its lowest bits to a sticky bit,
// far below where float32 and bfloat16 round. The float type then holds it exactly.
template <int kHeld, class V>
MS_CAST_V3_INLINE V ShortenTo(V v) {
  using Unsigned = Vec<std::make_unsigned_t<LaneOf<V>>>;
  constexpr LaneOf<Unsigned> kLimit = LaneOf<Unsigned>{1} << kHeld;
  const V excess = As<V>((As<Unsigned>(v) + kLimit) >> (kHeld + 1));
  return excess == 0 ? v : FoldIntoStickyBit<8 * sizeof(LaneOf<V>) - kHeld>(v);
}

template <DType kDst>
MS_CAST_V3_INLINE F64 Int64ToDouble(I64 v) {
  constexpr int kExtraDigits = kDigits<DType::kFloat64> - kDigits<DType::kFloat32>;
  const F64 wide = ToDouble(ShortenTo<kDigits<DType::kFloat64>>(v));
  return kDst == DType::kBfloat16 ? As<F64>(FoldIntoStickyBit<kExtraDigits>(Bits(wide))) : wide;
}

template <DType kDst>
MS_CAST_V3_INLINE F32 Int64ForRounding(I64 a, I64 b) {
  if constexpr (kDst == DType::kFloat16) return ToFloat(NarrowSaturating(a, b));
  constexpr DType kShortcut = kDst == DType::kFloat32 ? DType::kInt32 : DType::kFloat32;
  if (__builtin_expect(FitIn<kDigits<kShortcut>>(a, b), 1)) return ToFloat(NarrowWrapping(a, b));
  return NarrowToFloat(Int64ToDouble<kDst>(a), Int64ToDouble<kDst>(b));
}

template <DType kDst>
MS_CAST_V3_INLINE F32 Float64ForRounding(I64 a, I64 b) {
  // Two digits more than float16 has are enough, and float32 holds that few wherever it matters.
  constexpr int kSpare =
      kDst == DType::kFloat32 ? 0 : kDigits<DType::kFloat64> - (kDigits<DType::kFloat16> + 2);
  return NarrowToFloat(As<F64>(FoldIntoStickyBit<kSpare>(a)),
                       As<F64>(FoldIntoStickyBit<kSpare>(b)));
}

// Elements as float32 values that round to `kDst` as the elements themselves would. An integer that
// float32 must round overflows float16 either way, so only bfloat16 could suffer from two
// roundings.
template <DType kSrc, DType kDst>
MS_CAST_V3_INLINE Pair<F32> LoadForRounding(const char* from) {
  const char* const next = from + kFloatStride<kSrc>;
  if constexpr (kBytes<kSrc> == 8) {
    const I64 a = Load<I64>(from), b = Load<I64>(from + kVectorBytes);
    const I64 c = Load<I64>(next), d = Load<I64>(next + kVectorBytes);
    if constexpr (kIsFloat<kSrc>)
      return {Float64ForRounding<kDst>(a, b), Float64ForRounding<kDst>(c, d)};
    return {Int64ForRounding<kDst>(a, b), Int64ForRounding<kDst>(c, d)};
  } else if constexpr (kIsFloat<kSrc>) {
    return {LoadFloat<kSrc>(from), LoadFloat<kSrc>(next)};
  } else {
    constexpr int kHeld = kDigits<DType::kFloat32>;
    const I32 a = LoadInteger<kSrc, 4>(from), b = LoadInteger<kSrc, 4>(next);
    if constexpr (kDst == DType::kBfloat16 && kDigits<kSrc> > kHeld) {
      if (__builtin_expect(!FitIn<kHeld>(a, b), 0))
        return {ToFloat(ShortenTo<kHeld>(a)), ToFloat(ShortenTo<kHeld>(b))};
    }
    return {ToFloat(a), ToFloat(b)};
  }
}

template <DType kType>
constexpr float kLargestFinite = kType == DType::kFloat16    ? 0x1.ffcp15f
                                 : kType == DType::kBfloat16 ? 0x1.fep127f
                                                             : 0x1.fffffep127f;

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto ToFloatType(const char* from) {
  Pair<F32> v = LoadForRounding<kSrc, kDst>(from);
  if constexpr (kSaturate) {
    constexpr float kLimit = kLargestFinite<kDst>;
    v = {Clamp(v.first, -kLimit, kLimit), Clamp(v.second, -kLimit, kLimit)};
  }
  if constexpr (kDst == DType::kFloat16) {
    return ToFloat16<kMode>(v.first, v.second);
  } else if constexpr (kDst == DType::kBfloat16 && !kIsFloat<kSrc> && kMode == Rounding::kRint) {
    return ToBfloat16<Rounding::kTrunc, false>(RoundIntegerToBfloat16(v.first),
                                               RoundIntegerToBfloat16(v.second));
  } else if constexpr (kDst == DType::kBfloat16) {
    return ToBfloat16<kMode, kIsFloat<kSrc>>(v.first, v.second);
  } else {
    return v;
  }
}

template <DType kSrc>
MS_CAST_V3_INLINE F64 ToFloat64(const char* from) {
  if constexpr (kSrc == DType::kInt64) return ToDouble(Load<I64>(from));
  F64 wide{};
  for (int i = 0; i < kLanes<double>; ++i) wide[i] = Load<float>(from + i * sizeof(float));
  return wide;
}

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto Convert(const char* from) {
  if constexpr (kDst == DType::kBool) {
    return ToBool<kSrc>(from);
  } else if constexpr (kSrc == kDst && !kSaturate) {
    return LoadInteger<kSrc>(from);
  } else if constexpr (kSrc == DType::kBool) {
    return FromBool<kDst>(from);
  } else if constexpr (kDst == DType::kFloat64) {
    return ToFloat64<kSrc>(from);
  } else if constexpr (kIsFloat<kDst>) {
    return ToFloatType<kSrc, kDst, kMode, kSaturate>(from);
  } else if constexpr (kIsFloat<kSrc>) {
    return FloatToInteger<kSrc, kDst, kMode, kSaturate>(from);
  } else {
    return IntegerToInteger<kSrc, kDst, kSaturate>(from);
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_CONVERT_H
