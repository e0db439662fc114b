// float16 magnitudes to and from float32 values that the chip can compute with: zero or normal.
// Signs, infinity and NaN are the caller's, which makes these far shorter than a cast.
#ifndef MS_CAST_V3_CONVERT_TAME_FLOAT16_H
#define MS_CAST_V3_CONVERT_TAME_FLOAT16_H

#include "formats.h"

namespace ms_cast_v3 {

// Infinity and NaN give the largest finite value, and zero may give either zero.
__aicore__ inline void MagnitudeFromFloat16(const Floats& y, const Vec<int16_t>& magnitude,
                                            const Vec<int16_t>& room, const Floats& spare) {
  // A subnormal is the least normal value, less a whole number of units.
  Clamp(room, magnitude, Float16::kBinade, Float16::kLargest);
  Cast(y, As<half>(room));
  Min(room, magnitude, Float16::kBinade);
  Add(room, room, -Float16::kBinade);
  Cast(spare, CastInPlace<half>(room));
  Mul(spare, spare, 0x1p-24f);
  Add(y, y, spare);
}

// A magnitude, rounded to float16. Counted in subnormal units it is right up to 2^-13 and too large
// beyond; the chip's conversion, given at least a normal value, is right from there and too large
// below. Overwrites the magnitude.
template <bool kMayOverflow>
__aicore__ inline void MagnitudeToFloat16(const Vec<int16_t>& y, const Floats& magnitude,
                                          bool saturate, const Floats& spare) {
  // The last bit of 0.5 is worth a unit, so this sum rounds to whole ones.
  const Ints units = As<int32_t>(spare);
  Add(spare, magnitude, 0.5f);
  Add(units, units, -kPowerOfTwo<Float32, -1>);
  // That conversion stops at 65504. Halved, a value can round up to what doubles to infinity.
  if constexpr (kMayOverflow) Mul(magnitude, magnitude, 0.5f);
  Max(magnitude, magnitude, 0x1p-14f);
  Cast(As<half>(y), magnitude);
  if constexpr (kMayOverflow) {
    Min(y, y, (saturate ? Float16::kLargest : Float16::kInfinity) - Float16::kBinade);
    Add(y, y, Float16::kBinade);
  }
  Min(y, y, Condense(units, Reuse<int16_t>(magnitude)));
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_TAME_FLOAT16_H
