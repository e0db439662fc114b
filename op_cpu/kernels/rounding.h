// Rounding float32 lanes to an integer, to bfloat16 and to float16. A mode is one rule in each.
#ifndef MS_CAST_V3_CPU_KERNELS_ROUNDING_H
#define MS_CAST_V3_CPU_KERNELS_ROUNDING_H

#include "elements.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

// A value whose truncation is `v` rounded to an integer.
template <Rounding kMode>
MS_CAST_V3_INLINE F32 RoundBeforeTruncating(F32 v) {
  if constexpr (kMode == Rounding::kRint) return Rint(v);
  if constexpr (kMode == Rounding::kFloor) return Floor(v);
  if constexpr (kMode == Rounding::kCeil) return Ceil(v);
  // Just under a half: a tie's sum still rounds up to the integer, and nothing below a tie does.
  if constexpr (kMode == Rounding::kRound) return v + WithSignOf(Splat<F32>(0x1.fffffep-2f), v);
  return v;
}

// Rounds to odd: clears the lowest bits, and sets the next one if any was set. Rounding the result
// again, two or more bits further up, is the same as rounding the original there.
template <int kDropped, class V>
MS_CAST_V3_INLINE V FoldIntoStickyBit(V v) {
  constexpr LaneOf<V> kLow = (LaneOf<V>{1} << kDropped) - 1;
  return (v | ((v & kLow) + kLow)) & ~kLow;
}

// bfloat16 is the upper half of a float32, so a mode is what it adds before the lower half is cut
// off. A carry into the exponent is the right result, up to infinity.
template <Rounding kMode>
MS_CAST_V3_INLINE U32 RoundUpperHalf(U32 bits) {
  const U32 negative = As<U32>(As<I32>(bits) >> 31);
  if constexpr (kMode == Rounding::kRint) return bits + 0x7FFF + ((bits >> 16) & 1);
  if constexpr (kMode == Rounding::kRound) return bits + 0x8000;
  if constexpr (kMode == Rounding::kFloor) return bits + (negative & 0xFFFF);
  if constexpr (kMode == Rounding::kCeil) return bits + (~negative & 0xFFFF);
  if constexpr (kMode == Rounding::kOdd) return FoldIntoStickyBit<16>(bits);
  return bits;
}

// The pattern, sign-extended so that a saturating narrow keeps it.
template <Rounding kMode, bool kMayBeNan>
MS_CAST_V3_INLINE I32 RoundToBfloat16(F32 v) {
  const I32 rounded = As<I32>(RoundUpperHalf<kMode>(As<U32>(v))) >> 16;
  return kMayBeNan ? rounded | (v != v) : rounded;  // All ones is a NaN.
}

template <Rounding kMode, bool kMayBeNan>
MS_CAST_V3_INLINE I16 ToBfloat16(F32 a, F32 b) {
  return NarrowSaturating(RoundToBfloat16<kMode, kMayBeNan>(a),
                          RoundToBfloat16<kMode, kMayBeNan>(b));
}

// Veltkamp's split rounds to nearest even too, in fewer instructions, but only where the product
// can neither overflow nor underflow: so for whole numbers up to 2^63.
MS_CAST_V3_INLINE F32 RoundIntegerToBfloat16(F32 v) {
  const F32 scaled = v * (0x1p16f + 1);
  return scaled - (scaled - v);
}

// Setting the last bit moves a tie, and nothing else, across the midpoint. Infinity would turn NaN.
MS_CAST_V3_INLINE F32 BreakTiesAway(F32 v) { return As<F32>(Bits(v) | ((Abs(v) < 0x1p16f) & 1)); }

// The hardware rounds to nearest even; the other modes step from there to a neighbour. Patterns
// count away from zero, and infinity follows the largest finite one, so overflow needs no rule.
template <Rounding kMode>
MS_CAST_V3_INLINE I16 ToFloat16(F32 a, F32 b) {
  if constexpr (kMode == Rounding::kRint) return NarrowToHalf(a, b);
  if constexpr (kMode == Rounding::kRound) return NarrowToHalf(BreakTiesAway(a), BreakTiesAway(b));
  const I16 nearest = NarrowToHalf(a, b);
  const Pair<F32> back = WidenHalf(nearest);
  const I16 too_high = NarrowSaturating(Bits(back.first > a), Bits(back.second > b));
  const I16 too_low = NarrowSaturating(Bits(back.first < a), Bits(back.second < b));
  const I16 negative = nearest >> 15;
  const I16 up = negative | 1;
  if constexpr (kMode == Rounding::kFloor) return nearest - (up & too_high);
  if constexpr (kMode == Rounding::kCeil) return nearest + (up & too_low);
  const I16 truncated = nearest + ((too_low & negative) | (too_high & ~negative));
  if constexpr (kMode == Rounding::kOdd) return truncated | ((too_high | too_low) & 1);
  return truncated;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_ROUNDING_H
