// Integer and bool sources to float targets, rounded once to nearest, ties to even.
#ifndef MS_CAST_V3_CONVERT_INTEGER_TO_FLOAT_H
#define MS_CAST_V3_CONVERT_INTEGER_TO_FLOAT_H

#include "integer_to_integer.h"
#include "rounding.h"

namespace ms_cast_v3 {

// The 310P does not promise the sign of a zero that it computes from floats. This makes any zero in
// y +0, and adds `step` to the other patterns.
__aicore__ inline void StepUnlessZero(const Vec<int16_t>& y, int16_t step,
                                      const Vec<int16_t>& spare) {
  Extract(spare, y, kInt16Max);
  Min(spare, spare, 1);
  if (step != 0) Add(y, y, step);
  Mul(y, y, spare);
}

// From whole numbers, or from anything beyond float16's range. The 310P's conversion stops at
// 65504; halved, a value can round up to what doubles to infinity.
__aicore__ inline void WholeToFloat16(const Vec<int16_t>& y, const Floats& x, bool saturate) {
  const float limit = saturate ? 65504.0f : 32768.0f;
  if (!saturate) Mul(x, x, 0.5f);
  Cast(As<half>(y), x);
  Clamp(As<half>(y), As<half>(y), -limit, limit);
  StepUnlessZero(y, saturate ? 0 : Float16::kBinade, Reuse<int16_t>(x));
}

// In the front of x, the float32 nearest to a value that fits int32, or else one of the same sign
// and at least 2^31.
__aicore__ inline Floats Int64ToRoughFloat32(const Vec<int64_t>& x, Scratch scratch) {
  const auto low = scratch.TakeOpposite<int32_t>(x);
  const auto condensed = scratch.Take<int32_t>();
  LowPart(low, x);
  // With both its words condensed, a lane fits int16 exactly if it used to fit int32.
  Condense(As<int32_t>(x), As<int16_t>(condensed));
  const auto excess = Reuse<int32_t>(x);
  Clamp(excess, condensed, kInt16Min, kInt16Max);
  Sub(excess, condensed, excess);
  const auto value = CastInPlace<float>(excess);
  Mul(value, value, kTwoTo32);
  Add(value, value, CastInPlace<float>(low));
  return value;
}

// Rounds `near` + `rest` to bfloat16, where both are whole numbers and `near` is a float32 next to
// their sum. Rounding `near` alone would be wrong only where it lies on a tie: there `rest`
// decides.
__aicore__ inline void SumToBfloat16(const Vec<int16_t>& y, const Vec<float>& near,
                                     const Vec<float>& rest, const Vec<int32_t>& spare) {
  Mul(As<float>(spare), rest, near);
  const auto outward = CastInPlace<int32_t>(As<float>(spare), AscendC::RoundMode::CAST_RINT);
  const auto bits = As<int32_t>(near);
  const auto tie_goes_out = As<int32_t>(rest);
  Extract(tie_goes_out, bits, 1 << kBitsBelowBfloat16);  // The last kept bit decides a true tie.
  Or(tie_goes_out, tie_goes_out, outward);
  Clamp(tie_goes_out, tie_goes_out, 0, 1);
  Add(bits, bits, tie_goes_out);
  Add(bits, bits, (1 << (kBitsBelowBfloat16 - 1)) - 1);
  HighPart(y, bits);
}

__aicore__ inline void Int32ToBfloat16(const Vec<int16_t>& y, const Vec<int32_t>& x,
                                       Scratch scratch) {
  const auto near = scratch.TakeOpposite<float>(x);
  const auto low = scratch.Take<int32_t>();
  Cast(near, x);
  Extract(low, x, 0xFF);
  Sub(x, x, low);
  const auto rest = CastInPlace<float>(x);  // Exact: 24 bits are left.
  Sub(rest, rest, near);
  Add(rest, rest, CastInPlace<float>(low));
  SumToBfloat16(y, near, rest, low);
}

// For a chip that converts in any mode. Of the two float32 next to an inexact value, the odd one
// rounds to bfloat16 as the value does.
template <typename T>
__aicore__ inline void NeighboursToBfloat16(const Vec<int16_t>& y, const Vec<T>& x,
                                            Scratch scratch) {
  const auto below = scratch.TakeOpposite<int32_t>(x);
  const auto above = scratch.TakeOpposite<int32_t>(below);
  const auto odd = Reuse<int32_t>(x);
  Cast(As<float>(below), x, AscendC::RoundMode::CAST_FLOOR);
  Cast(As<float>(above), x, AscendC::RoundMode::CAST_CEIL);
  Or(odd, below, above);
  Min(above, below, above);
  Extract(below, odd, 1);
  Or(odd, above, below);
  BiasToNearestEven<kBitsBelowBfloat16>(odd, below);
  HighPart(y, odd);
}

// An int64 as the exact sum of three terms.
struct Int64Terms {
  Vec<float> rounded;   // Bits 63 to 16, rounded.
  Vec<float> error;     // What that rounding lost: a multiple of 65536.
  Vec<int32_t> bottom;  // Bits 15 to 0.
  Vec<int32_t> spare;
};

// `high` holds the high words of x already. The error may lie in x or opposite it, as suits the
// banks in the steps that follow.
template <bool kErrorInX>
__aicore__ inline Int64Terms SplitInt64(const Vec<int64_t>& x, const Ints& high, Scratch scratch) {
  const auto low = scratch.Take<int32_t>();
  LowPart(low, x);
  Scratch spent(x);
  const auto fifth_byte = spent.Take<int32_t>();
  const auto bottom = spent.Take<int32_t>();
  Extract(fifth_byte, high, 0xFF);
  Sub(high, high, fifth_byte);
  SignMask(bottom, low);  // The low word converts as signed; the byte above makes up for that.
  Sub(fifth_byte, fifth_byte, bottom);
  Extract(bottom, low, 0xFFFF);
  Sub(low, low, bottom);

  // Bits 63 to 40 and 39 to 16: each fits a float32.
  const auto top = CastInPlace<float>(high);
  const auto middle = CastInPlace<float>(fifth_byte);
  const auto sum = CastInPlace<float>(low);
  Mul(top, top, kTwoTo32);
  Mul(middle, middle, kTwoTo32);
  Add(middle, middle, sum);

  // Dekker's Fast2Sum.
  Add(sum, top, middle);
  Sub(top, top, sum);
  const Floats& error = kErrorInX ? middle : top;
  Add(error, middle, top);
  return {sum, error, bottom, kErrorInX ? high : fifth_byte};
}

__aicore__ inline void Int64ToFloat32(const Vec<int32_t>& y, const Vec<int64_t>& x,
                                      Scratch scratch) {
  const auto high = scratch.TakeOpposite<int32_t>(x);
  HighPart(high, x);
  SetBits(y, high, kInt32Max);  // A mask for the result, since a zero may get either sign.
  const Int64Terms terms = SplitInt64<true>(x, high, scratch);

  // Beside an error, the bottom bits can only break a tie. Their highest does the same, and unlike
  // them it adds to the error exactly, which leaves a single rounding.
  const Ints& unit = terms.spare;
  Extract(unit, As<int32_t>(terms.error), Float32::kMagnitudeMask);
  Clamp(unit, unit, 1, 0x8000);
  Mul(terms.bottom, terms.bottom, unit);
  Min(terms.bottom, terms.bottom, 0xFFFF);
  Mul(unit, unit, -1);
  And(terms.bottom, terms.bottom, unit);

  const auto bottom = As<float>(terms.spare);
  const Floats& value = terms.error;
  Cast(bottom, terms.bottom);
  Add(value, terms.error, bottom);
  Add(value, value, terms.rounded);
  And(y, y, As<int32_t>(value));
}

__aicore__ inline void Int64ToBfloat16(const Vec<int16_t>& y, const Vec<int64_t>& x,
                                       Scratch scratch) {
  const auto high = scratch.TakeOpposite<int32_t>(x);
  HighPart(high, x);
  const Int64Terms terms = SplitInt64<false>(x, high, scratch);
  const auto bottom = CastInPlace<float>(terms.bottom);
  const auto near = As<float>(terms.spare);
  // Beside an error, the bottom bits and the error together are less than a unit of the last place.
  Add(near, terms.rounded, bottom);
  // Only the last of these steps can round, and that keeps the sign.
  const Floats& rest = terms.rounded;
  Sub(rest, rest, near);
  Add(bottom, rest, bottom);
  Add(rest, bottom, terms.error);
  SumToBfloat16(y, near, rest, terms.bottom);
  StepUnlessZero(y, 0, Reuse<int16_t>(near));
}

template <DType kSrc>
__aicore__ inline void IntegerToFloat32(const Vec<int32_t>& y, const Lanes<kSrc>& x,
                                        Scratch scratch) {
  if constexpr (kHasWideConversions && TypeTraits<kSrc>::kBytes >= 4) {
    Cast(As<float>(y), x, AscendC::RoundMode::CAST_RINT);
  } else if constexpr (kSrc == DType::kInt64) {
    Int64ToFloat32(y, x, scratch);
  } else if constexpr (kSrc == DType::kInt32 || (kSrc == DType::kInt16 && kHasWideConversions)) {
    Cast(As<float>(y), x);  // The 310P has no named mode here, and rounds to nearest even.
  } else {
    IntegerToInteger<kSrc, DType::kInt32>(y, x, false, scratch);
    CastInPlace<float>(y);
  }
}

template <DType kSrc>
__aicore__ inline void IntegerToFloat16(const Vec<int16_t>& y, const Lanes<kSrc>& x, bool saturate,
                                        Scratch scratch) {
  if constexpr (kSrc == DType::kInt64 && kHasWideConversions) {
    const auto value = scratch.TakeOpposite<float>(y);
    Cast(value, x, AscendC::RoundMode::CAST_RINT);
    WholeToFloat16(y, value, saturate);
  } else if constexpr (kSrc == DType::kInt64) {
    WholeToFloat16(y, Int64ToRoughFloat32(x, scratch), saturate);
  } else if constexpr (kSrc == DType::kInt32) {
    WholeToFloat16(y, CastInPlace<float>(x), saturate);
  } else if constexpr (kSrc == DType::kInt16) {
    Cast(As<half>(y), x);
  } else {
    BytesToHalf<kSrc>(As<half>(y), x);
  }
}

template <DType kSrc>
__aicore__ inline void IntegerToBfloat16(const Vec<int16_t>& y, const Lanes<kSrc>& x,
                                         Scratch scratch) {
  if constexpr (kHasWideConversions && TypeTraits<kSrc>::kBytes >= 4) {
    NeighboursToBfloat16(y, x, scratch);
  } else if constexpr (kSrc == DType::kInt64) {
    Int64ToBfloat16(y, x, scratch);
  } else if constexpr (kSrc == DType::kInt32) {
    Int32ToBfloat16(y, x, scratch);
  } else {
    const auto exact = scratch.Take<int32_t>();
    IntegerToFloat32<kSrc>(exact, x, scratch);
    if constexpr (TypeTraits<kSrc>::kDigits > TypeTraits<DType::kBfloat16>::kDigits) {
      BiasToNearestEven<kBitsBelowBfloat16>(exact, scratch.TakeOpposite<int32_t>(exact));
    }
    HighPart(y, exact);
  }
}

// Only float16 can overflow.
template <DType kSrc, DType kDst>
__aicore__ inline void IntegerToFloat(const Lanes<kDst>& y, const Lanes<kSrc>& x, bool saturate,
                                      Scratch scratch) {
  if constexpr (kDst == DType::kFloat16) {
    IntegerToFloat16<kSrc>(y, x, saturate, scratch);
  } else if constexpr (kDst == DType::kBfloat16) {
    IntegerToBfloat16<kSrc>(y, x, scratch);
  } else {
    IntegerToFloat32<kSrc>(y, x, scratch);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_INTEGER_TO_FLOAT_H
