// Any conversion of the table, on lanes in the unified buffer.
#ifndef MS_CAST_V3_CONVERT_CONVERT_H
#define MS_CAST_V3_CONVERT_CONVERT_H

#include "float64_narrowing.h"
#include "float64_widening.h"
#include "float8.h"
#include "float_narrowing.h"
#include "float_to_integer.h"
#include "float_widening.h"
#include "integer_to_float.h"
#include "integer_to_integer.h"
#include "plan.h"
#include "to_bool.h"

namespace ms_cast_v3 {

// The types that the steps of this folder are written for. They tell them apart by kind and width,
// which would mistake any other type for one of these.
template <DType kType>
constexpr bool kIsNative =
    kType == DType::kBool || kType == DType::kInt8 || kType == DType::kUint8 ||
    kType == DType::kInt16 || kType == DType::kInt32 || kType == DType::kInt64 ||
    kType == DType::kFloat16 || kType == DType::kBfloat16 || kType == DType::kFloat32 ||
    kType == DType::kFloat64;

// y = x, converted. Like every step below it, this may overwrite x, and y overlaps neither x nor
// the scratch, which holds CastPlan::kScratchBytes for each lane. The steps have the fewest bank
// conflicts if y lies opposite x and the scratch has its slack.
template <DType kSrc, DType kDst>
__aicore__ inline void Convert(const Lanes<kDst>& y, const Lanes<kSrc>& x, CastSpec options,
                               Scratch scratch) {
  constexpr CastPath kPath = CastPlan<kSrc, kDst>::kPath;
  constexpr DType kWide = Widened<kSrc>::kType;
  static_assert(kIsNative<kDst>, "the kernel has no rule for this target");
  if constexpr (kWide != kSrc) {
    if constexpr (kWide == kDst) {
      if (!options.saturate) return Decoder<kSrc>::Widen(y, x, scratch);
    }
    const Lanes<kWide> wide = scratch.Take<Storage<kWide>>();
    Decoder<kSrc>::Widen(wide, x, scratch);
    Convert<kWide, kDst>(y, wide, options, scratch);
  } else if constexpr (!kIsNative<kSrc>) {
    static_assert(kHasNoRule<kSrc>, "the kernel has no rule for this source");
  } else if constexpr (kDst == DType::kFloat64) {
    ToFloat64<kSrc>(y, x, options.saturate, scratch);
  } else if constexpr (kSrc == DType::kFloat64) {
    NarrowFloat64<kDst>(y, x, options, scratch);
  } else if constexpr (kPath == CastPath::kToBool) {
    ToBool<kSrc>(y, x, scratch);
  } else if constexpr (kPath == CastPath::kIntegerToInteger) {
    IntegerToInteger<kSrc, kDst>(y, x, options.saturate, scratch);
  } else if constexpr (kPath == CastPath::kIntegerToFloat) {
    IntegerToFloat<kSrc, kDst>(y, x, options.saturate, scratch);
  } else if constexpr (kPath == CastPath::kFloatToInteger) {
    FloatToInteger<kSrc, kDst>(y, x, options, scratch);
  } else if constexpr (kSrc == kDst || kDst == DType::kFloat32) {
    WidenFloat<kSrc, kDst>(y, x, options.saturate, scratch);
  } else {
    NarrowFloat<kSrc, kDst>(y, x, options, scratch);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_CONVERT_H
