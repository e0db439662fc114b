// Casts to float64.
#ifndef MS_CAST_V3_CONVERT_FLOAT64_WIDENING_H
#define MS_CAST_V3_CONVERT_FLOAT64_WIDENING_H

#include "float64_words.h"
#include "float_widening.h"

namespace ms_cast_v3 {

// Overwrites the words, none of which may lie within y.
__aicore__ inline void JoinFloat64(const Vec<int64_t>& y, const Float64Words& words,
                                   bool saturate) {
  if (saturate) {
    // The largest finite value is one below infinity, whose low word is zero.
    const Ints infinite = Reuse<int32_t>(y);
    ExcessOverInfinity(infinite, words);
    EqualMask(infinite, infinite, 0);
    Add(words.high, words.high, infinite);
    Or(words.low, words.low, infinite);
  }
  Or(words.high, words.high, words.sign);
  Join(y, words.low, words.high, words.sign);
}

// A shift by three bits across the words, and a new bias.
__aicore__ inline void Float32ToFloat64(const Vec<int64_t>& y, const Ints& x, bool saturate,
                                        Scratch scratch) {
  constexpr int32_t kRebias = (Float64High::kBias - Float32::kBias) * Float64High::kBinade;
  constexpr int32_t kLowMask = kHighWordToFloat32 - 1;
  const Ints high = scratch.Take<int32_t>();
  const Ints low = scratch.Take<int32_t>();
  Scratch unwritten(y);
  const Ints magnitude = unwritten.Take<int32_t>();
  const Ints work = unwritten.Take<int32_t>();
  SplitSign<Float32>(magnitude, x);

  // Converting a subnormal's fraction as an integer normalises it, with a negative exponent field.
  Clamp(work, magnitude, 1, Float32::kBinade);
  CastInPlace<float>(work);
  Add(work, work, -kPowerOfTwo<Float32, Float32::kFractionBits>);
  Max(low, magnitude, Float32::kBinade);
  Add(low, low, work);

  Extract(high, low, ~0xFF);
  ShiftRightExactly<kFloat32BitsInLowWord>(high);
  Extract(work, low, 0xFF - kLowMask);
  ShiftRightExactly<kFloat32BitsInLowWord>(work);
  Add(high, high, work);
  Extract(work, low, kLowMask);
  Extract(low, work, kHighWordToFloat32 / 2);  // This bit becomes the low word's sign.
  Mul(low, low, -2);
  Add(low, low, work);
  Mul(low, low, 1 << kBitsBelowFloat32);

  // Infinity and NaN take the difference of the biases twice, and zero takes nothing.
  Clamp(work, magnitude, Float32::kLargest, Float32::kInfinity);
  Add(work, work, 1 - Float32::kLargest);
  Mul(work, work, kRebias);
  Add(high, high, work);
  Min(work, magnitude, 1);
  Mul(high, high, work);
  JoinFloat64(y, {x, high, low}, saturate);
}

// Rounds to nearest, ties to even.
__aicore__ inline int64_t Float64FromInt64(int64_t x) {
  constexpr int kFractionBits = TypeTraits<DType::kFloat64>::kDigits - 1;
  constexpr int kDropped = 63 - kFractionBits;
  constexpr uint64_t kTop = uint64_t{1} << 63;
  if (x == 0) return 0;
  uint64_t magnitude = x < 0 ? ~static_cast<uint64_t>(x) + 1 : static_cast<uint64_t>(x);
  uint64_t exponent = Float64High::kBias + 63;
  for (uint32_t shift = 32; shift != 0; shift /= 2) {
    if (magnitude >> (64 - shift) != 0) continue;
    magnitude <<= shift;
    exponent -= shift;
  }
  magnitude -= kTop;
  magnitude += (1 << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
  return static_cast<int64_t>((x < 0 ? kTop : 0) + (exponent << kFractionBits) +
                              (magnitude >> kDropped));
}

// On the scalar unit, as is the float64 remainder, for whose operands alone this pair exists.
__aicore__ inline void Int64ToFloat64(const Vec<int64_t>& y, const Vec<int64_t>& x) {
  Move(y, x);  // The copies synchronise with the vector unit only.
  Synchronize<AscendC::HardEvent::V_S>();
  for (uint32_t lane = 0; lane < y.lanes; ++lane) {
    y.tensor.SetValue(lane, Float64FromInt64(y.tensor.GetValue(lane)));
  }
  Synchronize<AscendC::HardEvent::S_V>();
}

template <DType kSrc>
__aicore__ inline void ToFloat64(const Vec<int64_t>& y, const Lanes<kSrc>& x, bool saturate,
                                 Scratch scratch) {
  if constexpr (kSrc == DType::kFloat64) {
    if (!saturate) return Move(y, x);
    JoinFloat64(y, SplitFloat64(x, scratch), saturate);
  } else if constexpr (kSrc == DType::kFloat32) {
    Float32ToFloat64(y, x, saturate, scratch);
  } else if constexpr (kSrc == DType::kFloat16 || kSrc == DType::kBfloat16) {
    const Ints single = scratch.Take<int32_t>();
    WidenFloat<kSrc, DType::kFloat32>(single, x, false, scratch);
    Float32ToFloat64(y, single, saturate, scratch);
  } else if constexpr (kSrc == DType::kInt64) {
    Int64ToFloat64(y, x);
  } else {
    static_assert(kHasNoRule<kSrc>, "the kernel has no rule from this source to float64");
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT64_WIDENING_H
