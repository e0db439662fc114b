// The round modes, as rules that the conversions share.
#ifndef MS_CAST_V3_CONVERT_ROUNDING_H
#define MS_CAST_V3_CONVERT_ROUNDING_H

#include "formats.h"

namespace ms_cast_v3 {

// 1 where the lowest bit that is kept is set.
template <int kDropped, typename T>
__aicore__ inline void LastKeptBit(const Vec<T>& y, const Vec<T>& x) {
  Extract(y, x, 1 << kDropped);
  Min(y, y, 1);
}

// Prepares x so that cutting off its low kDropped bits rounds it to nearest, ties to even.
template <int kDropped, typename T>
__aicore__ inline void BiasToNearestEven(const Vec<T>& x, const Vec<T>& spare) {
  LastKeptBit<kDropped>(spare, x);
  Add(x, x, spare);
  Add(x, x, (1 << (kDropped - 1)) - 1);
}

// All ones where rounding down, or else up, goes toward zero, given the sign.
template <typename T>
__aicore__ inline void TowardZeroMask(const Vec<T>& y, const Vec<T>& sign, Rounding mode) {
  SignMask(y, sign);
  if (mode == Rounding::kFloor) {
    Mul(y, y, -1);
    Add(y, y, -1);
  }
}

// There is no primary definition, so a mode of the table without its rule does not compile. A rule
// has these members:
//   kOnChip: the chip's Cast from a float to int32 has the mode, under the same number.
//   kDependsOnSign: x and -x may round to different magnitudes; TowardZeroMask says which way.
//   kTellsTinyFromZero: the least value above zero may round to something else than zero does.
//   kNeverOverflows: no finite value of either sign rounds to infinity.
//   Bias<kDropped>: prepares a magnitude so that cutting off its low kDropped bits rounds it.
//   ToInt16, unless kOnChip: rounds floats from 0 to 2048, overwriting them and `spare`.
template <Rounding>
struct Rule;

template <>
struct Rule<Rounding::kRint> {
  static constexpr bool kOnChip = true, kDependsOnSign = false;
  static constexpr bool kTellsTinyFromZero = false, kNeverOverflows = false;

  template <int kDropped, typename T>
  __aicore__ static inline void Bias(const Vec<T>& magnitude, const Vec<T>&, const Vec<T>& spare) {
    BiasToNearestEven<kDropped>(magnitude, spare);
  }
};

template <>
struct Rule<Rounding::kRound> {
  static constexpr bool kOnChip = true, kDependsOnSign = false;
  static constexpr bool kTellsTinyFromZero = false, kNeverOverflows = false;

  template <int kDropped, typename T>
  __aicore__ static inline void Bias(const Vec<T>& magnitude, const Vec<T>&, const Vec<T>&) {
    Add(magnitude, magnitude, 1 << (kDropped - 1));
  }
};

template <>
struct Rule<Rounding::kTrunc> {
  static constexpr bool kOnChip = true, kDependsOnSign = false;
  static constexpr bool kTellsTinyFromZero = false, kNeverOverflows = true;

  template <int kDropped, typename T>
  __aicore__ static inline void Bias(const Vec<T>&, const Vec<T>&, const Vec<T>&) {}
};

template <Rounding kMode>
struct DirectedRule {
  static constexpr bool kOnChip = true, kDependsOnSign = true;
  static constexpr bool kTellsTinyFromZero = true, kNeverOverflows = false;

  template <int kDropped, typename T>
  __aicore__ static inline void Bias(const Vec<T>& magnitude, const Vec<T>& sign,
                                     const Vec<T>& spare) {
    constexpr T kDroppedMask = (1 << kDropped) - 1;
    TowardZeroMask(spare, sign, kMode);
    Mul(spare, spare, kDroppedMask);
    Add(magnitude, magnitude, spare);
    Add(magnitude, magnitude, kDroppedMask);
  }
};
template <>
struct Rule<Rounding::kFloor> : DirectedRule<Rounding::kFloor> {};
template <>
struct Rule<Rounding::kCeil> : DirectedRule<Rounding::kCeil> {};

template <>
struct Rule<Rounding::kOdd> {
  static constexpr bool kOnChip = false, kDependsOnSign = false;
  static constexpr bool kTellsTinyFromZero = true, kNeverOverflows = true;

