// The round modes. Each is one Rule, and nothing else in the library knows what a mode means.
#ifndef MS_CAST_V3_CPU_KERNELS_ROUNDING_H
#define MS_CAST_V3_CPU_KERNELS_ROUNDING_H

#include "elements.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// Rounds to odd: clears the lowest bits, and sets the next one if any was set. Rounding the result
// again, two or more bits further up, is the same as rounding the original there.
template <int kDropped, class V>
MS_CAST_V3_INLINE V FoldIntoStickyBit(V v) {
  constexpr LaneOf<V> kLow = (LaneOf<V>{1} << kDropped) - 1;
  return (v | ((v & kLow) + kLow)) & ~kLow;
}

// The processor's own narrowings, which round to nearest even: float32 to float16, and float64 to
// float32. They give bit patterns.
MS_CAST_V3_INLINE I16 NarrowToNearest(F32 a, F32 b) { return NarrowToHalf(a, b); }
MS_CAST_V3_INLINE I32 NarrowToNearest(F64 a, F64 b) { return Bits(NarrowToFloat(a, b)); }
MS_CAST_V3_INLINE Pair<F32> WidenBack(I16 patterns) { return WidenHalf(patterns); }
MS_CAST_V3_INLINE Pair<F64> WidenBack(I32 patterns) { return WidenFloat(As<F32>(patterns)); }
MS_CAST_V3_INLINE I16 NarrowMasks(I32 a, I32 b) { return NarrowSaturating(a, b); }
MS_CAST_V3_INLINE I32 NarrowMasks(I64 a, I64 b) { return NarrowWrapping(a, b); }

// The nearest patterns and which way they missed, from which a mode steps to a neighbour. Patterns
// count away from zero, and infinity follows the largest finite one, so overflow needs no rule.
template <class F>
struct Nearest {
  using Patterns = decltype(NarrowToNearest(F{}, F{}));

  MS_CAST_V3_INLINE Nearest(F a, F b) : patterns(NarrowToNearest(a, b)) {
    const Pair<F> back = WidenBack(patterns);
    too_high = NarrowMasks(Bits(back.first > a), Bits(back.second > b));
    too_low = NarrowMasks(Bits(back.first < a), Bits(back.second < b));
    negative = patterns >> (8 * sizeof(LaneOf<Patterns>) - 1);
  }

  MS_CAST_V3_INLINE Patterns Below() const { return patterns - ((negative | 1) & too_high); }
  MS_CAST_V3_INLINE Patterns Above() const { return patterns + ((negative | 1) & too_low); }
  MS_CAST_V3_INLINE Patterns TowardZero() const {
    return patterns + ((too_low & negative) | (too_high & ~negative));
  }

  Patterns patterns, too_high, too_low, negative;
};

MS_CAST_V3_INLINE U32 Negative(U32 bits) { return As<U32>(As<I32>(bits) >> 31); }

// A mode without a rule does not compile. F is F32 or F64.
//
//   F BeforeTruncating(F v)   A value whose truncation is `v` rounded to an integer.
//   U32 UpperHalf(U32 bits)   bfloat16 is the upper half of a float32: what the mode adds before
//   the
//                             lower half is cut off. A carry into the exponent is right.
//   Narrow(F a, F b)          The patterns in the IEEE type half as wide.
template <Rounding kMode>
struct Rule;

template <>
struct Rule<Rounding::kRint> {
  template <class F>
  static MS_CAST_V3_INLINE F BeforeTruncating(F v) {
    return Rint(v);
  }
  static MS_CAST_V3_INLINE U32 UpperHalf(U32 bits) { return bits + 0x7FFF + ((bits >> 16) & 1); }
  template <class F>
  static MS_CAST_V3_INLINE auto Narrow(F a, F b) {
    return NarrowToNearest(a, b);
  }
};

template <>
struct Rule<Rounding::kRound> {
  // Just under a half: a tie's sum still rounds up to the integer, and nothing below a tie does.
  template <class F>
  static MS_CAST_V3_INLINE F BeforeTruncating(F v) {
    return v + WithSignOf(As<F>(Bits(Splat<F>(0.5f)) - 1), v);
  }
  static MS_CAST_V3_INLINE U32 UpperHalf(U32 bits) { return bits + 0x8000; }
  template <class F>
  static MS_CAST_V3_INLINE auto Narrow(F a, F b) {
    return NarrowToNearest(BreakTiesAway(a), BreakTiesAway(b));
  }

 private:
  // Setting the last bit moves a tie, and nothing else, off the midpoint. Infinity would turn NaN.
  template <class F>
  static MS_CAST_V3_INLINE F BreakTiesAway(F v) {
    return As<F>(Bits(v) | (Bits(Abs(v) < Splat<F>(__builtin_inff())) & 1));
  }
};

template <>
struct Rule<Rounding::kFloor> {
  template <class F>
  static MS_CAST_V3_INLINE F BeforeTruncating(F v) {
    return Floor(v);
  }
  static MS_CAST_V3_INLINE U32 UpperHalf(U32 bits) { return bits + (Negative(bits) & 0xFFFF); }
  template <class F>
  static MS_CAST_V3_INLINE auto Narrow(F a, F b) {
    return Nearest<F>(a, b).Below();
  }
};

template <>
struct Rule<Rounding::kCeil> {
  template <class F>
  static MS_CAST_V3_INLINE F BeforeTruncating(F v) {
    return Ceil(v);
  }
  static MS_CAST_V3_INLINE U32 UpperHalf(U32 bits) { return bits + (~Negative(bits) & 0xFFFF); }
  template <class F>
  static MS_CAST_V3_INLINE auto Narrow(F a, F b) {
    return Nearest<F>(a, b).Above();
  }
};

template <>
struct Rule<Rounding::kTrunc> {
  template <class F>
  static MS_CAST_V3_INLINE F BeforeTruncating(F v) {
    return v;
  }
  static MS_CAST_V3_INLINE U32 UpperHalf(U32 bits) { return bits; }
  template <class F>
  static MS_CAST_V3_INLINE auto Narrow(F a, F b) {
    return Nearest<F>(a, b).TowardZero();
  }
};

// No cast to an integer takes it.
template <>
struct Rule<Rounding::kOdd> {
  static MS_CAST_V3_INLINE U32 UpperHalf(U32 bits) { return FoldIntoStickyBit<16>(bits); }
  template <class F>
  static MS_CAST_V3_INLINE auto Narrow(F a, F b) {
    const Nearest<F> nearest(a, b);
    return nearest.TowardZero() | ((nearest.too_high | nearest.too_low) & 1);
  }
};

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_ROUNDING_H
