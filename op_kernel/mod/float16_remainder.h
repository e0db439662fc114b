// The exact remainder of float16 bit patterns. Every float16 is a normal float32 or zero, and no
// quotient reaches 2^40, so one fixed sequence serves all operands.
#ifndef MS_CAST_V3_MOD_FLOAT16_REMAINDER_H
#define MS_CAST_V3_MOD_FLOAT16_REMAINDER_H

#include "../convert/tame_float16.h"
#include "instructions.h"

namespace ms_cast_v3 {
namespace mod {

// x = fmod(x, divisor) for positive divisors. Each step takes away the nearest multiple of 2^30,
// 2^20, 2^10 and then one divisor. That multiple has at most 11 bits, as the divisor has, so the
// product is exact; and what is left needs no more bits than the product.
__aicore__ inline void ReduceMagnitudes(const Floats& x, const Floats& divisor,
                                        const Floats& reciprocal, const Floats& multiple) {
  constexpr float kStep = 1 << 10;
  EstimateReciprocal(reciprocal, -1.0f, divisor);
  float rounder = 1.5f * Float32::kBinade * kStep * kStep * kStep;  // Its last bit is the unit.
  for (int step = 0; step < 4; ++step, rounder *= 1 / kStep) {
    Mul(multiple, x, reciprocal);
    Add(multiple, multiple, rounder);
    Add(multiple, multiple, -rounder);
    AddExactProduct(x, multiple, divisor);
  }
  // One divisor comes back where that left less than nothing.
  Mul(multiple, x, reciprocal);
  RoundInPlace(multiple, AscendC::RoundMode::CAST_CEIL);
  AddExactProduct(x, multiple, divisor);
}

// x = fmod(x, divisor). Overwrites the divisor.
__aicore__ inline void Float16Remainder(const Vec<int16_t>& x, const Vec<int16_t>& divisor,
                                        Scratch scratch) {
  const Floats rest = scratch.Take<float>();
  const Floats spare = scratch.TakeOpposite<float>(rest);
  const Floats modulus = scratch.TakeOpposite<float>(spare);
  const Floats reciprocal = scratch.TakeOpposite<float>(rest);
  const auto least = scratch.TakeOpposite<int16_t>(x);  // The result's magnitude is no less.
  const auto work = Reuse<int16_t>(reciprocal);
  const auto divisor_magnitude = Reuse<int16_t>(rest);
  SplitSign<Float16>(least, x);
  Extract(divisor_magnitude, divisor, Float16::kMagnitudeMask);
  Max(divisor, divisor_magnitude, 1);
  MagnitudeFromFloat16(modulus, divisor, work, spare);

  // NaN comes of an infinite x, a NaN or a zero divisor, which wraps round to one here.
  Add(divisor_magnitude, divisor_magnitude, -1);
  Extract(work, divisor_magnitude, Float16::kMagnitudeMask);
  const auto nan = Reuse<int16_t>(spare);
  Max(nan, work, least);
  Clamp(nan, nan, Float16::kLargest, Float16::kInfinity);
  Add(nan, nan, -Float16::kLargest);
  Mul(nan, nan, Float16::kQuietNan);
  Or(x, x, nan);

  // An infinite divisor leaves x as it is, which its finite stand-in might not.
  MagnitudeFromFloat16(rest, least, work, spare);
  Clamp(divisor, divisor, Float16::kLargest, Float16::kInfinity);
  Add(divisor, divisor, -Float16::kLargest);
  Mul(least, least, divisor);

  ReduceMagnitudes(rest, modulus, reciprocal, spare);
  MagnitudeToFloat16<false>(divisor, rest, false, spare);
  Max(least, least, divisor);
  Or(x, x, least);
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_FLOAT16_REMAINDER_H
