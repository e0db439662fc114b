// The exact remainder of any type of the table, on lanes in the unified buffer.
#ifndef MS_CAST_V3_MOD_REMAINDER_H
#define MS_CAST_V3_MOD_REMAINDER_H

#include "../convert/convert.h"
#include "float16_remainder.h"
#include "float_remainder.h"
#include "integer_remainder.h"
#include "scalar_remainder.h"

namespace ms_cast_v3 {
namespace mod {

template <DType kSrc, DType kDst>
__aicore__ inline Ints Widen(const Lanes<kSrc>& x, Scratch& scratch) {
  const Ints wide = scratch.Take<int32_t>();
  Convert<kSrc, kDst>(wide, x, CastSpec{Rounding::kRint, false}, scratch);
  return wide;
}

// A remainder is exact in its operands' type, so narrowing it again loses nothing.
__aicore__ inline void Bfloat16Remainder(const Vec<int16_t>& x, const Vec<int16_t>& divisor,
                                         const FloatMasks& masks, Scratch scratch) {
  constexpr DType kType = DType::kBfloat16;
  const Ints wide = Widen<kType, DType::kFloat32>(x, scratch);
  const Ints wide_divisor = Widen<kType, DType::kFloat32>(divisor, scratch);
  FloatRemainder<TypeTraits<kType>::kDigits>(wide, wide_divisor, masks, scratch).Compute();
  HighPart(x, wide);
}

template <DType kType>
__aicore__ inline void SmallIntegerRemainder(const Lanes<kType>& x, const Lanes<kType>& divisor,
                                             Scratch scratch) {
  const Ints wide = Widen<kType, DType::kInt32>(x, scratch);
  const Ints wide_divisor = Widen<kType, DType::kInt32>(divisor, scratch);
  Int16Remainder(wide, wide_divisor, scratch);
  // Saturating is what the chip's own conversions do, so it is the cheaper way back.
  Convert<DType::kInt32, kType>(x, wide, CastSpec{Rounding::kRint, true}, scratch);
}

// Takes the low words of x, and raises `misfit` above zero where they are not the whole value.
__aicore__ inline void TakeLowWords(const Ints& low, const Ints& misfit, const Vec<int64_t>& x,
                                    Scratch scratch) {
  const Ints excess = scratch.Take<int32_t>();
  const Ints sign = scratch.Take<int32_t>();
  LowPart(low, x);
  HighPart(excess, x);
  Clamp(excess, excess, -2, 1);
  SignMask(sign, low);
  Sub(excess, excess, sign);
  Mul(excess, excess, excess);
  Max(misfit, misfit, excess);
}

// Neither chip has 64-bit vector arithmetic. But most int64 tensors hold small numbers, and a tile
// whose operands all fit int32 can take that type's path. Returns whether this one did.
__aicore__ inline bool TryInt64AsInt32(const Vec<int64_t>& x, const Vec<int64_t>& divisor,
                                       Scratch scratch) {
  const Ints narrow = scratch.Take<int32_t>();
  const Ints narrow_divisor = scratch.Take<int32_t>();
  Scratch for_test = scratch;
  const Ints misfit = for_test.Take<int32_t>();
  Fill(misfit, 0);
  TakeLowWords(narrow, misfit, x, for_test);
  TakeLowWords(narrow_divisor, misfit, divisor, for_test);
  if (AnyAtLeast(CastInPlace<float>(misfit), 1.0f, for_test.Take<int32_t>())) return false;
  Int32Remainder(narrow, narrow_divisor, scratch);
  SignExtend(x, narrow, scratch);
  return true;
}

// x = fmod(x, divisor) in the first `used` lanes at least. May overwrite the divisor. The
// scratch holds ModPlan::kScratchBytes for each lane.
template <DType kType>
__aicore__ inline void Remainder(const Lanes<kType>& x, const Lanes<kType>& divisor, uint32_t used,
                                 const FloatMasks& masks, Scratch scratch) {
  if constexpr (kType == DType::kFloat64) {
    ScalarRemainders<kType>(x, divisor, used);
  } else if constexpr (kType == DType::kInt64) {
    if (!TryInt64AsInt32(x, divisor, scratch)) ScalarRemainders<kType>(x, divisor, used);
  } else if constexpr (kType == DType::kFloat32) {
    FloatRemainder<TypeTraits<kType>::kDigits>(x, divisor, masks, scratch).Compute();
  } else if constexpr (kType == DType::kInt32) {
    Int32Remainder(x, divisor, scratch);
  } else if constexpr (kType == DType::kFloat16) {
    Float16Remainder(x, divisor, scratch);
  } else if constexpr (kType == DType::kBfloat16) {
    Bfloat16Remainder(x, divisor, masks, scratch);
  } else if constexpr (kType == DType::kInt8 || kType == DType::kUint8 || kType == DType::kInt16) {
    SmallIntegerRemainder<kType>(x, divisor, scratch);
  } else {
    static_assert(kHasNoRule<kType>, "ModV3 has no rule for this type");
  }
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_REMAINDER_H
