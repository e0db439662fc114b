// NarrowOperand's arithmetic. A power of two changes no significand, and what would be subnormal
// becomes zero. So each value is rounded to float16's digits at once, and the rest is done on its
// exponent, in 16-bit lanes. Every bit pattern takes the same steps.
#ifndef MS_CAST_V3_PRODUCT_NARROW_LANES_H
#define MS_CAST_V3_PRODUCT_NARROW_LANES_H

#include "../convert/formats.h"
#include "../matrix/arena.h"
#include "../vector/shuffle.h"
#include "units.h"

namespace ms_cast_v3 {
namespace product {

using Words = Vec<int16_t>;

// A rank is a value's exponent plus its shift, plus a constant. Zero ranks so low, and infinity and
// NaN so high, that no shift brings them among the others, and a poisoned shift lifts even zero.
// Each rank is the pattern of a positive normal half, since only floats can be reduced.
constexpr float kNotFiniteRise = 8704.0f;
constexpr float kZeroFall = 0.625f;  // As a part of that rise.
constexpr int32_t kPoisonedShift = 11000;
constexpr int32_t kRankOffset = 10880;
constexpr int32_t kGreatestUnit = 4300;  // Between those of the finite lines and the others'.

// A line's greatest value is scaled into [2^14, 2^15), where float16 has this exponent field.
constexpr int kTopExponent = 14;
constexpr int kTopField = kTopExponent + Float16::kBias;

// A tile's values, taken apart.
struct Parts {
  Words fraction;  // The sign bit and the rounded fraction, which may carry into the exponent.
  Words rank;      // Still without the shift and kRankOffset.
  Words spare;
};

// Turns exponents in half into ranks. A zero has the exponent `zero`, and any above `most` is not
// finite.
__aicore__ inline void Rank(const Vec<half>& exponent, float zero, float most,
                            const Vec<half>& excess) {
  Clamp(excess, exponent, zero + kZeroFall, most);
  Sub(excess, exponent, excess);
  Mul(excess, excess, kNotFiniteRise);
  Add(exponent, exponent, excess);
  CastInPlace<int16_t>(exponent, AscendC::RoundMode::CAST_RINT);
}

template <DType kSrc>
class Splitter;

template <>
class Splitter<DType::kFloat32> {
 public:
  static constexpr int kBias = Float32::kBias;  // Of the exponent in a rank.

  __aicore__ inline void Init(Arena& arena, uint32_t lanes) {
    wide_ = arena.TakeInHalf<int32_t>(1, lanes);
    sign_ = arena.TakeInHalf<int16_t>(1, lanes);
    magnitude_mask_ = arena.TakeMask<int32_t>(Float32::kMagnitudeMask);
    fraction_mask_ = arena.TakeMask<int32_t>(Float32::kBinade - 1);
    exponent_mask_ = arena.TakeMask<int16_t>(-Bfloat16::kBinade);
    sign_mask_ = arena.TakeMask<int16_t>(kInt16Min);
  }

  // Free until Split.
  __aicore__ inline Ints Spare(uint32_t lanes) const { return Front(wide_, lanes); }

  // The spare part takes the place of x.
  __aicore__ inline Parts Split(const Ints& x, bool with_fraction) const {
    const Ints bits = Front(wide_, x.lanes);
    const Words low = Reuse<int16_t>(x), high = Slice(As<int16_t>(x), x.lanes, x.lanes);
    const Parts parts{Front(sign_, x.lanes), Reuse<int16_t>(bits), low};
    if (with_fraction) {
      Cast(parts.fraction, x);
      AndRepeated(parts.fraction, parts.fraction, sign_mask_);
    }

    // Converting a subnormal's fraction as an integer normalises it. A normal value gives 2^23,
    // which is taken away again. That leaves a signed exponent, with the sign's place as its own.
    AndRepeated(bits, x, magnitude_mask_);
    Min(x, bits, Float32::kBinade);
    CastInPlace<float>(x);
    Add(x, x, -kPowerOfTwo<Float32, Float32::kFractionBits>);
    Max(bits, bits, Float32::kBinade);
    Add(bits, bits, x);
    HighPart(high, bits);

    if (with_fraction) {
      AndRepeated(bits, bits, fraction_mask_);
      Add(bits, bits, kPowerOfTwo<Float32, 0>);
      Cast(As<half>(low), As<float>(bits));
      Add(low, low, -kPowerOfTwo<Float16, 0>);
      Or(parts.fraction, parts.fraction, low);
    }

    AndRepeated(parts.rank, high, exponent_mask_);
    const auto exponent = CastInPlace<half>(parts.rank);
    Mul(exponent, exponent, 1.0f / Bfloat16::kBinade);
    Rank(exponent, 1 - kBias - Float32::kFractionBits, 2 * kBias, As<half>(low));
    return parts;
  }

