// The table's types. Each has one Format, and a float's says how it enters and leaves the lanes.
#ifndef MS_CAST_V3_CPU_KERNELS_FORMATS_H
#define MS_CAST_V3_CPU_KERNELS_FORMATS_H

#include "elements.h"
#include "rounding.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// What is known of the values to encode, which may make it cheaper.
enum class Values {
  kAny,
  kShortNans,  // A NaN has no payload that bfloat16 could not hold.
  kWholeNumbers,
  kRepresentable,
};

// A type without a format does not compile. A float has:
//
//   Decode(from)                    One vector of elements, or a Pair, exactly.
//   Encode<kMode, kValues>(Pair)    If it is a target: what to store for those lanes.
template <DType kType>
struct Format;

// convert.h converts these by their size and sign alone.
template <DType kType>
struct IntegerFormat {
  static_assert(kIsSigned<kType> || kBytes<kType> == 1, "wider unsigned types have no rules yet");
};

// clang-format off
template <> struct Format<DType::kBool> : IntegerFormat<DType::kBool> {};
template <> struct Format<DType::kInt8> : IntegerFormat<DType::kInt8> {};
template <> struct Format<DType::kUint8> : IntegerFormat<DType::kUint8> {};
template <> struct Format<DType::kInt16> : IntegerFormat<DType::kInt16> {};
template <> struct Format<DType::kInt32> : IntegerFormat<DType::kInt32> {};
template <> struct Format<DType::kInt64> : IntegerFormat<DType::kInt64> {};
// clang-format on

template <>
struct Format<DType::kFloat16> {
  static MS_CAST_V3_INLINE F32 Decode(const char* from) { return LoadHalf(from); }

  template <Rounding kMode, Values>
  static MS_CAST_V3_INLINE I16 Encode(Pair<F32> v) {
    return Rule<kMode>::Narrow(v.first, v.second);
  }
};

template <>
struct Format<DType::kBfloat16> {
  static MS_CAST_V3_INLINE F32 Decode(const char* from) { return LoadBfloat16(from); }

  template <Rounding kMode, Values kValues>
  static MS_CAST_V3_INLINE I16 Encode(Pair<F32> v) {
    return NarrowSaturating(Pattern<kMode, kValues>(v.first), Pattern<kMode, kValues>(v.second));
  }

 private:
  // Sign-extended, so that a saturating narrow keeps it.
  template <Rounding kMode, Values kValues>
  static MS_CAST_V3_INLINE I32 Pattern(F32 v) {
    if constexpr (kValues == Values::kRepresentable) {
      return Bits(v) >> 16;
    } else if constexpr (kValues == Values::kWholeNumbers && kMode == Rounding::kRint) {
      // Veltkamp's split rounds to nearest even too, in fewer instructions, but only where the
      // product can neither overflow nor underflow.
      const F32 scaled = v * (0x1p16f + 1);
      return Bits(scaled - (scaled - v)) >> 16;
    } else {
      const I32 rounded = As<I32>(Rule<kMode>::UpperHalf(As<U32>(v))) >> 16;
      return kValues == Values::kShortNans ? rounded : rounded | (v != v);  // All ones is a NaN.
    }
  }
};

// A type that the lanes hold as it is.
template <class F>
struct LaneFormat {
  static MS_CAST_V3_INLINE F Decode(const char* from) { return Load<F>(from); }

  template <Rounding, Values>
  static MS_CAST_V3_INLINE Pair<F> Encode(Pair<F> v) {
    return v;
  }
};

// clang-format off
template <> struct Format<DType::kFloat32> : LaneFormat<F32> {};
template <> struct Format<DType::kFloat64> : LaneFormat<F64> {};
// clang-format on

// A one-byte float goes through float16, with its fields in the places of that type's. Subnormals
// are then subnormals too, and only the bias is left to mend.
template <DType kType>
struct ByteFormat {
  static constexpr float kRebias = PowerOfTwo(kBias<DType::kFloat16> - kBias<kType>);

  static MS_CAST_V3_INLINE Pair<F32> DecodeOverRebias(const char* from) {
    return WidenHalf(As<I16>(InPlace(As<U16>(LoadWidened<int16_t, int8_t>(from)))));
  }

  static MS_CAST_V3_INLINE Pair<F32> Decode(const char* from) {
    const Pair<F32> v = DecodeOverRebias(from);
    return kRebias == 1 ? v : Pair<F32>{v.first * kRebias, v.second * kRebias};
  }

 private:
  static MS_CAST_V3_INLINE U16 InPlace(U16 sign_extended) {
    constexpr int kShift = kDigits<DType::kFloat16> - kDigits<kType>;
    const U16 half = sign_extended << kShift;
    if constexpr (kShift == 8 && kHasInfinity<kType>) {
      return half;
    } else {
      static_assert(kShift == 7 && TypeTraits<kType>::kSpecials == Specials::kNanOnly);
      //   S S EEEE MMM 0000000
      // Adding one to M carries into the second S only for NaN. So that bit, the top of float16's
      // exponent, ends up set for NaN and clear for every number.
      return half ^ ((half + 0x0080) & 0x4000);
    }
  }
};

// clang-format off
template <> struct Format<DType::kFloat8E4m3fn> : ByteFormat<DType::kFloat8E4m3fn> {};
template <> struct Format<DType::kFloat8E5m2> : ByteFormat<DType::kFloat8E5m2> {};
// clang-format on

// Two vectors of a float type's elements, exactly.
template <DType kType>
MS_CAST_V3_INLINE auto DecodePair(const char* from) {
  const auto first = Format<kType>::Decode(from);
  using Decoded = std::remove_const_t<decltype(first)>;
  if constexpr (sizeof first == kVectorBytes) {
    constexpr int kStride = kLanes<LaneOf<Decoded>> * kBytes<kType>;
    return Pair<Decoded>{first, Format<kType>::Decode(from + kStride)};
  } else {
    return first;
  }
}

// Whether a float type's lanes are F64.
template <DType kType>
constexpr bool kIsDouble = kIsFloat<kType> && !kHolds<DType::kFloat32, kType>;

// Two vectors of a float type's elements in F64 lanes, exactly.
template <DType kType>
MS_CAST_V3_INLINE Pair<F64> DecodeDoubles(const char* from) {
  if constexpr (kIsDouble<kType>) {
    return DecodePair<kType>(from);
  } else {
    return WidenFloat(Format<kType>::Decode(from));
  }
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_FORMATS_H