  // Any dropped bit carries into the last kept one.
  template <int kDropped, typename T>
  __aicore__ static inline void Bias(const Vec<T>& magnitude, const Vec<T>&, const Vec<T>& spare) {
    constexpr T kDroppedMask = (1 << kDropped) - 1;
    Extract(spare, magnitude, kDroppedMask);
    Add(spare, spare, kDroppedMask);
    Or(magnitude, magnitude, spare);
  }

  // floor(v / 2) + ceil(v / 2) is v where that is an even integer, else the odd one next to it.
  template <typename Float>
  __aicore__ static inline void ToInt16(const Vec<int16_t>& y, const Vec<Float>& x,
                                        const Ints& spare) {
    const auto other = Reuse<int16_t>(x);
    Mul(x, x, 0.5f);
    Cast(spare, x, AscendC::RoundMode::CAST_FLOOR);
    Cast(y, spare);
    Cast(spare, x, AscendC::RoundMode::CAST_CEIL);
    Cast(other, spare);
    Add(y, y, other);
  }
};

#define MS_CAST_V3_CASE(rule) \
  static_assert(Rule<Rounding::rule>::kOnChip, "only the chip's own modes can round to integers");
MS_CAST_V3_INTEGER_RULES(MS_CAST_V3_CASE)
#undef MS_CAST_V3_CASE

// The mode is tiling data, so the rest asks the rules at run time. Tiling passes no other mode.

#define MS_CAST_V3_CASE(rule) || (mode == Rounding::rule && Fact<Rule<Rounding::rule>>::kHolds)
#define MS_CAST_V3_FACT(Name)                   \
  template <typename Of>                        \
  struct Name##Fact {                           \
    static constexpr bool kHolds = Of::k##Name; \
  };                                            \
  __aicore__ inline bool Name(Rounding mode) { return Holds<Name##Fact>(mode); }

template <template <typename> class Fact>
__aicore__ inline bool Holds(Rounding mode) {
  return false MS_CAST_V3_RULES(MS_CAST_V3_CASE);
}
MS_CAST_V3_FACT(OnChip)
MS_CAST_V3_FACT(DependsOnSign)
MS_CAST_V3_FACT(TellsTinyFromZero)
MS_CAST_V3_FACT(NeverOverflows)
#undef MS_CAST_V3_FACT
#undef MS_CAST_V3_CASE

// For a mode that is OnChip.
__aicore__ inline AscendC::RoundMode ChipMode(Rounding mode) {
  return static_cast<AscendC::RoundMode>(mode);
}

template <int kDropped, typename T>
__aicore__ inline void BiasForRounding(const Vec<T>& magnitude, const Vec<T>& sign, Rounding mode,
                                       const Vec<T>& spare) {
#define MS_CAST_V3_CASE(rule) \
  if (mode == Rounding::rule) Rule<Rounding::rule>::Bias<kDropped>(magnitude, sign, spare);
  MS_CAST_V3_RULES(MS_CAST_V3_CASE)
#undef MS_CAST_V3_CASE
}

template <Rounding kMode, typename Float>
__aicore__ inline void ToInt16ByRule(const Vec<int16_t>& y, const Vec<Float>& x,
                                     const Ints& spare) {
  if constexpr (!Rule<kMode>::kOnChip) Rule<kMode>::ToInt16(y, x, spare);
}

// For a mode that is not OnChip.
template <typename Float>
__aicore__ inline void RoundToInt16(const Vec<int16_t>& y, const Vec<Float>& x, Rounding mode,
                                    const Ints& spare) {
#define MS_CAST_V3_CASE(rule) \
  if (mode == Rounding::rule) ToInt16ByRule<Rounding::rule>(y, x, spare);
  MS_CAST_V3_RULES(MS_CAST_V3_CASE)
#undef MS_CAST_V3_CASE
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_ROUNDING_H
