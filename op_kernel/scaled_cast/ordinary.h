// The short paths, for tiles whose scales are zero or far from float32's limits. There the
// chip's own multiplication serves: each magnitude is made zero or normal first, and its sign,
// infinity or NaN is put back afterwards.
#ifndef MS_CAST_V3_SCALED_CAST_ORDINARY_H
#define MS_CAST_V3_SCALED_CAST_ORDINARY_H

#include "../convert/convert.h"
#include "../convert/tame_float16.h"
#include "scale_sorter.h"

namespace ms_cast_v3 {
namespace scaled {

// Ordinary scales lie within 2^±48. Times a magnitude within 2^±75 they give a normal float32, and
// times one beyond that, zero or infinity in float16.
constexpr int kScaleBinades = 48;
constexpr int kTameBinades = 75;
// A source within float16's range leaves room for more.
constexpr int kNarrowScaleBinades = 100;

template <DType kSrc>
constexpr bool kIsWide = TypeTraits<kSrc>::kBias > kTameBinades;

template <DType kSrc>
constexpr bool kHasInfinity = TypeTraits<kSrc>::kSpecials == Specials::kIeee;

// int8 and e4m3fn stay below 2^9, so they need no care for overflow under a scale up to 2^7.
template <DType kSrc, DType kDst>
constexpr bool kIsBounded =
    kDst == DType::kFloat16 && (kSrc == DType::kInt8 || kSrc == DType::kFloat8E4m3fn);

template <DType kSrc, DType kDst>
__aicore__ inline ScaleRules RulesFor() {
  constexpr int kBinades = kIsWide<kSrc> ? kScaleBinades : kNarrowScaleBinades;
  constexpr int kMost = kIsBounded<kSrc, kDst> ? 7 : kBinades;
  constexpr uint32_t kMarked = kHasInfinity<kSrc> ? kNegative | kZero : kNegative;
  return {{kPowerOfTwo<Float32, -kBinades>, kPowerOfTwo<Float32, kMost>},
          ScaledCastPlan<kSrc, kDst>::kBothWide ? 0 : kMarked,
          kSrc == DType::kBfloat16 ? -Bfloat16::kInfinity : 0};
}

// Masks that every tile needs, a block each.
struct Masks {
  template <DType kSrc, DType kDst>
  __aicore__ inline void Init(const AscendC::LocalTensor<uint8_t>& space) {
    constexpr bool kAligned = kIsBounded<kSrc, kDst> && kSrc == DType::kFloat8E4m3fn;
    Scratch blocks(space, kBlockBytes / sizeof(int16_t));
    sign = blocks.Take<int16_t>();
    magnitude = blocks.Take<int16_t>();
    Fill(sign, kInt16Min);
    Fill(magnitude, kAligned ? Decoder<DType::kFloat8E4m3fn>::kFieldsMask : kInt16Max);
  }

  Vec<int16_t> sign;
  Vec<int16_t> magnitude;
};

// A value taken apart.
struct Parts {
  // The vectors that meet y lie in the other banks than y, and as far from it as they can.
  __aicore__ inline Parts(const Vec<int16_t>& y, Scratch& scratch, bool takes_sign)
      : excess(scratch.TakeOpposite<int16_t>(y)),
        sign(takes_sign ? scratch.TakeOpposite<int16_t>(y) : excess),
        product(scratch.TakeOpposite<float>(y)),
        magnitude(scratch.TakeOpposite<float>(product)) {}

