// Integer and bool sources to float targets, rounded once to nearest, ties to even.
#ifndef MS_CAST_V3_CONVERT_INTEGER_TO_FLOAT_H
#define MS_CAST_V3_CONVERT_INTEGER_TO_FLOAT_H

#include "integer_to_integer.h"
#include "rounding.h"

namespace ms_cast_v3 {

// The 310P does not promise the sign of a zero that it computes from floats. As an integer, -0 is
// the minimum.
template <typename Format, typename Bits>
__aicore__ inline void ClearNegativeZero(const Vec<Bits>& y, const Vec<Bits>& spare) {
  Max(spare, y, -Format::kMagnitudeMask);
  Sub(spare, y, spare);
  Add(spare, spare, 1);
  Mul(y, y, spare);
}

// The 310P's conversion stops at 65504, so an overflow takes the last step to infinity by hand.
__aicore__ inline void Int32ToFloat16(const Vec<int16_t>& y, const Vec<int32_t>& x, bool saturate,
                                      Scratch scratch) {
  constexpr int32_t kLastFinite = 65519;
  const auto finite = scratch.Take<int32_t>();
  Clamp(finite, x, -kLastFinite, kLastFinite);
  if (!saturate) Sub(x, x, finite);
  Cast(As<half>(y), CastInPlace<float>(finite));
  ClearNegativeZero<Float16>(y, Reuse<int16_t>(finite));
  if (!saturate) {
    const auto overflow = Reuse<int16_t>(finite);
    Cast(overflow, x);
    NonZero(overflow, overflow);
    Add(y, y, overflow);
  }
}

// Rounds `near` + `rest` to bfloat16, where both are whole numbers and `near` is a float32 next to
// their sum. Rounding `near` alone would be wrong only where it lies on a tie: there `rest`
// decides.
__aicore__ inline void SumToBfloat16(const Vec<int16_t>& y, const Vec<float>& near,
                                     const Vec<float>& rest, const Vec<int32_t>& spare) {
  Mul(rest, rest, near);
  const auto tie_goes_out = CastInPlace<int32_t>(rest, AscendC::RoundMode::CAST_RINT);
  Min(tie_goes_out, tie_goes_out, 1);  // Keeps the next sum in range.
  const auto bits = As<int32_t>(near);
  LastKeptBit<kBitsBelowBfloat16>(spare, bits);
  Add(tie_goes_out, tie_goes_out, spare);
  Clamp(tie_goes_out, tie_goes_out, 0, 1);
  Add(bits, bits, tie_goes_out);
  Add(bits, bits, (1 << (kBitsBelowBfloat16 - 1)) - 1);
  HighPart(y, bits);
}

__aicore__ inline void Int32ToBfloat16(const Vec<int16_t>& y, const Vec<int32_t>& x,
                                       Scratch scratch) {
  const auto near = scratch.Take<float>();
  const auto low = scratch.Take<int32_t>();
  Cast(near, x);
  Extract(low, x, 0xFF);
  Sub(x, x, low);
  const auto rest = CastInPlace<float>(x);  // Exact: 24 bits are left.
  Sub(rest, rest, near);
  Add(rest, rest, CastInPlace<float>(low));
  SumToBfloat16(y, near, rest, low);
}

// An int64 as the exact sum of three terms.
struct Int64Terms {
  Vec<float> rounded;   // Bits 63 to 16, rounded.
  Vec<float> error;     // What that rounding lost: a multiple of 65536.
  Vec<int32_t> bottom;  // Bits 15 to 0.
  Vec<int32_t> spare;
};

__aicore__ inline Int64Terms SplitInt64(const Vec<int64_t>& x, Scratch scratch) {
  const auto high = scratch.Take<int32_t>();
  const auto low = scratch.Take<int32_t>();
  HighPart(high, x);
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
  const auto middle = CastInPlace<float>(low);
  const auto sum = CastInPlace<float>(fifth_byte);
  Mul(top, top, kTwoTo32);
  Mul(sum, sum, kTwoTo32);
  Add(middle, middle, sum);

  // Dekker's Fast2Sum.
  Add(sum, top, middle);
  Sub(top, top, sum);
  Add(middle, middle, top);
  return {sum, middle, bottom, high};
}

__aicore__ inline void Int64ToFloat32(const Vec<int32_t>& y, const Vec<int64_t>& x,
                                      Scratch scratch) {
  const Int64Terms terms = SplitInt64(x, scratch);
  // Beside an error, the bottom bits can only break a tie. One high bit does the same, and unlike
  // them it adds to the error exactly, which leaves a single rounding.
  const Vec<int32_t>& has_error = terms.spare;
  Extract(has_error, As<int32_t>(terms.error), Float32::kMagnitudeMask);
  Min(has_error, has_error, 1);
  Min(y, terms.bottom, 1);
  Mul(y, y, 0x8000);
  Sub(y, y, terms.bottom);
  Mul(y, y, has_error);
  Add(y, y, terms.bottom);

  const auto value = CastInPlace<float>(y);
  Add(value, value, terms.error);
  Add(value, value, terms.rounded);
  ClearNegativeZero<Float32>(y, terms.spare);
}

__aicore__ inline void Int64ToBfloat16(const Vec<int16_t>& y, const Vec<int64_t>& x,
                                       Scratch scratch) {
  const Int64Terms terms = SplitInt64(x, scratch);
  const auto bottom = CastInPlace<float>(terms.bottom);
  const auto near = As<float>(terms.spare);
  Add(near, terms.error, bottom);
  Add(near, near, terms.rounded);
  // Only the last of these steps can round, and that keeps the sign.
  const Vec<float>& rest = terms.rounded;
  Sub(rest, rest, near);
  Add(rest, rest, terms.error);
  Add(rest, rest, bottom);
  SumToBfloat16(y, near, rest, terms.bottom);
  ClearNegativeZero<Bfloat16>(y, Reuse<int16_t>(terms.spare));
}

template <DType kSrc>
__aicore__ inline void IntegerToFloat32(const Vec<int32_t>& y, const Lanes<kSrc>& x,
                                        Scratch scratch) {
  if constexpr (kHasWideConversions && TypeTraits<kSrc>::kBytes >= 4) {
    Cast(As<float>(y), x, AscendC::RoundMode::CAST_RINT);
  } else if constexpr (kSrc == DType::kInt64) {
    Int64ToFloat32(y, x, scratch);
  } else if constexpr (kSrc == DType::kInt32) {
    Cast(As<float>(y), x);  // The 310P has no named mode here, and rounds to nearest even.
  } else {
    IntegerToInteger<kSrc, DType::kInt32>(y, x, false, scratch);
    CastInPlace<float>(y);
  }
}

template <DType kSrc>
__aicore__ inline void IntegerToFloat16(const Vec<int16_t>& y, const Lanes<kSrc>& x, bool saturate,
                                        Scratch scratch) {
  if constexpr (kSrc == DType::kInt64) {
    const auto clamped = scratch.Take<int32_t>();
    IntegerToInteger<kSrc, DType::kInt32>(clamped, x, true, scratch);
    Int32ToFloat16(y, clamped, saturate, scratch);
  } else if constexpr (kSrc == DType::kInt32) {
    Int32ToFloat16(y, x, saturate, scratch);
  } else if constexpr (kSrc == DType::kInt16) {
    Cast(As<half>(y), x);
  } else {
    BytesToHalf<kSrc>(As<half>(y), x);
  }
}

template <DType kSrc>
__aicore__ inline void IntegerToBfloat16(const Vec<int16_t>& y, const Lanes<kSrc>& x,
                                         Scratch scratch) {
  if constexpr (kSrc == DType::kInt64) {
    Int64ToBfloat16(y, x, scratch);
  } else if constexpr (kSrc == DType::kInt32) {
    Int32ToBfloat16(y, x, scratch);
  } else {
    const auto exact = scratch.Take<int32_t>();
    IntegerToFloat32<kSrc>(exact, x, scratch);
    if constexpr (TypeTraits<kSrc>::kDigits > TypeTraits<DType::kBfloat16>::kDigits) {
      BiasToNearestEven<kBitsBelowBfloat16>(exact, scratch.Take<int32_t>());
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
