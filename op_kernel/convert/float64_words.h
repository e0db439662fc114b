// Neither chip has 64-bit vector arithmetic, so a float64 is handled as two 32-bit words.
#ifndef MS_CAST_V3_CONVERT_FLOAT64_WORDS_H
#define MS_CAST_V3_CONVERT_FLOAT64_WORDS_H

#include "../vector/shuffle.h"
#include "formats.h"

namespace ms_cast_v3 {

// The layout of the high word.
struct Float64High {
  using Bits = int32_t;
  static constexpr int kFractionBits = TypeTraits<DType::kFloat64>::kDigits - 1 - 32;
  static constexpr int kBias = TypeTraits<DType::kFloat64>::kBias;
  static constexpr Bits kBinade = 1 << kFractionBits;
  static constexpr Bits kMagnitudeMask = kInt32Max;
  static constexpr Bits kInfinity = kMagnitudeMask - (kBinade - 1);
};

// A float32's fraction ends this many bits into the low word.
constexpr int kFloat32BitsInLowWord = Float32::kFractionBits - Float64High::kFractionBits;
constexpr int32_t kHighWordToFloat32 = 1 << kFloat32BitsInLowWord;
constexpr int kBitsBelowFloat32 = 32 - kFloat32BitsInLowWord;

struct Float64Words {
  Ints sign;  // The sign bit alone.
  Ints high;  // Without it.
  Ints low;
};

// Takes three vectors from `scratch`.
__aicore__ inline Float64Words SplitFloat64(const Vec<int64_t>& x, Scratch& scratch) {
  const Ints sign = scratch.Take<int32_t>();
  const Ints high = scratch.Take<int32_t>();
  const Ints low = scratch.Take<int32_t>();
  HighPart(sign, x);
  LowPart(low, x);
  SplitSign<Float64High>(high, sign);
  return {sign, high, low};
}

// The magnitude less infinity's: negative for a finite value, 0 for infinity and positive for NaN.
__aicore__ inline void ExcessOverInfinity(const Ints& y, const Float64Words& x) {
  NonZero(y, x.low);
  Or(y, y, x.high);
  Add(y, y, -Float64High::kInfinity);
}

// x >>= kBits, for a multiple of 2^kBits that has at most 24 significant bits.
template <int kBits>
__aicore__ inline void ShiftRightExactly(const Ints& x) {
  const Floats value = CastInPlace<float>(x);
  Mul(value, value, 1.0f / (1 << kBits));
  CastInPlace<int32_t>(value, AscendC::RoundMode::CAST_RINT);
}

// The significand's bits in the high word. A subnormal and zero have no hidden bit.
__aicore__ inline void HighSignificand(const Ints& y, const Ints& high, const Ints& spare) {
  Extract(spare, high, Float64High::kInfinity);
  Sub(y, high, spare);
  Min(spare, spare, Float64High::kBinade);
  Add(y, y, spare);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT64_WORDS_H