  Vec<int16_t> excess;  // As RestoreSpecials takes it.
  Vec<int16_t> sign;    // The product's sign bit alone.
  Floats product;       // Of the magnitude and the scale's. Until then, it is spare.
  Floats magnitude;     // Zero, or within 2^±kTameBinades. Spare once it is multiplied.
};

// Turns a word that has a value's sign into the sign bit of its product. Negative scales negate the
// word, so under those it must be neither 0 nor -32768.
__aicore__ inline void KeepProductSign(const Vec<int16_t>& word, const Scales& scales,
                                       const Masks& masks) {
  if (scales.MayBe(kNegative)) scales.Combine<Operation::kMul>(word, word, scales.signs);
  AndRepeated(word, word, masks.sign);
}

// The path of quantised weights, with nothing to spare.
template <DType kSrc>
__aicore__ inline void ScaleBounded(const Vec<int16_t>& y, const Vec<int8_t>& x,
                                    const Scales& scales, const Masks& masks, Scratch scratch) {
  const Parts parts(y, scratch, true);
  const Vec<int16_t>& nan = parts.excess;
  if constexpr (kSrc == DType::kInt8) {
    Cast(As<half>(parts.sign), x);
  } else {
    AlignWithFloat16<kSrc>(parts.sign, x);
  }
  AndRepeated(y, parts.sign, masks.magnitude);
  if (scales.MayBe(kNegative)) Add(parts.sign, parts.sign, 1);  // Its last bit was clear.
  KeepProductSign(parts.sign, scales, masks);
  if constexpr (kSrc != DType::kInt8) Decoder<kSrc>::Magnitude(y, nan);
  Cast(parts.magnitude, As<half>(y));
  scales.Apply(parts.product, parts.magnitude);
  MagnitudeToFloat16<false>(y, parts.product, false, parts.magnitude);
  if constexpr (kSrc != DType::kInt8) Max(y, y, nan);
  Or(y, y, parts.sign);
}

// Infinity times zero is a NaN, so in the next three a zero scale's mark raises the excess by 1.
// This one, and the next, take the value's bits from `parts.sign`.
__aicore__ inline void SplitBfloat16(const Parts& parts, const Scales& scales, const Masks& masks,
                                     const Vec<int16_t>& room) {
  const Vec<int16_t>& magnitude = parts.excess;
  AndRepeated(magnitude, parts.sign, masks.magnitude);
  Clamp(room, magnitude, kPowerOfTwo<Bfloat16, -kTameBinades>, kPowerOfTwo<Bfloat16, kTameBinades>);
  if (scales.MayBe(kNegative)) Or(parts.sign, parts.sign, room);
  KeepProductSign(parts.sign, scales, masks);
  JoinAboveZero(parts.magnitude, room, Reuse<int16_t>(parts.product));
  if (scales.MayBe(kZero)) {
    // These marks take infinity away too. The largest value may reach 0, but only NaN is restored.
    scales.Combine<Operation::kAdd>(parts.excess, magnitude, scales.zeros);
  } else {
    Add(parts.excess, magnitude, -Bfloat16::kInfinity);
  }
}

template <bool kMayBeInfinite>
__aicore__ inline void SplitFloat16(const Parts& parts, const Scales& scales, const Masks& masks,
                                    const Vec<int16_t>& room) {
  const Vec<int16_t>& magnitude = parts.excess;
  AndRepeated(magnitude, parts.sign, masks.magnitude);
  if (scales.MayBe(kNegative)) OrRepeated(parts.sign, parts.sign, masks.magnitude);
  KeepProductSign(parts.sign, scales, masks);
  MagnitudeFromFloat16(parts.magnitude, magnitude, room, parts.product);
  if (kMayBeInfinite && scales.MayBe(kZero)) {
    // Doubled, a finite value's stays negative.
    Max(parts.excess, magnitude, Float16::kLargest);
    Add(parts.excess, parts.excess, -Float16::kInfinity);
    Mul(parts.excess, parts.excess, 2);
    scales.Combine<Operation::kAdd>(parts.excess, parts.excess, scales.zeros);
  } else {
    Add(parts.excess, magnitude, -Float16::kInfinity);
  }
}

// Overwrites x.
__aicore__ inline void SplitFloat32(const Parts& parts, const Ints& x, const Scales& scales,
                                    const Masks& masks) {
  const Ints bits = As<int32_t>(parts.magnitude);
  Extract(bits, x, Float32::kMagnitudeMask);
  Cast(parts.sign, x);
  if (scales.MayBe(kNegative)) OrRepeated(parts.sign, parts.sign, masks.magnitude);
  KeepProductSign(parts.sign, scales, masks);
  Add(x, bits, -Float32::kInfinity);
  Cast(parts.excess, x);
  if (scales.MayBe(kZero)) {
    Min(parts.excess, parts.excess, 1);
    scales.Combine<Operation::kAdd>(parts.excess, parts.excess, scales.zeros);
  }
  Clamp(bits, bits, kPowerOfTwo<Float32, -kTameBinades>, kPowerOfTwo<Float32, kTameBinades>);
}

// Overwrites x.
template <DType kSrc>
__aicore__ inline Parts Split(const Lanes<kSrc>& x, const Scales& scales, const Masks& masks,
                              const Vec<int16_t>& room, Scratch scratch) {
  Parts parts(room, scratch, sizeof(Storage<kSrc>) != 2);
  if constexpr (sizeof(Storage<kSrc>) == 2) parts.sign = x;
  if constexpr (kSrc == DType::kFloat32) {
    SplitFloat32(parts, x, scales, masks);
  } else if constexpr (kSrc == DType::kBfloat16) {
    SplitBfloat16(parts, scales, masks, room);
  } else {
    static_assert(kSrc == DType::kInt8 || Widened<kSrc>::kType == DType::kFloat16,
                  "ScaledCast has no rule for this source");
    if constexpr (kSrc != DType::kFloat16) {
      Convert<kSrc, DType::kFloat16>(parts.sign, x, {Rounding::kRint, false},
                                     Scratch(parts.magnitude));
    }
    SplitFloat16<kHasInfinity<kSrc>>(parts, scales, masks, room);
  }
  return parts;
}

// Overwrites the parts.
template <DType kSrc, DType kDst>
__aicore__ inline void Assemble(const Lanes<kDst>& y, const Parts& parts, bool saturate) {
  const Ints bits = As<int32_t>(parts.product);
  const Floats& spare = parts.magnitude;
  if constexpr (kDst == DType::kFloat32) {
    // Sign, infinity and NaN are those of a bfloat16, in the upper half.
    const auto upper = Reuse<int16_t>(bits);
    const Ints special = As<int32_t>(spare);
    Max(y, bits, 0);  // As an integer, -0 is negative.
    Fill(upper, 0);
    RestoreSpecials<Bfloat16>(upper, parts.excess, false);
    Or(upper, upper, parts.sign);
    JoinAboveZero(special, upper, parts.excess);
    Extract(bits, special, Float32::kMagnitudeMask);
    Max(y, y, bits);
    Or(y, y, special);
    if (saturate) SaturateInfinity<Float32>(y, bits);
  } else {
    if constexpr (kDst == DType::kFloat16) {
      MagnitudeToFloat16<true>(y, parts.product, saturate, spare);
    } else {
      static_assert(kDst == DType::kBfloat16, "ScaledCast has no rule for this target");
      Max(bits, bits, 0);
      BiasToNearestEven<kBitsBelowBfloat16>(bits, As<int32_t>(spare));
      HighPart(y, bits);
    }
    if constexpr (kIsWide<kSrc>) {
      RestoreNan<FloatFormat<kDst>>(y, parts.excess);  // Infinity's stand-in has overflowed.
    } else {
      RestoreSpecials<FloatFormat<kDst>>(y, parts.excess, saturate);
    }
    Or(y, y, parts.sign);
  }
}

// Where source and target both have float32's range, no magnitude can stand in for another. So the
// tile must hold nothing but zeros and tame values. Returns whether it did; if not, x is unchanged.
template <DType kSrc, DType kDst>
__aicore__ inline bool TryScaleWide(const Lanes<kDst>& y, const Lanes<kSrc>& x,
                                    const Scales& scales, bool saturate, Scratch scratch) {
  const Ints value = scratch.Take<int32_t>();
  Scratch for_product = scratch;
  const Ints magnitude = for_product.TakeOpposite<int32_t>(value);
  const Ints work = for_product.TakeOpposite<int32_t>(value);
  const Lanes<kSrc> copy = Reuse<Storage<kSrc>>(work);
  Move(copy, x);
  Convert<kSrc, DType::kFloat32>(value, copy, {Rounding::kRint, false}, Scratch(magnitude));
  Extract(magnitude, value, Float32::kMagnitudeMask);
  const Range tame{kPowerOfTwo<Float32, -kTameBinades>, kPowerOfTwo<Float32, kTameBinades>};
  if (!AllWithin(magnitude, tame, true, work, As<int32_t>(y))) return false;

  if (scales.MayBe(kNegative)) {
    scales.Combine<Operation::kOr>(work, value, scales.values);
    scales.Combine<Operation::kAnd>(value, value, scales.values);
    Sub(work, work, value);  // The exclusive or.
    Extract(value, work, ~Float32::kMagnitudeMask);
  } else {
    Sub(value, value, magnitude);
  }
  scales.Apply(As<float>(work), As<float>(magnitude));
  Extract(magnitude, work, Float32::kMagnitudeMask);
  Or(value, value, magnitude);
  Convert<DType::kFloat32, kDst>(y, value, {Rounding::kRint, saturate}, scratch);
  return true;
}

// y = x * scales. Returns false, with x unchanged, if it cannot.
template <DType kSrc, DType kDst>
__aicore__ inline bool TryScaleOrdinary(const Lanes<kDst>& y, const Lanes<kSrc>& x,
                                        const Scales& scales, const Masks& masks, bool saturate,
                                        Scratch scratch) {
  if (scales.MayBe(kAnything)) return false;
  if constexpr (ScaledCastPlan<kSrc, kDst>::kBothWide) {
    return TryScaleWide<kSrc, kDst>(y, x, scales, saturate, scratch);
  } else {
    if constexpr (kIsBounded<kSrc, kDst>) {
      ScaleBounded<kSrc>(y, x, scales, masks, scratch);
    } else {
      const Parts parts = Split<kSrc>(x, scales, masks, Reuse<int16_t>(y), scratch);
      scales.Apply(parts.product, parts.magnitude);
      Assemble<kSrc, kDst>(y, parts, saturate);
    }
    return true;
  }
}

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_ORDINARY_H
