// Every conversion, written once. Each reads the elements for one output vector (or one Pair).
#ifndef MS_CAST_V3_CPU_KERNELS_CONVERT_H
#define MS_CAST_V3_CPU_KERNELS_CONVERT_H

#include "formats.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// ---- To and from bool

// Lanes that are zero exactly where the element is: all but a float's sign bit.
template <DType kSrc>
struct Magnitudes {
  static constexpr int kStride = kBytes<kSrc> == 8 ? 2 * kVectorBytes : kVectorBytes;
  static MS_CAST_V3_INLINE auto Get(const char* from) {
    if constexpr (kBytes<kSrc> == 8) {
      const I64 a = Load<I64>(from), b = Load<I64>(from + kVectorBytes);
      return NarrowWrapping(a, b) | WithoutSign(HighHalves(a, b));
    } else {
      return WithoutSign(LoadInteger<kSrc>(from));
    }
  }

  template <class V>
  static MS_CAST_V3_INLINE V WithoutSign(V v) {
    using Lane = LaneOf<V>;
    return kIsFloat<kSrc> ? v & static_cast<Lane>(UINT64_MAX >> (65 - 8 * sizeof(Lane))) : v;
  }
};

template <DType kSrc>
MS_CAST_V3_INLINE U8 ToBool(const char* from) {
  return AtMost(As<U8>(Narrowed<1, Overflow::kSaturate, Magnitudes<kSrc>>(from)), Splat<U8>(1));
}

