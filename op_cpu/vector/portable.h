// The primitives in plain C++, for any processor. The comments here bind the other targets too.
#ifndef MS_CAST_V3_CPU_VECTOR_PORTABLE_H
#define MS_CAST_V3_CPU_VECTOR_PORTABLE_H

#include "base.h"

namespace ms_cast_v3::portable {

// Converts lane by lane, as static_cast does; the values must be in range. Compilers before GCC 9
// have no built-in for it.
template <class To, class From>
MS_CAST_V3_INLINE To ConvertLanes(From from) {
#if defined(__clang__) || __GNUC__ >= 9
  return __builtin_convertvector(from, To);
#else
  To to{};
  for (size_t i = 0; i < sizeof to / sizeof to[0]; ++i) to[i] = static_cast<LaneOf<To>>(from[i]);
  return to;
#endif
}

template <class Lane, int kCount>
struct Lanes {
  typedef Lane Type __attribute__((vector_size(kCount * sizeof(Lane))));
};

template <class To, class V>
MS_CAST_V3_INLINE Vec<To> NarrowLanes(V first, V second) {
  using Half = typename Lanes<To, kLanes<To> / 2>::Type;
  return As<Vec<To>>(
      I64{As<int64_t>(ConvertLanes<Half>(first)), As<int64_t>(ConvertLanes<Half>(second))});
}

// Loads one vector's worth of narrower integers, extending each by its own signedness.
template <class To, class From>
MS_CAST_V3_INLINE Vec<To> LoadWidened(const char* from) {
  return ConvertLanes<Vec<To>>(Load<typename Lanes<From, kLanes<To>>::Type>(from));
}

MS_CAST_V3_INLINE Pair<I64> Widen(I32 v) { return {I64{v[0], v[1]}, I64{v[2], v[3]}}; }

// The low half of every lane.
MS_CAST_V3_INLINE I8 NarrowWrapping(I16 a, I16 b) { return NarrowLanes<int8_t>(a, b); }
MS_CAST_V3_INLINE I16 NarrowWrapping(I32 a, I32 b) { return NarrowLanes<int16_t>(a, b); }
MS_CAST_V3_INLINE I32 NarrowWrapping(I64 a, I64 b) { return NarrowLanes<int32_t>(a, b); }

// The low byte of every lane.
MS_CAST_V3_INLINE I8 NarrowWrapping(I32 a, I32 b, I32 c, I32 d) {
  return NarrowWrapping(NarrowWrapping(a, b), NarrowWrapping(c, d));
}

MS_CAST_V3_INLINE I32 HighHalves(I64 a, I64 b) {
  return NarrowLanes<int32_t>(As<U64>(a) >> 32, As<U64>(b) >> 32);
}

// Every lane clamped to the range of a lane half as wide.
MS_CAST_V3_INLINE I8 NarrowSaturating(I16 a, I16 b) {
  return NarrowWrapping(Clamp(a, INT8_MIN, INT8_MAX), Clamp(b, INT8_MIN, INT8_MAX));
}

MS_CAST_V3_INLINE I16 NarrowSaturating(I32 a, I32 b) {
  return NarrowWrapping(Clamp(a, INT16_MIN, INT16_MAX), Clamp(b, INT16_MIN, INT16_MAX));
}

MS_CAST_V3_INLINE I8 NarrowSaturatingUnsigned(I16 a, I16 b) {
  return NarrowWrapping(Clamp(a, 0, UINT8_MAX), Clamp(b, 0, UINT8_MAX));
}

// Whether a comparison held in every lane.
template <class Mask>
MS_CAST_V3_INLINE bool All(Mask mask) {
  return (As<I64>(mask)[0] & As<I64>(mask)[1]) == -1;
}

MS_CAST_V3_INLINE bool NoCommonBits(I64 a, I64 b) { return ((a & b)[0] | (a & b)[1]) == 0; }

// Conversions to a float round to nearest even.
MS_CAST_V3_INLINE F32 ToFloat(I32 v) { return ConvertLanes<F32>(v); }
MS_CAST_V3_INLINE F32 NarrowToFloat(F64 a, F64 b) { return NarrowLanes<float>(a, b); }
MS_CAST_V3_INLINE Pair<F64> WidenFloat(F32 v) { return {F64{v[0], v[1]}, F64{v[2], v[3]}}; }

// Truncates; the values must be in range.
MS_CAST_V3_INLINE I32 NarrowToInt32(F64 a, F64 b) { return NarrowLanes<int32_t>(a, b); }

// Truncates. A lane that is NaN or out of range gets an unspecified value.
MS_CAST_V3_INLINE I32 ToInt32InRange(F32 v) {
  return ConvertLanes<I32>(Abs(v) < 0x1p31f ? v : F32{});
}

// Truncates and clamps; NaN gives 0.
MS_CAST_V3_INLINE I32 ToInt32(F32 v) {
  return ToInt32InRange(v) | ((v >= 0x1p31f) & INT32_MAX) | ((v <= -0x1p31f) & INT32_MIN);
}

// Agrees with ToInt32 in all but the sign bit.
MS_CAST_V3_INLINE I32 ToInt32LowBits(F32 v) { return ToInt32InRange(v) | (v >= 0x1p31f); }

MS_CAST_V3_INLINE F32 LoadBfloat16(const char* from) {
  return As<F32>(LoadWidened<uint32_t, uint16_t>(from) << 16);
}

// float16 patterns, one in each 32-bit lane, as floats.
MS_CAST_V3_INLINE F32 DecodeHalf(I32 half) {
  const I32 magnitude = half & 0x7FFF;
  const I32 rebiased = (magnitude << 13) + ((127 - 15) << 23);
  const I32 normal = magnitude >= 0x7C00 ? rebiased | 0x7F800000 : rebiased;
  const F32 value = magnitude < 0x0400 ? ToFloat(magnitude) * 0x1p-24f : As<F32>(normal);
  return WithSignOf(value, As<F32>(As<U32>(half) << 16));
}

MS_CAST_V3_INLINE I32 EncodeHalf(F32 v) {
  const F32 magnitude = AtMost(Abs(v), Splat<F32>(0x1p16f));  // 2^16 encodes as infinity.
  // Adding 2^13 times the leading power of two (2^-14 at least) leaves the sum's last bit where
  // float16 has its own, so the addition rounds. The sum's low bits are then the significand, whose
  // hidden bit carries into the exponent.
  const F32 power = AtLeast(As<F32>(Bits(magnitude) & 0x7F800000), Splat<F32>(0x1p-14f));
  const I32 significand = Bits(magnitude + power * 0x1p13f) & 0x0FFF;
  const I32 half = (Bits(power) >> 13) - ((127 - 14) << 10) + significand;
  return (v == v ? half : Splat<I32>(0x7E00)) | (SignBit(v) >> 16);
}

MS_CAST_V3_INLINE F32 LoadHalf(const char* from) {
  return DecodeHalf(LoadWidened<int32_t, uint16_t>(from));
}

MS_CAST_V3_INLINE Pair<F32> WidenHalf(I16 half) {
  const char* bytes = reinterpret_cast<const char*>(&half);
  return {LoadHalf(bytes), LoadHalf(bytes + kVectorBytes / 2)};
}

MS_CAST_V3_INLINE I16 NarrowToHalf(F32 a, F32 b) {
  return NarrowWrapping(EncodeHalf(a), EncodeHalf(b));
}

// The next four round to an integral value. The sign of a zero result is unspecified.
template <class F>
MS_CAST_V3_INLINE F Rint(F v) {
  // From here up there are no fraction bits, so adding it rounds them away.
  const F integral = Splat<F>(sizeof(LaneOf<F>) == 4 ? 0x1p23f : 0x1p52f);
  return Abs(v) < integral ? WithSignOf(Abs(v) + integral - integral, v) : v;
}

template <class F>
MS_CAST_V3_INLINE F Floor(F v) {
  const F nearest = Rint(v);
  return nearest - As<F>(Bits(Splat<F>(1)) & Bits(nearest > v));
}

template <class F>
MS_CAST_V3_INLINE F Ceil(F v) {
  return -Floor(-v);
}

template <class F>
MS_CAST_V3_INLINE F Trunc(F v) {
  return WithSignOf(Abs(Floor(Abs(v))), v);
}

// a - b * c, exact whenever the result is representable.
MS_CAST_V3_INLINE F32 SubtractProduct(F32 a, F32 b, F32 c) {
  const auto in_double = [&](int i) {
    return F64{a[i], a[i + 1]} - F64{b[i], b[i + 1]} * F64{c[i], c[i + 1]};
  };
  return NarrowToFloat(in_double(0), in_double(2));
}

MS_CAST_V3_INLINE F64 SubtractProduct(F64 a, F64 b, F64 c) {
  return F64{__builtin_fma(-b[0], c[0], a[0]), __builtin_fma(-b[1], c[1], a[1])};
}

// Whether StoreStreaming, a store to a multiple of 16 bytes, bypasses the cache.
constexpr bool kHasStreamingStores = false;

template <class V>
MS_CAST_V3_INLINE void StoreStreaming(V v, char* to) {
  Store(v, to);
}

}  // namespace ms_cast_v3::portable

#endif  // MS_CAST_V3_CPU_VECTOR_PORTABLE_H
