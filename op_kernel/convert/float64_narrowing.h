// float64 to every other type, rounded once.
#ifndef MS_CAST_V3_CONVERT_FLOAT64_NARROWING_H
#define MS_CAST_V3_CONVERT_FLOAT64_NARROWING_H

#include "float64_words.h"
#include "float_narrowing.h"
#include "integer_to_integer.h"
#include "to_bool.h"

namespace ms_cast_v3 {

// The significand is split into the bits that a float32 keeps and 29 that it drops. For a subnormal
// result, a float multiplication moves more of them across. Overwrites x.
__aicore__ inline void Float64ToFloat32(const Ints& y, const Vec<int64_t>& x, CastSpec options,
                                        Scratch scratch) {
  constexpr int kLeastNormal = 1 - Float32::kBias;
  constexpr int32_t kBeyondRange = kPowerOfTwo<Float64High, Float32::kBias + 1>;
  constexpr int32_t kDroppedMask = (1 << kBitsBelowFloat32) - 1;
  constexpr int kLongestShift = Float32::kFractionBits + 3;  // It leaves less than a quarter.
  const Float64Words words = SplitFloat64(x, scratch);
  const Ints excess = scratch.Take<int32_t>();
  Scratch spent(x);
  const Ints work = spent.Take<int32_t>();
  const Ints dropped = spent.Take<int32_t>();
  ExcessOverInfinity(excess, words);

  // Whatever is beyond the range rounds as the last float64 within it does.
  Min(work, words.high, kBeyondRange - 1);
  Sub(work, work, words.high);
  Add(words.high, words.high, work);
  SignMask(work, work);
  Or(words.low, words.low, work);

  HighSignificand(y, words.high, work);
  Mul(y, y, kHighWordToFloat32);
  Extract(dropped, words.low, kDroppedMask);
  Sub(words.low, words.low, dropped);
  ShiftRightExactly<kBitsBelowFloat32>(words.low);
  Extract(work, words.low, kHighWordToFloat32 - 1);
  Add(y, y, work);

  // In a float32's binades above its least normal value.
  const Ints& exponent = words.low;
  Extract(exponent, words.high, Float64High::kInfinity);
  Max(exponent, exponent, kPowerOfTwo<Float64High, kLeastNormal - kLongestShift>);
  Add(exponent, exponent, -kPowerOfTwo<Float64High, kLeastNormal>);
  Mul(exponent, exponent, kHighWordToFloat32);

  // After any shift, the 29 bits can only break a tie.
  Min(work, exponent, 0);
  Max(words.high, work, -1);
  Mul(words.high, words.high, kDroppedMask);
  Add(words.high, words.high, kDroppedMask + 1);
  Min(dropped, dropped, words.high);
  const Floats shifted = As<float>(work);
  Add(work, work, kPowerOfTwo<Float32, 0>);
  Mul(shifted, shifted, CastInPlace<float>(y));
  Cast(y, shifted, AscendC::RoundMode::CAST_FLOOR);
  Cast(As<float>(words.high), y);
  Sub(shifted, shifted, As<float>(words.high));
  Mul(shifted, shifted, static_cast<float>(1 << kBitsBelowFloat32));
  Add(dropped, dropped, CastInPlace<int32_t>(shifted, AscendC::RoundMode::CAST_RINT));
  Max(exponent, exponent, 0);
  Add(y, y, exponent);

  // The last kept bit joins the dropped ones, and comes back rounded.
  Extract(work, y, 1);
  Sub(y, y, work);
  Mul(work, work, 1 << kBitsBelowFloat32);
  Add(dropped, dropped, work);
  BiasForRounding<kBitsBelowFloat32>(dropped, words.sign, options.mode, work);
  Extract(work, dropped, ~kDroppedMask);
  ShiftRightExactly<kBitsBelowFloat32>(work);
  Add(y, y, work);

  if (options.saturate) Min(y, y, Float32::kLargest);
  RestoreSpecials<Float32>(y, excess, options.saturate);
  Or(y, y, words.sign);
}

// A magnitude below 2^63, in pieces that leave room for a carry or a sign.
struct Int64Limbs {
  static constexpr int kLowBits = 2;
  static constexpr int kMiddleBits = 32 - kLowBits;

