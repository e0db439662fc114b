// Floats to a type that holds them exactly.
#ifndef MS_CAST_V3_CONVERT_FLOAT_WIDENING_H
#define MS_CAST_V3_CONVERT_FLOAT_WIDENING_H

#include "../vector/shuffle.h"
#include "formats.h"

namespace ms_cast_v3 {

// The chip's own conversion is undefined for subnormals, infinity and NaN. So this builds the top
// 19 bits of the result, then shifts them into place:
//
//   high (signed)   low
//   s e e           e e e e e e f f f f f f f f f f
//
// The two exponent bits in `high` are 0 for zero, 1 below 2.0, 2 from there, and 3 if not finite.
__aicore__ inline void Float16ToFloat32(const Vec<int32_t>& y, const Vec<int16_t>& x,
                                        Scratch scratch) {
  constexpr int16_t kBinade = Float16::kBinade;
  const auto high = scratch.TakeOpposite<int16_t>(y);
  const Vec<int16_t>& low = x;
  Scratch unwritten(y);
  const auto magnitude = unwritten.Take<int16_t>();
  const auto work = unwritten.Take<int16_t>();
  Transpose(high, x);
  Extract(work, high, kPowerOfTwo<Float16, 1>);
  SplitSign<Float16>(magnitude, high);
  Max(high, high, -4);
  Min(work, work, 1);
  Add(high, high, work);

  // Converting a subnormal's fraction as an integer normalises it. A normal value gives -1024.0
  // here, whose pattern is -7 binades; the exponent has to fall by 16, since `high` holds the 128.
  Min(work, magnitude, kBinade);
  Mul(work, work, -1);
  CastInPlace<half>(work);
  Max(low, magnitude, kBinade);
  Add(low, low, -9 * kBinade);
  Add(low, low, work);

  Min(work, magnitude, 1);
  Add(high, high, work);
  Mul(low, low, work);

  // Infinity and NaN go from exponent 128 + 15 to 255.
  Clamp(work, magnitude, Float16::kLargest, Float16::kInfinity);
  Add(work, work, -Float16::kLargest);
  Add(high, high, work);
  Mul(work, work, -16 * kBinade);
  Add(low, low, work);

  JoinTransposed(y, low, high);
  Mul(y, y, Float32::kBinade / kBinade);
}

template <DType kSrc, DType kDst>
__aicore__ inline void WidenFloat(const Lanes<kDst>& y, const Lanes<kSrc>& x, bool saturate,
                                  Scratch scratch) {
  if constexpr (kSrc == kDst) {
    Move(y, x);
  } else if constexpr (kSrc == DType::kFloat16) {
    Float16ToFloat32(y, x, scratch);
  } else {
    JoinAboveZero(y, x, Scratch(scratch).Take<int16_t>());
  }
  if (saturate) SaturateInfinity<FloatFormat<kDst>>(y, scratch.TakeOpposite<Storage<kDst>>(y));
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT_WIDENING_H
