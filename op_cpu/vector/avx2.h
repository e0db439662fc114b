// The primitives of portable.h for x86-64 with AVX2, F16C and FMA.
#ifndef MS_CAST_V3_CPU_VECTOR_AVX2_H
#define MS_CAST_V3_CPU_VECTOR_AVX2_H

#include <immintrin.h>

#include "base.h"

namespace ms_cast_v3::avx2 {

template <class V>
MS_CAST_V3_INLINE __m256i Raw(V v) {
  return As<__m256i>(v);
}

// Packs and shuffles work within 128-bit halves, and so leave their quarters as a0 b0 a1 b1.
template <class To, class V>
MS_CAST_V3_INLINE To InOrder(V packed) {
  return As<To>(_mm256_permute4x64_epi64(Raw(packed), _MM_SHUFFLE(3, 1, 2, 0)));
}

template <int kBytes>
MS_CAST_V3_INLINE __m128i LoadLow(const char* from) {
  if constexpr (kBytes == 4) return _mm_cvtsi32_si128(Load<int32_t>(from));
  if constexpr (kBytes == 8) return _mm_cvtsi64_si128(Load<int64_t>(from));
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
}

template <class To, class From>
MS_CAST_V3_INLINE Vec<To> LoadWidened(const char* from) {
  const __m128i v = LoadLow<kLanes<To> * sizeof(From)>(from);
#define MS_CAST_V3_EXTEND(from_bits, to_bits)                                                \
  if constexpr (sizeof(From) * 8 == from_bits && sizeof(To) * 8 == to_bits) {                \
    return As<Vec<To>>(std::is_signed_v<From> ? _mm256_cvtepi##from_bits##_epi##to_bits(v)   \
                                              : _mm256_cvtepu##from_bits##_epi##to_bits(v)); \
  }
  MS_CAST_V3_EXTEND(8, 16)
  MS_CAST_V3_EXTEND(8, 32)
  MS_CAST_V3_EXTEND(8, 64)
  MS_CAST_V3_EXTEND(16, 32)
  MS_CAST_V3_EXTEND(16, 64)
  MS_CAST_V3_EXTEND(32, 64)
#undef MS_CAST_V3_EXTEND
}

MS_CAST_V3_INLINE Pair<I64> Widen(I32 v) {
  return {As<I64>(_mm256_cvtepi32_epi64(_mm256_castsi256_si128(Raw(v)))),
          As<I64>(_mm256_cvtepi32_epi64(_mm256_extracti128_si256(Raw(v), 1)))};
}

MS_CAST_V3_INLINE I8 NarrowSaturating(I16 a, I16 b) {
  return InOrder<I8>(_mm256_packs_epi16(Raw(a), Raw(b)));
}

MS_CAST_V3_INLINE I16 NarrowSaturating(I32 a, I32 b) {
  return InOrder<I16>(_mm256_packs_epi32(Raw(a), Raw(b)));
}

MS_CAST_V3_INLINE I8 NarrowSaturatingUnsigned(I16 a, I16 b) {
  return InOrder<I8>(_mm256_packus_epi16(Raw(a), Raw(b)));
}

MS_CAST_V3_INLINE I8 NarrowWrapping(I16 a, I16 b) {
  return NarrowSaturatingUnsigned(a & 0xFF, b & 0xFF);
}

MS_CAST_V3_INLINE I16 NarrowWrapping(I32 a, I32 b) {
  return InOrder<I16>(_mm256_packus_epi32(Raw(a & 0xFFFF), Raw(b & 0xFFFF)));
}

MS_CAST_V3_INLINE I32 NarrowWrapping(I64 a, I64 b) {
  return InOrder<I32>(_mm256_shuffle_ps(As<F32>(a), As<F32>(b), _MM_SHUFFLE(2, 0, 2, 0)));
}

MS_CAST_V3_INLINE I8 NarrowWrapping(I32 a, I32 b, I32 c, I32 d) {
  const __m256i packed = _mm256_packus_epi16(_mm256_packus_epi32(Raw(a & 0xFF), Raw(b & 0xFF)),
                                             _mm256_packus_epi32(Raw(c & 0xFF), Raw(d & 0xFF)));
  return As<I8>(_mm256_permutevar8x32_epi32(packed, Raw(I32{0, 4, 1, 5, 2, 6, 3, 7})));
}

MS_CAST_V3_INLINE I32 HighHalves(I64 a, I64 b) {
  return InOrder<I32>(_mm256_shuffle_ps(As<F32>(a), As<F32>(b), _MM_SHUFFLE(3, 1, 3, 1)));
}

template <class Mask>
MS_CAST_V3_INLINE bool All(Mask mask) {
  return _mm256_movemask_epi8(Raw(mask)) == -1;
}

MS_CAST_V3_INLINE bool NoCommonBits(I64 a, I64 b) { return _mm256_testz_si256(Raw(a), Raw(b)); }

MS_CAST_V3_INLINE F32 ToFloat(I32 v) { return _mm256_cvtepi32_ps(Raw(v)); }

MS_CAST_V3_INLINE F32 NarrowToFloat(F64 a, F64 b) {
  return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm256_cvtpd_ps(a)), _mm256_cvtpd_ps(b), 1);
}

