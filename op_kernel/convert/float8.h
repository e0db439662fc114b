// The 8-bit floats, widened to float16, which holds them all.
#ifndef MS_CAST_V3_CONVERT_FLOAT8_H
#define MS_CAST_V3_CONVERT_FLOAT8_H

#include "formats.h"

namespace ms_cast_v3 {

// Widens a type that has `widens_to` in the table. Widen(y, x, scratch) takes at most
// kDecoderScratchBytes. There is no primary definition, so a type without one does not compile.
template <DType>
struct Decoder;

// Each byte, sign-extended and moved so that its fraction starts where a float16's does.
template <DType kSrc>
__aicore__ inline void AlignWithFloat16(const Vec<int16_t>& y, const Vec<int8_t>& x) {
  Cast(As<half>(y), x);
  CastInPlace<int16_t>(As<half>(y), AscendC::RoundMode::CAST_RINT);
  Mul(y, y, 1 << (TypeTraits<DType::kFloat16>::kDigits - TypeTraits<kSrc>::kDigits));
}

// e5m2 is the upper byte of a float16.
template <>
struct Decoder<DType::kFloat8E5m2> {
  __aicore__ static inline void Widen(const Vec<int16_t>& y, const Vec<int8_t>& x, Scratch) {
    AlignWithFloat16<DType::kFloat8E5m2>(y, x);
  }
};

template <>
struct Decoder<DType::kFloat8E4m3fn> {
  static constexpr int kBias = TypeTraits<DType::kFloat8E4m3fn>::kBias;
  static constexpr int16_t kFieldsMask = 0x3F80;  // Exponent and fraction, once aligned.

  // Turns those fields into a float16 magnitude, whose zero may have either sign. `nan` becomes a
  // NaN where the code is one, and a negative integer elsewhere.
  __aicore__ static inline void Magnitude(const Vec<int16_t>& fields, const Vec<int16_t>& nan) {
    const auto value = As<half>(fields);
    const auto work = As<half>(nan);
    Add(fields, fields, (Float16::kBias - kBias) * Float16::kBinade);
    // A subnormal has now gained a hidden bit, worth 2^-7, and its units are half what they should
    // be. Undoing both gives less for a subnormal, and no less for any other code.
    Add(work, value, -0x1p-7f);
    Mul(work, work, 2.0f);
    Min(value, value, work);
    // NaN's code reads as 480, and the largest value is 448. Twice the bits of 1.75 are a NaN.
    Add(work, value, 1.75f - 480.0f);
    Mul(nan, nan, 2);
  }

  __aicore__ static inline void Widen(const Vec<int16_t>& y, const Vec<int8_t>& x,
                                      Scratch scratch) {
    const auto aligned = scratch.Take<int16_t>();
    const auto work = scratch.Take<int16_t>();
    AlignWithFloat16<DType::kFloat8E4m3fn>(aligned, x);
    Extract(y, aligned, kFieldsMask);
    Magnitude(y, work);
    Max(y, y, work);
    Max(y, y, 0);
    Extract(work, aligned, kInt16Min);
    Or(y, y, work);
  }
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT8_H
