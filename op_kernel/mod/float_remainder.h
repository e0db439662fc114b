// The exact remainder of float32 bit patterns on the vector unit.
//
// Magnitudes order like their bits, so lanes are classified with integer instructions. The
// floating-point ones see only zeros and normal values, and every one that feeds the result is
// exact. docs/device-fmod.md gives the argument.
#ifndef MS_CAST_V3_MOD_FLOAT_REMAINDER_H
#define MS_CAST_V3_MOD_FLOAT_REMAINDER_H

#include "../convert/formats.h"
#include "instructions.h"

namespace ms_cast_v3 {
namespace mod {

// y = fmod(x, divisor), for divisors of at most kDigits significant bits. Overwrites x and divisor.
template <int kDigits>
class FloatRemainder {
 public:
  __aicore__ inline FloatRemainder(const Ints& y, const Ints& x, const Ints& divisor,
                                   Scratch scratch)
      : y_(y),
        x_(x),
        divisor_(divisor),
        magnitude_(scratch.Take<int32_t>()),
        head_(scratch.Take<int32_t>()),
        reciprocal_(scratch.Take<int32_t>()),
        spare_(scratch.Take<int32_t>()) {}

  __aicore__ inline void Compute() {
    Fill(spare_, Float32::kMagnitudeMask);
    And(magnitude_, x_, spare_);
    And(divisor_, divisor_, spare_);
    Sub(x_, x_, magnitude_);  // Leaves the sign.
    // A smaller dividend is its own remainder. Half the divisor stands in for it, which keeps zeros
    // and subnormals out of the arithmetic and the quotient from underflowing.
    Add(y_, divisor_, -kBinade);
    Max(y_, y_, magnitude_);
    if (IsCommonTile()) {
      ShortPath();
    } else {
      GeneralPath();
    }
  }

 private:
  static constexpr int32_t kBinade = Float32::kBinade;
  static constexpr int32_t kOne = kPowerOfTwo<Float32, 0>;
  static constexpr int32_t kExponentMask = Float32::kInfinity;
  // A significand counts units of 2^(exponent field - 150).
  static constexpr int32_t kUnitBias = 150 * kBinade;

  // Quotient and divisor are multiplied in pieces of this many bits, so that products are exact.
  static constexpr int kPieceBits = 12;
  static constexpr bool kSplitsDivisor = kDigits > kPieceBits;
  static constexpr int32_t kRoundBinades = 2 * kPieceBits * kBinade;

  // Whether all quotients are at most 2^23 and all operands between 2^-101 and 2^101, where no step
  // can overflow or underflow. Moving the operands apart near those limits makes this one test.
  __aicore__ inline bool IsCommonTile() {
    constexpr int32_t kWidestGap = kRoundBinades - kBinade;
    Max(spare_, y_, kPowerOfTwo<Float32, -101> + kWidestGap);
    Min(head_, divisor_, kPowerOfTwo<Float32, 100> - kWidestGap);
    Sub(spare_, spare_, head_);
    return Largest(spare_, spare_) <= static_cast<float>(kWidestGap);
  }

  __aicore__ inline void ShortPath() {
    PrepareDivisor();
    ReduceOneRound();
    MakeNonNegative();
    Min(y_, y_, magnitude_);  // Brings back the dividends that had a stand-in.
    Or(y_, y_, x_);
  }

  // Any operands: with x = X * 2^(unit + gap) and divisor = D * 2^unit for integers X and D, the
  // remainder is (X * 2^gap mod D) * 2^unit, and the gap is closed 24 bits a round.
  __aicore__ inline void GeneralPath() {
    const Ints gap = SeparateExponents();

    // The first round has less room: X / D alone nears 2^24 where D is a small subnormal.
    Extract(spare_, divisor_, kExponentMask);
    Add(spare_, spare_, -kOne);
    Min(spare_, spare_, gap);
    PrepareDivisor();
    ShiftAndReduce(gap, spare_);
    const auto widest_gap = static_cast<int32_t>(Largest(gap, spare_));
    for (int32_t left = widest_gap; left > 0; left -= kRoundBinades) {
      Min(spare_, gap, kRoundBinades);
      ShiftAndReduce(gap, spare_);
    }
    MakeNonNegative();

    Extract(head_, x_, kExponentMask);
    ScaleByUnit(head_);
    Extract(spare_, x_, ~Float32::kMagnitudeMask);
    Or(y_, y_, spare_);
    Extract(spare_, x_, 1);
    Mul(spare_, spare_, Float32::kQuietNan);
    Or(y_, y_, spare_);
  }