  Ints high;
  Ints middle;
  Ints quarters;  // Of what is left, rounded to odd: the low bits, a half and a sticky bit.
};

// Moves the whole multiples of `unit` from `value` into `limb`.
__aicore__ inline void MoveIntoLimb(const Ints& limb, const Floats& value, float unit,
                                    const Floats& spare) {
  Mul(spare, value, 1.0f / unit);
  const Ints count = CastInPlace<int32_t>(spare, AscendC::RoundMode::CAST_FLOOR);
  Or(limb, limb, count);
  Mul(spare, CastInPlace<float>(count), unit);
  Sub(value, value, spare);
}

// Adds a piece of the significand, which shares no bit with the others. Overwrites the piece.
__aicore__ inline void AddPiece(const Int64Limbs& limbs, const Floats& piece, const Floats& unit,
                                const Floats& spare) {
  Mul(piece, piece, unit);
  MoveIntoLimb(limbs.high, piece, kTwoTo32, spare);
  MoveIntoLimb(limbs.middle, piece, 1 << Int64Limbs::kLowBits, spare);
  Mul(piece, piece, 2.0f);
  const Ints odd = As<int32_t>(spare);
  Cast(odd, piece, AscendC::RoundMode::CAST_FLOOR);
  Add(odd, odd, CastInPlace<int32_t>(piece, AscendC::RoundMode::CAST_CEIL));
  Or(limbs.quarters, limbs.quarters, odd);
}

// Leaves the low kBits of `limb`, which lies within [-2^kBits, 2^kBits], and carries the rest.
template <int kBits>
__aicore__ inline void Carry(const Ints& next, const Ints& limb, const Ints& spare) {
  constexpr int32_t kMask = (1 << kBits) - 1;
  SignMask(spare, limb);
  Add(next, next, spare);
  Max(spare, limb, kMask);
  Add(spare, spare, -kMask);
  Add(next, next, spare);
  Fill(spare, kMask);
  And(limb, limb, spare);
}

// Rounds, then clamps; NaN gives 0. With no shifts at hand, three floats hold the significand's
// bits at their true weights, and conversions to int32 cut them into limbs. Overwrites x.
__aicore__ inline void Float64ToInt64(const Vec<int64_t>& y, const Vec<int64_t>& x, Rounding mode,
                                      Scratch scratch) {
  constexpr int kFractionBits = TypeTraits<DType::kFloat64>::kDigits - 1;
  constexpr int32_t kBeyondRange = kPowerOfTwo<Float64High, 63>;
  const Float64Words words = SplitFloat64(x, scratch);
  const Ints piece = scratch.Take<int32_t>();
  const Ints spare = scratch.Take<int32_t>();
  Scratch spent(x);
  Scratch unwritten(y);
  const Ints unit = unwritten.Take<int32_t>();
  const Int64Limbs limbs{unwritten.Take<int32_t>(), spent.Take<int32_t>(), spent.Take<int32_t>()};

  // Beyond the range, the limbs start as the limit: 2^63 - 1, or 2^63 if negative.
  const Ints& in_range = piece;
  ExcessOverInfinity(spare, words);
  Add(spare, spare, -1);
  SignMask(spare, spare);
  Add(in_range, words.high, -kBeyondRange);
  SignMask(in_range, in_range);
  Sub(spare, in_range, spare);
  Mul(limbs.high, spare, kInt32Max);
  Mul(limbs.middle, spare, (1 << Int64Limbs::kMiddleBits) - 1);
  SignMask(words.sign, words.sign);
  Mul(limbs.quarters, words.sign, -4);
  Add(limbs.quarters, limbs.quarters, 3 * 4);
  Mul(limbs.quarters, limbs.quarters, spare);
  And(words.high, words.high, in_range);
  And(words.low, words.low, in_range);

  // What the last bit is worth. Anything below a quarter rounds alike.
  Extract(unit, words.high, Float64High::kInfinity);
  Max(unit, unit, kPowerOfTwo<Float64High, -3>);
  Add(unit, unit, -kPowerOfTwo<Float64High, kFractionBits - Float32::kBias>);
  Mul(unit, unit, kHighWordToFloat32);

  HighSignificand(piece, words.high, spare);
  Mul(As<float>(piece), CastInPlace<float>(piece), kTwoTo32);
  AddPiece(limbs, As<float>(piece), As<float>(unit), As<float>(spare));
  Extract(piece, words.low, 0xFF);
  Sub(words.low, words.low, piece);
  AddPiece(limbs, CastInPlace<float>(piece), As<float>(unit), As<float>(spare));
  SignMask(piece, words.low);  // The low word converts as signed.
  Mul(As<float>(piece), CastInPlace<float>(piece), -kTwoTo32);
  Add(As<float>(piece), As<float>(piece), CastInPlace<float>(words.low));
  AddPiece(limbs, As<float>(piece), As<float>(unit), As<float>(spare));

  Mul(words.sign, words.sign, 2);
  Add(words.sign, words.sign, 1);
  Mul(limbs.high, limbs.high, words.sign);
  Mul(limbs.middle, limbs.middle, words.sign);
  Mul(limbs.quarters, limbs.quarters, words.sign);
  Mul(As<float>(limbs.quarters), CastInPlace<float>(limbs.quarters), 0.25f);
  const Ints low = CastInPlace<int32_t>(As<float>(limbs.quarters), ChipMode(mode));
  Carry<Int64Limbs::kLowBits>(limbs.middle, low, spare);
  Carry<Int64Limbs::kMiddleBits>(limbs.high, limbs.middle, spare);

  // The middle limb's top bit becomes the low word's sign.
  Extract(spare, limbs.middle, 1 << (Int64Limbs::kMiddleBits - 1));
  Mul(spare, spare, -2);
  Add(spare, spare, limbs.middle);
  Mul(spare, spare, 1 << Int64Limbs::kLowBits);
  Add(low, low, spare);
  Join(y, low, limbs.high, spare);
}

template <DType kDst>
__aicore__ inline void NarrowFloat64(const Lanes<kDst>& y, const Vec<int64_t>& x, CastSpec options,
                                     Scratch scratch) {
  constexpr Kind kKind = TypeTraits<kDst>::kKind;
  if constexpr (kKind == Kind::kBool) {
    const Float64Words words = SplitFloat64(x, scratch);
    Or(words.low, words.low, words.high);
    ToBool<DType::kInt32>(y, words.low, Scratch(x));
  } else if constexpr (kDst == DType::kFloat32) {
    Float64ToFloat32(y, x, options, scratch);
  } else if constexpr (kKind == Kind::kFloat) {
    // Rounded to odd, with two bits or more to spare, a value still rounds as it would have.
    const Ints odd = scratch.Take<int32_t>();
    Float64ToFloat32(odd, x, {Rounding::kOdd, false}, scratch);
    NarrowFloat<DType::kFloat32, kDst>(y, odd, options, scratch);
  } else if constexpr (kDst == DType::kInt64) {
    Float64ToInt64(y, x, options.mode, scratch);
  } else {
    const auto whole = scratch.Take<int64_t>();
    Float64ToInt64(whole, x, options.mode, scratch);
    if constexpr (kDst == DType::kInt32) {
      IntegerToInteger<DType::kInt64, kDst>(y, whole, true, scratch);
    } else {
      const Ints clamped = Reuse<int32_t>(x);
      IntegerToInteger<DType::kInt64, DType::kInt32>(clamped, whole, true, scratch);
      IntegerToInteger<DType::kInt32, kDst>(y, clamped, options.saturate, scratch);
    }
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_FLOAT64_NARROWING_H
