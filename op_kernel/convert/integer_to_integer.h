// Integer and bool sources to integer targets: keep the low bits, or clamp.
#ifndef MS_CAST_V3_CONVERT_INTEGER_TO_INTEGER_H
#define MS_CAST_V3_CONVERT_INTEGER_TO_INTEGER_H

#include "../vector/shuffle.h"
#include "formats.h"

namespace ms_cast_v3 {

template <typename Wide, typename Narrow>
__aicore__ inline void SignExtend(const Vec<Wide>& y, const Vec<Narrow>& x, Scratch scratch) {
  if constexpr (kHasWideConversions && sizeof(Wide) == 8) {
    Cast(y, x);
  } else {
    const auto low = scratch.Take<Narrow>();
    Transpose(low, x);
    SignMask(x, low);
    JoinTransposed(y, low, x);
  }
}

__aicore__ inline void ClampToInt32(const Vec<int32_t>& y, const Vec<int64_t>& x, Scratch scratch) {
  const auto excess = scratch.TakeOpposite<int32_t>(x);
  LowPart(y, x);
  HighPart(excess, x);
  // A value fits if its high word is its low word's sign. `excess` becomes 1 above the range, -1
  // below it and 0 within.
  const auto work = Reuse<int32_t>(x);
  SignMask(work, y);
  Clamp(excess, excess, -2, 1);
  Sub(excess, excess, work);
  Clamp(excess, excess, -1, 1);

  Mul(work, excess, excess);
  Add(work, work, -1);
  And(y, y, work);
  Mul(work, excess, kInt32Max);
  Add(y, y, work);
  Min(excess, excess, 0);  // The minimum is one less than minus the maximum.
  Add(y, y, excess);
}

template <DType kDst>
__aicore__ inline void ClampHalfToBytes(const Vec<int8_t>& y, const Vec<half>& x) {
  // A negative half is a negative integer too.
  if constexpr (kDst == DType::kUint8) Max(As<int16_t>(x), As<int16_t>(x), 0);
  HalfToBytes<kDst>(y, x);
}

template <DType kDst>
__aicore__ inline void Int16ToBytes(const Vec<int8_t>& y, const Vec<int16_t>& x, bool saturate,
                                    Scratch scratch) {
  if (saturate) {
    ClampHalfToBytes<kDst>(y, CastInPlace<half>(x));
  } else {
    const auto low = scratch.TakeOpposite<int16_t>(x);
    Extract(low, x, 0xFF);
    HalfToBytes<DType::kUint8>(y, CastInPlace<half>(low));
  }
}

template <DType kSrc, DType kDst>
__aicore__ inline void BytesToInteger(const Lanes<kDst>& y, const Vec<int8_t>& x, bool saturate,
                                      Scratch scratch) {
  constexpr bool kToBytes = TypeTraits<kDst>::kBytes == 1;
  if constexpr (kToBytes && kSrc != DType::kBool) {
    if (!saturate) {
      Move(y, x);
      return;
    }
  }
  const auto value = scratch.Take<half>();
  BytesToHalf<kSrc>(value, x);
  if constexpr (!kToBytes) {
    Cast(y, value, AscendC::RoundMode::CAST_RINT);
  } else if constexpr (kSrc == DType::kInt8) {
    ClampHalfToBytes<kDst>(y, value);
  } else {
    HalfToBytes<kDst>(y, value);
  }
}

// Moves one width at a time, except where a single step spans more.
template <DType kSrc, DType kDst>
__aicore__ inline void IntegerToInteger(const Lanes<kDst>& y, const Lanes<kSrc>& x, bool saturate,
                                        Scratch scratch) {
  constexpr int kFrom = TypeTraits<kSrc>::kBytes;
  constexpr int kTo = TypeTraits<kDst>::kBytes;
  if constexpr (kSrc == kDst) {
    Move(y, x);
  } else if constexpr (kTo == 8 && kFrom < 4) {
    const auto middle = scratch.Take<int32_t>();
    IntegerToInteger<kSrc, DType::kInt32>(middle, x, saturate, scratch);
    SignExtend(y, middle, scratch);
  } else if constexpr (kFrom == 1) {
    BytesToInteger<kSrc, kDst>(y, x, saturate, scratch);
  } else if constexpr (kTo > kFrom) {
    SignExtend(y, x, scratch);
  } else if constexpr (kFrom == 2) {
    Int16ToBytes<kDst>(y, x, saturate, scratch);
  } else if constexpr (kTo == 1) {
    const auto middle = scratch.TakeOpposite<int16_t>(x);
    IntegerToInteger<kSrc, DType::kInt16>(middle, x, saturate, scratch);
    Int16ToBytes<kDst>(y, middle, saturate, Scratch(x));
  } else if (!saturate) {
    LowPart(y, x);
  } else if constexpr (kFrom == 4 || (kTo == 4 && kHasWideConversions)) {
    Cast(y, x);
  } else if constexpr (kTo == 4) {
    ClampToInt32(y, x, scratch);
  } else {
    const auto middle = scratch.Take<int32_t>();
    IntegerToInteger<kSrc, DType::kInt32>(middle, x, true, scratch);
    Cast(y, middle);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_INTEGER_TO_INTEGER_H
