// The exact remainder of int32 lanes on the vector unit, which has no integer division.
//
// Floating point only estimates the quotient; the remainder is taken in integers, none of which
// overflows. Magnitudes are kept negated, because the minimum has no positive counterpart. A zero
// divisor needs no care: every multiple of it is zero, so x comes through.
#ifndef MS_CAST_V3_MOD_INTEGER_REMAINDER_H
#define MS_CAST_V3_MOD_INTEGER_REMAINDER_H

#include "instructions.h"

namespace ms_cast_v3 {
namespace mod {

// Turns the divisor into -|divisor|, and estimates numerator over that, taking 0 for -1.
__aicore__ inline void PrepareIntegerDivisor(const Ints& divisor, const Floats& reciprocal,
                                             float numerator, const Ints& spare) {
  Max(spare, divisor, 0);
  Min(divisor, divisor, 0);
  Sub(divisor, divisor, spare);
  Min(spare, divisor, -1);
  EstimateReciprocal(reciprocal, numerator, CastInPlace<float>(spare));
}

// x -= trunc(x * reciprocal) * divisor.
__aicore__ inline void SubtractMultiple(const Ints& x, const Ints& divisor,
                                        const Floats& reciprocal, const Ints& spare) {
  const Floats quotient = As<float>(spare);
  Cast(quotient, x);
  Mul(quotient, quotient, reciprocal);
  const Ints multiple = CastInPlace<int32_t>(quotient, AscendC::RoundMode::CAST_TRUNC);
  Mul(multiple, multiple, divisor);
  Sub(x, x, multiple);
}

// For |x| <= 2^15, where a quotient that is no integer lies further below the next one than the
// bias can lift it, so one step is exact. Overwrites the divisor.
__aicore__ inline void Int16Remainder(const Ints& x, const Ints& divisor, Scratch scratch) {
  const Floats reciprocal = scratch.Take<float>();
  const Ints spare = scratch.Take<int32_t>();
  PrepareIntegerDivisor(divisor, reciprocal, 1.0f + kQuotientBias, spare);
  SubtractMultiple(x, divisor, reciprocal, spare);
}

// For any x. Overwrites the divisor.
__aicore__ inline void Int32Remainder(const Ints& x, const Ints& divisor, Scratch scratch) {
  const Floats reciprocal = scratch.Take<float>();
  const Ints spare = scratch.Take<int32_t>();
  const Ints flip = scratch.Take<int32_t>();
  Clamp(flip, x, -1, 1);
  Mul(flip, flip, -1);
  Mul(x, x, flip);

  // An estimate that falls short cannot overflow. The quotient drops to 2^15 + 1, then below 2.
  PrepareIntegerDivisor(divisor, reciprocal, 1.0f - kQuotientBias, spare);
  SubtractMultiple(x, divisor, reciprocal, spare);
  SubtractMultiple(x, divisor, reciprocal, spare);

  // One divisor more where x <= divisor. Both sides of this subtraction are at most zero.
  Min(spare, divisor, -1);
  Add(spare, spare, 1);
  Sub(spare, x, spare);
  SignMask(spare, spare);
  And(spare, spare, divisor);
  Sub(x, x, spare);
  Mul(x, x, flip);
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_INTEGER_REMAINDER_H
