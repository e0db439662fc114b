// The exact remainder of float32 bit patterns on the vector unit.
//
// Magnitudes order like their bits, so lanes are classified with integer instructions. The
// floating-point ones see only zeros and normal values, and only a quotient's estimate is ever
// rounded. Neither chip documents the accuracy of Div, or whether a multiply-add rounds once. So
// Div only estimates a reciprocal, biased by 2^-17 to a known side, which tolerates 32 ulp.
//
// A round reduces r modulo b when |r| < 2^24 b. Masking splits b into head + tail, 12 bits each; a
// bfloat16 needs no split. Then, for g = 2^12 and again for g = 1:
//
// 1. q is the estimate of r / b, rounded to the nearest multiple of g. It has at most 12
//    significant bits, so q * head and q * tail are exact.
// 2. r = (r - q * head) - q * tail. The estimate falls short, so q is non-zero only if
//    |r| > g b / 2, and neither difference exceeds |r|. The first is a multiple of r's last bit. So
//    is the second, or else it is a multiple of g times b's last bit and below g b. Either way it
//    fits 24 bits.
//
// That leaves |r| < b. After the last round, the same step with q rounded up adds b where r is
// negative.
#ifndef MS_CAST_V3_MOD_FLOAT_REMAINDER_H
#define MS_CAST_V3_MOD_FLOAT_REMAINDER_H

#include "instructions.h"

namespace ms_cast_v3 {
namespace mod {

// Quotient and divisor are multiplied in pieces of this many bits, so that products are exact.
constexpr int kPieceBits = 12;

// The masks that every tile needs, filled once.
struct FloatMasks {
  __aicore__ inline void Init(const AscendC::LocalTensor<uint8_t>& space) {
    Scratch blocks(space, kBlockBytes / sizeof(int32_t));
    magnitude = blocks.Take<int32_t>();
    head = blocks.Take<int32_t>();
    Fill(magnitude, Float32::kMagnitudeMask);
    Fill(head, -(1 << kPieceBits));
  }

  Ints magnitude;
  Ints head;  // Keeps the first piece of a significand.
};

// x = fmod(x, divisor), for divisors of at most kDigits significant bits. Overwrites the divisor.
template <int kDigits>
class FloatRemainder {
 public:
  __aicore__ inline FloatRemainder(const Ints& x, const Ints& divisor, const FloatMasks& masks,
                                   Scratch scratch)
      : masks_(masks),
        x_(x),
        divisor_(divisor),
        remainder_(scratch.TakeOpposite<int32_t>(x)),
        magnitude_(scratch.TakeOpposite<int32_t>(x)),
        head_(scratch.TakeOpposite<int32_t>(remainder_)),
        reciprocal_(scratch.TakeOpposite<int32_t>(remainder_)),
        spare_(scratch.TakeOpposite<int32_t>(divisor)) {}

