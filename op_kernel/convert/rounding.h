// The round modes, as rules that the conversions share.
#ifndef MS_CAST_V3_CONVERT_ROUNDING_H
#define MS_CAST_V3_CONVERT_ROUNDING_H

#include "formats.h"

namespace ms_cast_v3 {

struct CastOptions {
  Rounding mode;  // Never kDefault or kNone.
  bool saturate;
};

// Rounding is numbered as the chip's modes are. From a float to int32 it has all of them but kOdd.
__aicore__ inline AscendC::RoundMode ChipMode(Rounding mode) {
  return static_cast<AscendC::RoundMode>(mode);
}

__aicore__ inline bool DependsOnSign(Rounding mode) {
  return mode == Rounding::kFloor || mode == Rounding::kCeil;
}

// Whether the least value above zero may round to something else than zero does.
__aicore__ inline bool TellsTinyFromZero(Rounding mode) {
  return DependsOnSign(mode) || mode == Rounding::kOdd;
}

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

// For kFloor and kCeil: all ones where the mode rounds toward zero, given the sign.
template <typename T>
__aicore__ inline void TowardZeroMask(const Vec<T>& y, const Vec<T>& sign, Rounding mode) {
  SignMask(y, sign);
  if (mode == Rounding::kFloor) {
    Mul(y, y, -1);
    Add(y, y, -1);
  }
}

// Prepares a magnitude so that cutting off its low kDropped bits rounds it by `mode`.
template <int kDropped, typename T>
__aicore__ inline void BiasForRounding(const Vec<T>& magnitude, const Vec<T>& sign, Rounding mode,
                                       const Vec<T>& spare) {
  constexpr T kDroppedMask = (1 << kDropped) - 1;
  if (mode == Rounding::kRint) {
    BiasToNearestEven<kDropped>(magnitude, spare);
  } else if (mode == Rounding::kRound) {
    Add(magnitude, magnitude, 1 << (kDropped - 1));
  } else if (DependsOnSign(mode)) {
    TowardZeroMask(spare, sign, mode);
    Mul(spare, spare, kDroppedMask);
    Add(magnitude, magnitude, spare);
    Add(magnitude, magnitude, kDroppedMask);
  } else if (mode == Rounding::kOdd) {
    // Any dropped bit carries into the last kept one.
    Extract(spare, magnitude, kDroppedMask);
    Add(spare, spare, kDroppedMask);
    Or(magnitude, magnitude, spare);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_ROUNDING_H
