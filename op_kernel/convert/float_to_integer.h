// Floats to integers: round, clamp to int32 or int64, then narrow as integers do. NaN gives 0.
#ifndef MS_CAST_V3_CONVERT_FLOAT_TO_INTEGER_H
#define MS_CAST_V3_CONVERT_FLOAT_TO_INTEGER_H

#include "integer_to_integer.h"
#include "rounding.h"

namespace ms_cast_v3 {

// Replaces each value by one that the chip's conversion is sure to handle and that rounds the same:
// a quarter for anything less, `ceiling` for anything more, and what rounds to zero from
// `first_zeroed` up.
//
// It clamps a rank: the magnitude, rotated so that the zeroed patterns come first, as a negative
// integer. That stays in `rank`, and is -1 for the last pattern before `first_zeroed`.
template <typename Format, typename Bits>
__aicore__ inline void Tame(const Vec<Bits>& x, Scalar<Bits> ceiling, Scalar<Bits> first_zeroed,
                            Rounding mode, const Vec<Bits>& work, const Vec<Bits>& rank) {
  constexpr Bits kSignBit = -Format::kMagnitudeMask - 1;
  const Bits rank_of_zero = -first_zeroed;
  SetBits(work, x, kSignBit);
  Add(work, work, rank_of_zero - kSignBit);
  Sub(x, x, work);  // The sign bit, less the rank of zero.
  SetBits(rank, work, kSignBit);
  Clamp(work, rank, rank_of_zero + kPowerOfTwo<Format, -2>, rank_of_zero + ceiling);
  Add(x, x, work);
  if (TellsTinyFromZero(mode)) {
    Clamp(work, rank, rank_of_zero, rank_of_zero + 1);
    Add(work, work, first_zeroed);
    Mul(x, x, work);
  }
}

// Returns the ranks, which lie in the scratch.
template <typename Format>
__aicore__ inline Vec<int16_t> Tame16(const Vec<int16_t>& x, int16_t ceiling, int16_t first_zeroed,
                                      Rounding mode, Scratch scratch) {
  const auto work = scratch.TakeOpposite<int16_t>(x);
  const auto rank = scratch.TakeOpposite<int16_t>(work);
  Tame<Format>(x, ceiling, first_zeroed, mode, work, rank);
  return rank;
}

// As float32, tamed, and at most 2^63 in magnitude. The result lies in `room` or in x.
template <DType kSrc>
__aicore__ inline Vec<float> TamedFloat32(const Lanes<kSrc>& x, const Vec<int32_t>& room,
                                          Rounding mode, Scratch scratch) {
  using Format = FloatFormat<kSrc>;
  constexpr auto kFirstNan = Format::kInfinity + 1;
  if constexpr (kSrc == DType::kFloat32) {
    Tame<Format>(x, kPowerOfTwo<Format, 63>, kFirstNan, mode, room,
                 scratch.TakeOpposite<int32_t>(room));
    return As<float>(x);
  } else if constexpr (kSrc == DType::kBfloat16) {
    const auto spare = scratch.TakeOpposite<int16_t>(room);
    Tame<Format>(x, kPowerOfTwo<Format, 63>, kFirstNan, mode, Reuse<int16_t>(room), spare);
    JoinAboveZero(room, x, spare);
    return As<float>(room);
  } else {
    // No half is large enough to stand for infinity, but the square of 65504 is beyond int32.
    constexpr int16_t kOne = kPowerOfTwo<Format, 0>;
    const auto rank = Tame16<Format>(x, Format::kLargest, kFirstNan, mode, scratch);
    const auto value = As<float>(room);
    Cast(value, As<half>(x));
    Max(x, rank, -2);
    Add(x, x, 2);
    Mul(x, x, Format::kLargest - kOne);
    Add(x, x, kOne);
    const auto factor = scratch.TakeOpposite<float>(value);
    Cast(factor, As<half>(x));
    Mul(value, value, factor);
    return value;
  }
}

// Sign-extends x, except that the limits of int32 become those of int64.
__aicore__ inline void WidenKeepingLimits(const Vec<int64_t>& y, const Ints& x, Scratch scratch) {
  const auto low = scratch.TakeOpposite<int32_t>(y);
  const Ints& high = x;
  const auto side = Reuse<int32_t>(y);
  Transpose(low, x);
  SignMask(high, low);
  Clamp(side, low, -kInt32Max, kInt32Max - 1);
  Sub(side, low, side);  // 1 at the maximum, and -1 at the minimum.
  Sub(low, low, side);
  Mul(side, side, kInt32Max);
  Sub(low, low, side);
  Add(high, high, side);
  JoinTransposed(y, low, high);
}

// Splits x into high * 2^32 + rest with |rest| <= 2^31. Only `rest` can have a fraction.
__aicore__ inline void TamedToInt64(const Vec<int64_t>& y, const Vec<float>& x, Rounding mode,
                                    Scratch scratch) {
  constexpr int32_t kLargestExact = kInt32Max - 127;  // The last int32 that is also a float32.
  Scratch unwritten(y);
  const auto high = unwritten.Take<int32_t>();
  const auto work = unwritten.Take<int32_t>();
  const auto overflow = scratch.TakeOpposite<int32_t>(y);
  const auto scaled = As<float>(work);
  Mul(scaled, x, 1.0f / kTwoTo32);
  Cast(high, scaled, AscendC::RoundMode::CAST_RINT);
  Min(overflow, high, kLargestExact);
  Cast(scaled, overflow);
  Mul(scaled, scaled, kTwoTo32);
  Sub(x, x, scaled);
  const auto low = CastInPlace<int32_t>(x, ChipMode(mode));

  // Only +2^63 saturated `high`, and its low word is all ones.
  Sub(overflow, overflow, high);
  Max(overflow, overflow, -1);
  // A negative rest borrows from the high word.
  SignMask(work, low);
  Add(high, high, work);
  // A rest of +2^31 saturated to 0x7FFFFFFF, which nothing else gives. Take it round to 0x80000000
  // in steps that do not overflow.
  Max(work, low, kInt32Max - 1);
  Add(work, work, -(kInt32Max - 1));
  Sub(low, low, work);
  Mul(work, work, kInt32Max);
  Sub(low, low, work);
  Sub(low, low, work);
  Or(low, low, overflow);
  Join(y, low, high, overflow);
}

// For a narrow target, half converts to int32 directly: 65504 saturates just as infinity does, and
// when wrapping, the infinities are 0 and all ones.
template <DType kDst>
__aicore__ inline void Float16ToNarrow(const Lanes<kDst>& y, const Vec<int16_t>& x,
                                       CastSpec options, Scratch scratch) {
  Vec<int16_t> words = x;
  if constexpr (kDst == DType::kInt16) words = y;
  const auto plus_infinity = scratch.TakeOpposite<int16_t>(words);
  if (!options.saturate) EqualMask(plus_infinity, x, Float16::kInfinity);
  const int16_t first_zeroed = Float16::kInfinity + (options.saturate ? 1 : 0);
  Tame16<Float16>(x, Float16::kLargest, first_zeroed, options.mode, scratch);
  const auto wide = scratch.TakeOpposite<int32_t>(x);
  Cast(wide, As<half>(x), ChipMode(options.mode));

  IntegerToInteger<DType::kInt32, DType::kInt16>(words, wide, options.saturate, scratch);
  if (!options.saturate) Or(words, words, plus_infinity);
  if constexpr (kDst != DType::kInt16)
    Int16ToBytes<kDst>(y, words, options.saturate, Scratch(wide));
}

// The 910B needs no taming, unless the mode asks what it does with subnormals.
template <DType kSrc, typename Integer>
__aicore__ inline void ConvertUntamed(const Vec<Integer>& y, const Lanes<kSrc>& x, Rounding mode,
                                      Scratch scratch) {
  if constexpr (kSrc == DType::kFloat32) {
    Cast(y, As<float>(x), ChipMode(mode));
  } else if constexpr (kSrc == DType::kFloat16 && sizeof(Integer) == 4) {
    Cast(y, As<half>(x), ChipMode(mode));
  } else {
    auto value = Reuse<float>(y);
    if constexpr (sizeof(Integer) == 8) value = scratch.Take<float>();
    if constexpr (kSrc == DType::kFloat16) {
      Cast(value, As<half>(x));
    } else {
      JoinAboveZero(value, x, scratch.Take<int16_t>());
    }
    Cast(y, value, ChipMode(mode));
  }
}

template <DType kSrc, DType kDst>
__aicore__ inline void FloatToInteger(const Lanes<kDst>& y, const Lanes<kSrc>& x, CastSpec options,
                                      Scratch scratch) {
  const Rounding mode = options.mode;
  const bool tame = !kHasWideConversions || TellsTinyFromZero(mode);
  if constexpr (TypeTraits<kDst>::kBytes < 4) {
    if constexpr (kSrc == DType::kFloat16) {
      if (tame) return Float16ToNarrow<kDst>(y, x, options, scratch);
    }
    const auto wide = scratch.TakeOpposite<int32_t>(x);
    FloatToInteger<kSrc, DType::kInt32>(wide, x, options, scratch);
    IntegerToInteger<DType::kInt32, kDst>(y, wide, options.saturate, Scratch(x));
  } else if (!tame) {
    if constexpr (kHasWideConversions) ConvertUntamed<kSrc>(y, x, mode, scratch);
  } else if constexpr (kDst == DType::kInt32) {
    Cast(y, TamedFloat32<kSrc>(x, y, mode, scratch), ChipMode(mode));
  } else if constexpr (kSrc == DType::kFloat16) {
    const auto narrow = scratch.TakeOpposite<int32_t>(y);
    FloatToInteger<kSrc, DType::kInt32>(narrow, x, options, scratch);
    WidenKeepingLimits(y, narrow, scratch);
  } else {
    // The tamed values lie opposite y: in x, or else in this room.
    const auto room =
        kSrc == DType::kFloat32 ? Reuse<int32_t>(y) : scratch.TakeOpposite<int32_t>(y);
    TamedToInt64(y, TamedFloat32<kSrc>(x, room, mode, scratch), mode, scratch);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT_TO_INTEGER_H