 private:
  Ints wide_;
  Words sign_;
  Ints magnitude_mask_, fraction_mask_;
  Words exponent_mask_, sign_mask_;
};

template <>
class Splitter<DType::kBfloat16> {
 public:
  // The exponent field of the value, plus that of its significand as a half.
  static constexpr int kBias = Bfloat16::kBias + Bfloat16::kFractionBits + Float16::kBias;

  __aicore__ inline void Init(Arena& arena, uint32_t lanes) {
    first_ = arena.TakeInHalf<int16_t>(0, lanes);
    second_ = arena.TakeInHalf<int16_t>(1, lanes);
    magnitude_mask_ = arena.TakeMask<int16_t>(Bfloat16::kMagnitudeMask);
    fraction_mask_ = arena.TakeMask<int16_t>(Bfloat16::kBinade - 1);
    exponent_mask_ = arena.TakeMask<int16_t>(Bfloat16::kInfinity);
    half_exponent_mask_ = arena.TakeMask<int16_t>(Float16::kInfinity);
    sign_mask_ = arena.TakeMask<int16_t>(kInt16Min);
  }

  // Free until Split. It runs on into the second vector.
  __aicore__ inline Ints Spare(uint32_t lanes) const { return Front(As<int32_t>(first_), lanes); }

  // The fraction takes the place of x.
  __aicore__ inline Parts Split(const Words& x, bool with_fraction) const {
    const Words a = Front(first_, x.lanes), b = Front(second_, x.lanes);
    // A subnormal has no hidden bit, and doubling its fraction makes up for its exponent of 0.
    AndRepeated(b, x, magnitude_mask_);
    Min(b, b, Bfloat16::kBinade);
    AndRepeated(a, x, fraction_mask_);
    Add(b, b, a);
    CastInPlace<half>(b);
    AndRepeated(a, x, exponent_mask_);
    if (with_fraction) {
      AndRepeated(x, x, sign_mask_);
      Add(x, x, b);
    }
    AndRepeated(b, b, half_exponent_mask_);
    if (with_fraction) Sub(x, x, b);

    const auto exponent = CastInPlace<half>(a), other = CastInPlace<half>(b);
    Mul(exponent, exponent, 1.0f / Bfloat16::kBinade);
    Mul(other, other, 1.0f / Float16::kBinade);
    Add(exponent, exponent, other);
    Rank(exponent, 0, kBias + Bfloat16::kBias, other);
    return {x, a, b};
  }

 private:
  Words first_, second_;
  Words magnitude_mask_, fraction_mask_, exponent_mask_, half_exponent_mask_, sign_mask_;
};

// The greatest rank of a line is its unit plus this.
template <DType kSrc>
constexpr int32_t kTopRankOverUnit = kTopExponent + Splitter<kSrc>::kBias + kRankOffset;

// The 310P cannot convert int16 to int32, but a half's pattern moves up by 13 bits into a float's.
template <DType kSrc>
__aicore__ inline void UnitsOfRanks(const Ints& units, const Words& top_ranks, const Ints& spare) {
  constexpr int32_t kMoved = Float32::kBinade / Float16::kBinade;
  constexpr int32_t kRebias = (Float32::kBias - Float16::kBias) * Float32::kBinade;
  Cast(As<float>(units), As<half>(top_ranks));
  Add(units, units, -kRebias - kTopRankOverUnit<kSrc> * kMoved);
  const Floats unit = CastInPlace<float>(units), poison = As<float>(spare);
  Mul(unit, unit, 1.0f / kMoved);
  Add(poison, unit, -0.5f - kGreatestUnit);
  Mul(poison, poison, 2.0f * kNotFinite);
  Min(poison, poison, static_cast<float>(kNotFinite));
  Max(unit, unit, poison);
  CastInPlace<int32_t>(unit, AscendC::RoundMode::CAST_RINT);
}

// The greatest rank that becomes zero. It saturates for a line that is not finite: all become zero.
template <DType kSrc>
__aicore__ inline void FloorsOfUnits(const Words& floors, const Ints& units, const Ints& spare) {
  Add(spare, units, kTopRankOverUnit<kSrc> - kTopField);
  Cast(floors, spare);
}

// Builds float16 values. The ranks less their lines' floors are the exponent fields. y may be any
// of the parts.
__aicore__ inline void Assemble(const Words& y, const Parts& parts) {
  const Words &field = parts.rank, &kept = parts.spare;
  Max(field, field, 0);
  Min(kept, field, 1);
  Mul(field, field, Float16::kBinade);
  Add(field, field, parts.fraction);
  Mul(y, field, kept);
}

}  // namespace product
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_NARROW_LANES_H
