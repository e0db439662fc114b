// The primitives of portable.h for aarch64. Armv8.0 has them all.
#ifndef MS_CAST_V3_CPU_VECTOR_NEON_H
#define MS_CAST_V3_CPU_VECTOR_NEON_H

#include <arm_neon.h>

#include "base.h"

namespace ms_cast_v3::neon {

// Each extends the lower half of a vector.
MS_CAST_V3_INLINE I16 WidenLower(I8 v) { return As<I16>(vmovl_s8(vget_low_s8(As<int8x16_t>(v)))); }
MS_CAST_V3_INLINE I16 WidenLower(U8 v) { return As<I16>(vmovl_u8(vget_low_u8(As<uint8x16_t>(v)))); }

MS_CAST_V3_INLINE I32 WidenLower(I16 v) {
  return As<I32>(vmovl_s16(vget_low_s16(As<int16x8_t>(v))));
}

MS_CAST_V3_INLINE I32 WidenLower(U16 v) {
  return As<I32>(vmovl_u16(vget_low_u16(As<uint16x8_t>(v))));
}

MS_CAST_V3_INLINE I64 WidenLower(I32 v) {
  return As<I64>(vmovl_s32(vget_low_s32(As<int32x4_t>(v))));
}

template <class To, class V>
MS_CAST_V3_INLINE Vec<To> WidenLowerTo(V v) {
  if constexpr (sizeof(LaneOf<V>) == sizeof(To)) {
    return As<Vec<To>>(v);
  } else {
    return WidenLowerTo<To>(WidenLower(v));
  }
}

template <class To, class From>
MS_CAST_V3_INLINE Vec<To> LoadWidened(const char* from) {
  using Packed = Int<kLanes<To> * sizeof(From)>;
  return WidenLowerTo<To>(As<Vec<From>>(Splat<Vec<Packed>>(Load<Packed>(from))));
}

MS_CAST_V3_INLINE Pair<I64> Widen(I32 v) {
  return {WidenLower(v), As<I64>(vmovl_high_s32(As<int32x4_t>(v)))};
}

MS_CAST_V3_INLINE I8 NarrowWrapping(I16 a, I16 b) {
  return As<I8>(vuzp1q_s8(As<int8x16_t>(a), As<int8x16_t>(b)));
}

MS_CAST_V3_INLINE I16 NarrowWrapping(I32 a, I32 b) {
  return As<I16>(vuzp1q_s16(As<int16x8_t>(a), As<int16x8_t>(b)));
}

MS_CAST_V3_INLINE I32 NarrowWrapping(I64 a, I64 b) {
  return As<I32>(vuzp1q_s32(As<int32x4_t>(a), As<int32x4_t>(b)));
}

MS_CAST_V3_INLINE I8 NarrowWrapping(I32 a, I32 b, I32 c, I32 d) {
  return NarrowWrapping(NarrowWrapping(a, b), NarrowWrapping(c, d));
}

MS_CAST_V3_INLINE I32 HighHalves(I64 a, I64 b) {
  return As<I32>(vuzp2q_s32(As<int32x4_t>(a), As<int32x4_t>(b)));
}

MS_CAST_V3_INLINE I8 NarrowSaturating(I16 a, I16 b) {
  return As<I8>(vqmovn_high_s16(vqmovn_s16(As<int16x8_t>(a)), As<int16x8_t>(b)));
}

MS_CAST_V3_INLINE I16 NarrowSaturating(I32 a, I32 b) {
  return As<I16>(vqmovn_high_s32(vqmovn_s32(As<int32x4_t>(a)), As<int32x4_t>(b)));
}

MS_CAST_V3_INLINE I8 NarrowSaturatingUnsigned(I16 a, I16 b) {
  return As<I8>(vcombine_u8(vqmovun_s16(As<int16x8_t>(a)), vqmovun_s16(As<int16x8_t>(b))));
}

template <class Mask>
MS_CAST_V3_INLINE bool All(Mask mask) {
  return vminvq_u32(As<uint32x4_t>(mask)) == UINT32_MAX;
}

MS_CAST_V3_INLINE bool NoCommonBits(I64 a, I64 b) { return vmaxvq_u32(As<uint32x4_t>(a & b)) == 0; }

MS_CAST_V3_INLINE F32 ToFloat(I32 v) { return As<F32>(vcvtq_f32_s32(As<int32x4_t>(v))); }

MS_CAST_V3_INLINE F32 NarrowToFloat(F64 a, F64 b) {
  return As<F32>(vcvt_high_f32_f64(vcvt_f32_f64(As<float64x2_t>(a)), As<float64x2_t>(b)));
}

MS_CAST_V3_INLINE Pair<F64> WidenFloat(F32 v) {
  const float32x4_t all = As<float32x4_t>(v);
  return {As<F64>(vcvt_f64_f32(vget_low_f32(all))), As<F64>(vcvt_high_f64_f32(all))};
}

MS_CAST_V3_INLINE I32 NarrowToInt32(F64 a, F64 b) {
  return NarrowWrapping(As<I64>(vcvtq_s64_f64(As<float64x2_t>(a))),
                        As<I64>(vcvtq_s64_f64(As<float64x2_t>(b))));
}

MS_CAST_V3_INLINE I32 ToInt32(F32 v) { return As<I32>(vcvtq_s32_f32(As<float32x4_t>(v))); }
MS_CAST_V3_INLINE I32 ToInt32InRange(F32 v) { return ToInt32(v); }
MS_CAST_V3_INLINE I32 ToInt32LowBits(F32 v) { return ToInt32(v); }

MS_CAST_V3_INLINE F32 LoadBfloat16(const char* from) {
  return As<F32>(vshll_n_u16(Load<uint16x4_t>(from), 16));
}

MS_CAST_V3_INLINE F32 LoadHalf(const char* from) {
  return As<F32>(vcvt_f32_f16(Load<float16x4_t>(from)));
}

MS_CAST_V3_INLINE Pair<F32> WidenHalf(I16 half) {
  const float16x8_t v = As<float16x8_t>(half);
  return {As<F32>(vcvt_f32_f16(vget_low_f16(v))), As<F32>(vcvt_high_f32_f16(v))};
}

MS_CAST_V3_INLINE I16 NarrowToHalf(F32 a, F32 b) {
  return As<I16>(vcvt_high_f16_f32(vcvt_f16_f32(As<float32x4_t>(a)), As<float32x4_t>(b)));
}

MS_CAST_V3_INLINE F32 Rint(F32 v) { return As<F32>(vrndnq_f32(As<float32x4_t>(v))); }
MS_CAST_V3_INLINE F32 Floor(F32 v) { return As<F32>(vrndmq_f32(As<float32x4_t>(v))); }
MS_CAST_V3_INLINE F32 Ceil(F32 v) { return As<F32>(vrndpq_f32(As<float32x4_t>(v))); }
MS_CAST_V3_INLINE F32 Trunc(F32 v) { return As<F32>(vrndq_f32(As<float32x4_t>(v))); }
MS_CAST_V3_INLINE F64 Rint(F64 v) { return As<F64>(vrndnq_f64(As<float64x2_t>(v))); }
MS_CAST_V3_INLINE F64 Floor(F64 v) { return As<F64>(vrndmq_f64(As<float64x2_t>(v))); }
MS_CAST_V3_INLINE F64 Ceil(F64 v) { return As<F64>(vrndpq_f64(As<float64x2_t>(v))); }
MS_CAST_V3_INLINE F64 Trunc(F64 v) { return As<F64>(vrndq_f64(As<float64x2_t>(v))); }

MS_CAST_V3_INLINE F32 SubtractProduct(F32 a, F32 b, F32 c) {
  return As<F32>(vfmsq_f32(As<float32x4_t>(a), As<float32x4_t>(b), As<float32x4_t>(c)));
}

MS_CAST_V3_INLINE F64 SubtractProduct(F64 a, F64 b, F64 c) {
  return As<F64>(vfmsq_f64(As<float64x2_t>(a), As<float64x2_t>(b), As<float64x2_t>(c)));
}

// Arm server cores notice long runs of stores and stop allocating cache lines by themselves.
constexpr bool kHasStreamingStores = false;

template <class V>
MS_CAST_V3_INLINE void StoreStreaming(V v, char* to) {
  Store(v, to);
}

}  // namespace ms_cast_v3::neon

#endif  // MS_CAST_V3_CPU_VECTOR_NEON_H