  // Leaves X in y_ and D in divisor_, as floats, and returns the gap in binades. Beside its sign,
  // x_ takes the exponent field of the unit and, in bit 0, whether the result is NaN.
  __aicore__ inline Ints SeparateExponents() {
    const Ints& is_number = reciprocal_;
    Add(spare_, divisor_, -1);  // An infinite divisor is in order; zero wraps to a NaN.
    Extract(is_number, spare_, Float32::kMagnitudeMask);
    Max(is_number, is_number, magnitude_);
    Add(is_number, is_number, -Float32::kInfinity);
    SignMask(is_number, is_number);

    const Ints& exponent = head_;
    Max(divisor_, divisor_, 1);
    SplitFloat(y_, exponent, magnitude_);
    SplitFloat(divisor_, spare_, divisor_);

    // Under a larger exponent, an infinite divisor's too, X / 2 is below D and so comes through.
    const Ints& gap = magnitude_;
    Sub(gap, exponent, spare_);
    Max(gap, gap, -kBinade);
    And(gap, gap, is_number);
    Sub(exponent, exponent, gap);
    Add(exponent, exponent, is_number);
    Add(exponent, exponent, 1);
    Or(x_, x_, exponent);
    return gap;
  }

  // A magnitude's integer significand, as a float, and its exponent field; a subnormal's is 1.
  __aicore__ static inline void SplitFloat(const Ints& significand, const Ints& exponent,
                                           const Ints& magnitude) {
    Extract(exponent, magnitude, kExponentMask);
    Max(exponent, exponent, kBinade);
    Sub(significand, magnitude, exponent);
    Add(significand, significand, kBinade);
    CastInPlace<float>(significand);
  }

  // Moves `shift` binades from the gap into y_, and reduces it again. Overwrites `shift`.
  __aicore__ inline void ShiftAndReduce(const Ints& gap, const Ints& shift) {
    Sub(gap, gap, shift);
    Add(shift, shift, kOne);
    Mul(As<float>(y_), As<float>(y_), As<float>(shift));
    ReduceOneRound();
  }

  // Multiplies the float in y_ by the unit whose exponent field is given, in integer arithmetic
  // because the result may be subnormal. Overwrites `exponent`.
  __aicore__ inline void ScaleByUnit(const Ints& exponent) {
    const Ints& above_subnormal = exponent;
    Add(above_subnormal, exponent, -kUnitBias - kBinade);
    Add(above_subnormal, above_subnormal, y_);
    // A subnormal's bits count units of 2^-149. The count stops at the smallest normal value.
    Min(spare_, above_subnormal, 0);
    Add(spare_, spare_, kUnitBias);
    CastInPlace<int32_t>(As<float>(spare_), AscendC::RoundMode::CAST_TRUNC);
    Max(above_subnormal, above_subnormal, 0);
    Add(spare_, spare_, above_subnormal);
    Min(y_, y_, 1);  // Zero stays zero.
    Mul(y_, y_, spare_);
  }

  // Estimates -1 / divisor, a little short. A long divisor is split into head_ + divisor_.
  __aicore__ inline void PrepareDivisor() {
    const Floats divisor = As<float>(divisor_);
    EstimateReciprocal(As<float>(reciprocal_), kQuotientBias - 1.0f, divisor);
    if constexpr (kSplitsDivisor) {
      Extract(head_, divisor_, -(1 << kPieceBits));
      Sub(divisor, divisor, As<float>(head_));
    }
  }

  // From a quotient below 2^24 to one within (-1, 1).
  __aicore__ inline void ReduceOneRound() {
    SubtractNearestMultiple<1 << kPieceBits>();
    SubtractNearestMultiple<1>();
  }

  // Takes from y_ about the nearest multiple of kStep divisors, of which there are at most 2^12.
  template <int32_t kStep>
  __aicore__ inline void SubtractNearestMultiple() {
    constexpr float kRounder = 1.5f * kBinade * kStep;  // Its last bit is worth kStep.
    const Floats remainder = As<float>(y_);
    const Floats multiple = As<float>(spare_);
    Mul(multiple, remainder, As<float>(reciprocal_));
    Add(multiple, multiple, kRounder);
    Add(multiple, multiple, -kRounder);
    if constexpr (kSplitsDivisor) AddExactProduct(remainder, multiple, As<float>(head_));
    AddExactProduct(remainder, multiple, As<float>(divisor_));
  }

  // Adds the divisor where y_ is negative, with no comparison, whose answer for -0 is undocumented.
  __aicore__ inline void MakeNonNegative() {
    const Floats remainder = As<float>(y_);
    const Floats raised = As<float>(spare_);
    const Floats ceiling = As<float>(reciprocal_);
    if constexpr (kSplitsDivisor) {
      Add(raised, remainder, As<float>(head_));
      Add(raised, raised, As<float>(divisor_));
    } else {
      Add(raised, remainder, As<float>(divisor_));
    }
    // A negative remainder is at least half the divisor's last bit, so this exceeds the divisor.
    Mul(ceiling, remainder, -4.0f * kBinade);
    Min(raised, raised, ceiling);
    Max(remainder, remainder, raised);
    Max(y_, y_, 0);  // -0 is a negative integer.
  }

  const Ints y_;
  const Ints x_;
  const Ints divisor_;
  const Ints magnitude_;
  const Ints head_;
  const Ints reciprocal_;
  const Ints spare_;
};

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_FLOAT_REMAINDER_H