template <DType kDst>
MS_CAST_V3_INLINE auto FromBool(const char* from) {
  // A float's 1 is the exponent's bias above an empty fraction.
  constexpr Int<kBytes<kDst>> kOne =
      kIsFloat<kDst> ? int64_t{kBias<kDst>} << (kDigits<kDst> - 1) : 1;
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
    if constexpr (kIsDouble<kSrc>) {
      const Pair<F64> v = DecodePair<kSrc>(from);
      return NarrowToInt32(InRange(v.first), InRange(v.second));
    } else {
      const F32 v = Rule<kMode>::BeforeTruncating(Format<kSrc>::Decode(from));
      return kLowBitsOnly ? ToInt32LowBits(v) : ToInt32(v);
    }
  }

  static MS_CAST_V3_INLINE F64 InRange(F64 v) {
    const F64 number = As<F64>(Bits(v) & Bits(v == v));
    return Clamp(Rule<kMode>::BeforeTruncating(number), INT32_MIN, INT32_MAX);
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

// The significand, with its hidden bit at the top of the lane, is shifted down by the exponent.
MS_CAST_V3_INLINE I64 ToInt64(F64 v) {
  constexpr int kFraction = kDigits<DType::kFloat64> - 1;
  const U64 bits = As<U64>(v), negative = As<U64>(Bits(v) < 0);
  const U64 significand = bits << (63 - kFraction) | uint64_t{1} << 63;
  const U64 shifted = significand >> ((kBias<DType::kFloat64> + 63 - (bits >> kFraction)) & 63);
  const U64 magnitude = shifted & As<U64>(Abs(v) >= 1);
  return As<I64>(Abs(v) >= 0x1p63 ? negative ^ INT64_MAX : (magnitude ^ negative) - negative);
}

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto FloatToInteger(const char* from) {
  if constexpr (kDst == DType::kInt64) {
    return ToInt64(Rule<kMode>::BeforeTruncating(Format<kSrc>::Decode(from)));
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

template <DType kDst, Rounding kMode>
MS_CAST_V3_INLINE F32 DoublesForRounding(Pair<F64> v) {
  if constexpr (kDst == DType::kFloat32) {
    return As<F32>(Rule<kMode>::Narrow(v.first, v.second));
  } else if constexpr (kMode == Rounding::kRint) {
    // Two digits more than the target has are enough. float32 holds that few wherever the nearest
    // value is neither zero nor infinite.
    constexpr int kSpare = kDigits<DType::kFloat64> - (kDigits<kDst> + 2);
    return NarrowToFloat(As<F64>(FoldIntoStickyBit<kSpare>(Bits(v.first))),
                         As<F64>(FoldIntoStickyBit<kSpare>(Bits(v.second))));
  } else {
    return As<F32>(Rule<Rounding::kOdd>::Narrow(v.first, v.second));
  }
}

// Elements as float32 values that round to `kDst` as the elements themselves would. An integer that
// float32 must round overflows float16 either way, so only bfloat16 could suffer from two
// roundings.
template <DType kSrc, DType kDst, Rounding kMode>
MS_CAST_V3_INLINE Pair<F32> LoadForRounding(const char* from) {
  static_assert(kIsFloat<kSrc> || kMode == Rounding::kRint, "integers only round to nearest");
  const char* const next = from + kFloatStride<kSrc>;
  if constexpr (kIsDouble<kSrc>) {
    return {DoublesForRounding<kDst, kMode>(DecodePair<kSrc>(from)),
            DoublesForRounding<kDst, kMode>(DecodePair<kSrc>(next))};
  } else if constexpr (kIsFloat<kSrc>) {
    return DecodePair<kSrc>(from);
  } else if constexpr (kBytes<kSrc> == 8) {
    return {Int64ForRounding<kDst>(Load<I64>(from), Load<I64>(from + kVectorBytes)),
            Int64ForRounding<kDst>(Load<I64>(next), Load<I64>(next + kVectorBytes))};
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

template <DType kSrc>
MS_CAST_V3_INLINE Pair<F64> LoadDoubles(const char* from) {
  if constexpr (kIsFloat<kSrc>) {
    return DecodeDoubles<kSrc>(from);
  } else {
    return {ToDouble(LoadInteger<kSrc, 8>(from)),
            ToDouble(LoadInteger<kSrc, 8>(from + kLanes<double> * kBytes<kSrc>))};
  }
}

template <DType kDst, Rounding kMode, bool kSaturate, Values kValues, class F>
MS_CAST_V3_INLINE auto Encode(Pair<F> v) {
  if constexpr (kSaturate) {
    constexpr LaneOf<F> kLimit = LargestFinite<kDst>();
    v = {Clamp(v.first, -kLimit, kLimit), Clamp(v.second, -kLimit, kLimit)};
  }
  return Format<kDst>::template Encode<kMode, kValues>(v);
}

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto ToFloatType(const char* from) {
  constexpr Values kValues = kHolds<kDst, kSrc> ? Values::kRepresentable
                             : kIsFloat<kSrc>   ? Values::kAny
                                                : Values::kWholeNumbers;
  if constexpr (kIsDouble<kDst>) {
    return Encode<kDst, kMode, kSaturate, kValues>(LoadDoubles<kSrc>(from));
  } else {
    return Encode<kDst, kMode, kSaturate, kValues>(LoadForRounding<kSrc, kDst, kMode>(from));
  }
}

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto Convert(const char* from) {
  static_assert(sizeof(Format<kSrc>) != 0 && sizeof(Format<kDst>) != 0);
  if constexpr (kDst == DType::kBool) {
    return ToBool<kSrc>(from);
  } else if constexpr (kSrc == kDst && !kSaturate) {
    return LoadInteger<kSrc>(from);
  } else if constexpr (kSrc == DType::kBool) {
    return FromBool<kDst>(from);
  } else if constexpr (kIsFloat<kDst>) {
    return ToFloatType<kSrc, kDst, kMode, kSaturate>(from);
  } else if constexpr (kIsFloat<kSrc> && kIsInteger<kDst>) {
    return FloatToInteger<kSrc, kDst, kMode, kSaturate>(from);
  } else {
    static_assert(kIsInteger<kSrc> && kIsInteger<kDst>);
    return IntegerToInteger<kSrc, kDst, kSaturate>(from);
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_CONVERT_H
