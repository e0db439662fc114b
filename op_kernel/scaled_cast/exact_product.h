// IEEE 754's float32 product of any two bit patterns. The floating-point instructions see only the
// significands, as whole numbers; exponents, signs and special values are integers' work.
#ifndef MS_CAST_V3_SCALED_CAST_EXACT_PRODUCT_H
#define MS_CAST_V3_SCALED_CAST_EXACT_PRODUCT_H

#include "../convert/float_narrowing.h"

namespace ms_cast_v3 {
namespace scaled {

constexpr uint32_t kExactProductScratchBytes = 8 * sizeof(int32_t);

// The sign of a * b - product, by Dekker's method: halves of 12 bits multiply exactly, and so does
// each sum on the way. Overwrites a and b.
__aicore__ inline void SignOfError(const Ints& y, const Floats& a, const Floats& b,
                                   const Floats& product, Scratch scratch) {
  constexpr int32_t kHeadMask = -(1 << 12);
  const Floats error = As<float>(y);
  const Floats a_head = scratch.Take<float>();
  const Floats b_head = scratch.Take<float>();
  Extract(As<int32_t>(a_head), As<int32_t>(a), kHeadMask);
  Extract(As<int32_t>(b_head), As<int32_t>(b), kHeadMask);
  Sub(a, a, a_head);
  Sub(b, b, b_head);
  Mul(error, product, -1.0f);
  AddExactProduct(error, a_head, b_head);
  AddExactProduct(error, a_head, b);
  AddExactProduct(error, a, b_head);
  AddExactProduct(error, a, b);
  Clamp(y, CastInPlace<int32_t>(error, AscendC::RoundMode::CAST_RINT), -1, 1);
}

// Rounds `value`, itself rounded with an error of this sign, to a whole number as if only once: the
// error matters only on a tie. Overwrites `value` and `error_sign`.
__aicore__ inline void RoundOnce(const Ints& y, const Floats& value, const Ints& error_sign,
                                 const Floats& spare) {
  Cast(y, value, AscendC::RoundMode::CAST_RINT);
  Cast(spare, y);
  Sub(value, value, spare);
  Mul(value, value, 2.0f);
  const Ints tie = CastInPlace<int32_t>(value, AscendC::RoundMode::CAST_TRUNC);
  Add(tie, tie, error_sign);
  Clamp(error_sign, tie, -1, 1);
  Sub(tie, tie, error_sign);
  Add(y, y, tie);
}

// x *= scale. Overwrites the scale.
__aicore__ inline void MultiplyExactly(const Ints& x, const Ints& scale, Scratch scratch) {
  constexpr float kBinade = Float32::kBinade;
  constexpr int kUnitBias = Float32::kBias + Float32::kFractionBits;
  const Ints a = scratch.Take<int32_t>();
  const Ints b = scratch.Take<int32_t>();
  const Ints nonzero = scratch.Take<int32_t>();
  const Ints excess = scratch.Take<int32_t>();
  const Ints exponent = scratch.Take<int32_t>();
  const Ints error_sign = scratch.Take<int32_t>();
  const Ints& product = scale;
  SplitSign<Float32>(a, x);
  SplitSign<Float32>(b, scale);
  And(excess, x, scale);
  Or(x, x, scale);
  Sub(x, x, excess);  // The exclusive or of the signs.

  // Infinity times zero is a NaN too.
  Min(nonzero, a, b);
  Min(nonzero, nonzero, 1);
  Max(excess, a, b);
  Add(excess, excess, -Float32::kInfinity);
  Clamp(excess, excess, -1, 1);
  Add(excess, excess, excess);
  Add(excess, excess, 1);
  Sub(excess, excess, nonzero);

  // Three exponent fields would overflow an int32, so they are added as floats.
  const Floats binades = As<float>(exponent);
  Max(a, a, 1);
  Max(b, b, 1);
  SplitFloat(a, exponent, a);
  SplitFloat(b, product, b);
  Add(binades, CastInPlace<float>(exponent), CastInPlace<float>(product));
  Mul(As<float>(product), As<float>(a), As<float>(b));
  SignOfError(error_sign, As<float>(a), As<float>(b), As<float>(product), scratch);
  Extract(a, product, Float32::kInfinity);
  Sub(product, product, a);  // Leaves the fraction.
  Add(binades, binades, CastInPlace<float>(a));
  Add(binades, binades, -(2 * kUnitBias + 1) * kBinade);
  Clamp(binades, binades, -(Float32::kFractionBits + 3) * kBinade, 2 * Float32::kBias * kBinade);
  CastInPlace<int32_t>(binades, AscendC::RoundMode::CAST_RINT);

  // `exponent` now counts binades above the least normal value. Below that, the significand is
  // shifted and rounded again; above, its hidden bit completes the exponent field.
  Min(a, exponent, 0);
  Add(a, a, kUnitBias * Float32::kBinade);
  Add(a, a, product);
  RoundOnce(product, As<float>(a), error_sign, As<float>(b));
  Max(exponent, exponent, 0);
  Add(product, product, exponent);
  Min(product, product, Float32::kInfinity);
  Mul(product, product, nonzero);
  RestoreSpecials<Float32>(product, excess, false);
  Or(x, x, product);
}

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_EXACT_PRODUCT_H