  __aicore__ inline void Compute() {
    AndRepeated(magnitude_, x_, masks_.magnitude);
    AndRepeated(divisor_, divisor_, masks_.magnitude);
    Sub(x_, x_, magnitude_);  // Leaves the sign.
    // A smaller dividend is its own remainder. Half the divisor stands in for it, which keeps zeros
    // and subnormals out of the arithmetic and the quotient from underflowing.
    Add(remainder_, divisor_, -kBinade);
    Max(remainder_, remainder_, magnitude_);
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
  static constexpr float kSmallestNormal = 0x1p-126f;  // Its bits are kBinade.
  // A significand counts units of 2^(exponent field - 150).
  static constexpr int32_t kUnitBias = 150 * kBinade;

  static constexpr bool kSplitsDivisor = kDigits > kPieceBits;
  static constexpr int32_t kRoundBinades = 2 * kPieceBits * kBinade;

  // Whether all quotients are below 2^23 and all operands between 2^-101 and 2^101, where no step
  // can overflow or underflow. Moving the operands apart near those limits makes this one test.
  __aicore__ inline bool IsCommonTile() {
    constexpr int32_t kWidestGap = kRoundBinades - kBinade;
    Max(spare_, remainder_, kPowerOfTwo<Float32, -101> + kWidestGap);
    Min(head_, divisor_, kPowerOfTwo<Float32, 100> - kWidestGap);
    Sub(spare_, spare_, head_);
    return !AnyAtLeast(CastInPlace<float>(spare_), static_cast<float>(kWidestGap), head_);
  }

  __aicore__ inline void ShortPath() {
    PrepareDivisor();
    ReduceOneRound();
    MakeNonNegative();
    Min(remainder_, remainder_, magnitude_);  // Brings back the dividends that had a stand-in.
    Or(x_, x_, remainder_);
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
    while (AnyAtLeast(As<float>(gap), kSmallestNormal, spare_)) {
      Min(spare_, gap, kRoundBinades);
      ShiftAndReduce(gap, spare_);
    }
    MakeNonNegative();

    Extract(head_, x_, kExponentMask);
    ScaleByUnit(head_);
    Extract(spare_, x_, ~Float32::kMagnitudeMask);
    Or(remainder_, remainder_, spare_);
    Extract(spare_, x_, 1);
    Mul(spare_, spare_, Float32::kQuietNan);
    Or(x_, remainder_, spare_);
  }

  // Leaves X in remainder_ and D in divisor_, as floats, and returns the gap in binades. Beside its
  // sign, x_ takes the exponent field of the unit and, in bit 0, whether the result is NaN.
  __aicore__ inline Ints SeparateExponents() {
    const Ints& is_number = reciprocal_;
    Add(spare_, divisor_, -1);  // An infinite divisor is in order; zero wraps to a NaN.
    AndRepeated(is_number, spare_, masks_.magnitude);
    Max(is_number, is_number, magnitude_);
    Add(is_number, is_number, -Float32::kInfinity);
    SignMask(is_number, is_number);

    const Ints& exponent = head_;
    Max(divisor_, divisor_, 1);
    SplitFloat(remainder_, exponent, magnitude_);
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

  // Moves `shift` binades from the gap into remainder_, and reduces it again. Overwrites `shift`.
  __aicore__ inline void ShiftAndReduce(const Ints& gap, const Ints& shift) {
    Sub(gap, gap, shift);
    Add(shift, shift, kOne);
    Mul(As<float>(remainder_), As<float>(remainder_), As<float>(shift));
    ReduceOneRound();
  }

  // Multiplies the float in remainder_ by the unit whose exponent field is given, in integer
  // arithmetic because the result may be subnormal. Overwrites `exponent`.
  __aicore__ inline void ScaleByUnit(const Ints& exponent) {
    const Ints& above_subnormal = exponent;
    Add(above_subnormal, exponent, -kUnitBias - kBinade);
    Add(above_subnormal, above_subnormal, remainder_);
    // A subnormal's bits count units of 2^-149. The count stops at the smallest normal value.
    Min(spare_, above_subnormal, 0);
    Add(spare_, spare_, kUnitBias);
    CastInPlace<int32_t>(As<float>(spare_), AscendC::RoundMode::CAST_TRUNC);
    Max(above_subnormal, above_subnormal, 0);
    Add(spare_, spare_, above_subnormal);
    Min(remainder_, remainder_, 1);  // Zero stays zero.
    Mul(remainder_, remainder_, spare_);
  }

  // Estimates -1 / divisor, a little short. A long divisor is split into head_ + divisor_.
  __aicore__ inline void PrepareDivisor() {
    const Floats divisor = As<float>(divisor_);
    EstimateReciprocal(As<float>(reciprocal_), kQuotientBias - 1.0f, divisor);
    if constexpr (kSplitsDivisor) {
      AndRepeated(head_, divisor_, masks_.head);
      Sub(divisor, divisor, As<float>(head_));
    }
  }

  // From a quotient below 2^24 to one within (-1, 1): first the nearest multiple of 2^12 divisors
  // goes, then the nearest multiple of one.
  __aicore__ inline void ReduceOneRound() {
    constexpr float kRounder = 1.5f * kBinade * (1 << kPieceBits);  // Its last bit is worth 2^12.
    const Floats multiple = EstimateMultiple();
    Add(multiple, multiple, kRounder);
    Add(multiple, multiple, -kRounder);
    AddDivisors(multiple);
    AddRoundedMultiple(AscendC::RoundMode::CAST_RINT);
  }

  // Adds one divisor where remainder_ is negative.
  __aicore__ inline void MakeNonNegative() {
    AddRoundedMultiple(AscendC::RoundMode::CAST_CEIL);
    if constexpr (!kHasExactCancellation)
      Max(remainder_, remainder_, 0);  // -0 is a negative integer.
  }

  __aicore__ inline void AddRoundedMultiple(AscendC::RoundMode mode) {
    const Floats multiple = EstimateMultiple();
    RoundInPlace(multiple, mode);
    AddDivisors(multiple);
  }

  // About how many divisors would bring remainder_ to zero.
  __aicore__ inline Floats EstimateMultiple() {
    const Floats multiple = As<float>(spare_);
    Mul(multiple, As<float>(remainder_), As<float>(reciprocal_));
    return multiple;
  }

  // `multiple` has at most kPieceBits significant bits.
  __aicore__ inline void AddDivisors(const Floats& multiple) {
    const Floats remainder = As<float>(remainder_);
    if constexpr (kSplitsDivisor) AddExactProduct(remainder, multiple, As<float>(head_));
    AddExactProduct(remainder, multiple, As<float>(divisor_));
  }

  const FloatMasks& masks_;
  const Ints x_;
  const Ints divisor_;
  const Ints remainder_;
  const Ints magnitude_;
  const Ints head_;
  const Ints reciprocal_;
  const Ints spare_;
};

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_FLOAT_REMAINDER_H