MS_CAST_V3_INLINE Pair<F64> WidenFloat(F32 v) {
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(v)), _mm256_cvtps_pd(_mm256_extractf128_ps(v, 1))};
}

MS_CAST_V3_INLINE I32 NarrowToInt32(F64 a, F64 b) {
  const __m256i first = _mm256_castsi128_si256(_mm256_cvttpd_epi32(a));
  return As<I32>(_mm256_inserti128_si256(first, _mm256_cvttpd_epi32(b), 1));
}

MS_CAST_V3_INLINE I32 ToInt32InRange(F32 v) { return As<I32>(_mm256_cvttps_epi32(v)); }

// The instruction gives INT32_MIN for all that is out of range; its complement is INT32_MAX.
MS_CAST_V3_INLINE I32 ToInt32LowBits(F32 v) { return ToInt32InRange(v) ^ (v >= 0x1p31f); }
MS_CAST_V3_INLINE I32 ToInt32(F32 v) { return ToInt32LowBits(v) & (v == v); }

MS_CAST_V3_INLINE F32 LoadBfloat16(const char* from) {
  // One shuffle both widens and shifts: each lane takes two zeros (0x80), then its element's bytes.
  const U32 picks = 0x01008080 + 0x02020000 * U32{0, 1, 2, 3, 4, 5, 6, 7};
  return As<F32>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(LoadLow<16>(from)), Raw(picks)));
}

MS_CAST_V3_INLINE F32 LoadHalf(const char* from) { return _mm256_cvtph_ps(LoadLow<16>(from)); }

MS_CAST_V3_INLINE Pair<F32> WidenHalf(I16 half) {
  return {_mm256_cvtph_ps(_mm256_castsi256_si128(Raw(half))),
          _mm256_cvtph_ps(_mm256_extracti128_si256(Raw(half), 1))};
}

MS_CAST_V3_INLINE I16 NarrowToHalf(F32 a, F32 b) {
  const __m128i first = _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
  const __m128i second = _mm256_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT);
  return As<I16>(_mm256_inserti128_si256(_mm256_castsi128_si256(first), second, 1));
}

MS_CAST_V3_INLINE F32 Rint(F32 v) { return _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT); }
MS_CAST_V3_INLINE F32 Floor(F32 v) { return _mm256_round_ps(v, _MM_FROUND_TO_NEG_INF); }
MS_CAST_V3_INLINE F32 Ceil(F32 v) { return _mm256_round_ps(v, _MM_FROUND_TO_POS_INF); }
MS_CAST_V3_INLINE F32 Trunc(F32 v) { return _mm256_round_ps(v, _MM_FROUND_TO_ZERO); }
MS_CAST_V3_INLINE F64 Rint(F64 v) { return _mm256_round_pd(v, _MM_FROUND_TO_NEAREST_INT); }
MS_CAST_V3_INLINE F64 Floor(F64 v) { return _mm256_round_pd(v, _MM_FROUND_TO_NEG_INF); }
MS_CAST_V3_INLINE F64 Ceil(F64 v) { return _mm256_round_pd(v, _MM_FROUND_TO_POS_INF); }
MS_CAST_V3_INLINE F64 Trunc(F64 v) { return _mm256_round_pd(v, _MM_FROUND_TO_ZERO); }

MS_CAST_V3_INLINE F32 SubtractProduct(F32 a, F32 b, F32 c) { return _mm256_fnmadd_ps(b, c, a); }
MS_CAST_V3_INLINE F64 SubtractProduct(F64 a, F64 b, F64 c) { return _mm256_fnmadd_pd(b, c, a); }

constexpr bool kHasStreamingStores = true;

// Allocators align to 16 bytes only. Halves are a few percent slower.
template <class V>
MS_CAST_V3_INLINE void StoreStreaming(V v, char* to) {
  if (reinterpret_cast<uintptr_t>(to) % kVectorBytes == 0) {
    return _mm256_stream_si256(reinterpret_cast<__m256i*>(to), Raw(v));
  }
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), _mm256_castsi256_si128(Raw(v)));
  _mm_stream_si128(reinterpret_cast<__m128i*>(to + 16), _mm256_extracti128_si256(Raw(v), 1));
}

}  // namespace ms_cast_v3::avx2

#endif  // MS_CAST_V3_CPU_VECTOR_AVX2_H
