// The path that each pair takes through this folder, and the scratch that its steps need. Host
// tiling reads this too, so it is C++11.
#ifndef MS_CAST_V3_CONVERT_PLAN_H
#define MS_CAST_V3_CONVERT_PLAN_H

#include <cstdint>

#include "../op_types.h"

namespace ms_cast_v3 {

// A bool source counts as an integer.
enum class CastPath { kToBool, kIntegerToInteger, kIntegerToFloat, kFloatToInteger, kFloatToFloat };

// The bytes that one temporary vector takes for each lane.
constexpr uint32_t kVector16 = sizeof(int16_t);
constexpr uint32_t kVector32 = sizeof(int32_t);

constexpr uint32_t kToFloat64ScratchBytes = 3 * kVector32;
constexpr uint32_t kDecoderScratchBytes = 2 * kVector16;

// clang-format off
// Each size is the most that a path takes at one time, with the names that it gives the vectors.
template <DType kSrc, DType kDst>
struct NativePlan {
  static constexpr uint32_t kSrcBytes = TypeTraits<kSrc>::kBytes;
  static constexpr uint32_t kDstBytes = TypeTraits<kDst>::kBytes;
  static constexpr bool kFromFloat = TypeTraits<kSrc>::kKind == Kind::kFloat;
  static constexpr bool kToFloat = TypeTraits<kDst>::kKind == Kind::kFloat;

  static constexpr CastPath kPath =
      kDst == DType::kBool ? CastPath::kToBool
      : kFromFloat         ? (kToFloat ? CastPath::kFloatToFloat : CastPath::kFloatToInteger)
                           : (kToFloat ? CastPath::kIntegerToFloat : CastPath::kIntegerToInteger);

  static constexpr uint32_t kToBoolBytes = kSrcBytes > 2 ? kVector32 : kVector16;

  static constexpr uint32_t kIntegerToIntegerBytes =
      kSrcBytes == 8 ? kVector16 + 2 * kVector32  // middle twice, excess
    : kDstBytes == 8 ? 2 * kVector32              // middle, low
                     : kVector16;

  static constexpr uint32_t kIntegerToFloatBytes =
      kSrcBytes == 8 || kDst == DType::kBfloat16 ? 2 * kVector32  // two words, or a value and a spare
                                                 : kVector16;

  static constexpr uint32_t kFloatToIntegerBytes =
      kDstBytes == 8 ? 2 * kVector32          // room, overflow
    : kDstBytes == 4 ? kVector32              // rank, or factor
                     : kVector32 + kSrcBytes; // wide, and rank or plus_infinity

  static constexpr bool kRounds = kSrc != kDst && kDstBytes == 2;
  static constexpr uint32_t kFloatToFloatBytes =
      !kRounds                 ? kDstBytes                  // a spare
    : kSrc == DType::kFloat16  ? 3 * kVector16              // magnitude, normalised, spare
    : kSrc == DType::kBfloat16 ? 3 * kVector16 + kVector32  // magnitude, scaled, units, wide
                               : 3 * kVector32;             // magnitude, part, spare

  static constexpr uint32_t kFromFloat64Bytes = (kToFloat || kDstBytes == 8 ? 5 : 7) * kVector32;

  // With any options.
  static constexpr uint32_t kScratchBytes =
      kDst == DType::kFloat64              ? kToFloat64ScratchBytes
    : kSrc == DType::kFloat64              ? kFromFloat64Bytes
    : kPath == CastPath::kToBool           ? kToBoolBytes
    : kPath == CastPath::kIntegerToInteger ? kIntegerToIntegerBytes
    : kPath == CastPath::kIntegerToFloat   ? kIntegerToFloatBytes
    : kPath == CastPath::kFloatToInteger   ? kFloatToIntegerBytes
                                           : kFloatToFloatBytes;

  // When rounding to nearest even.
  static constexpr uint32_t kNearestScratchBytes =
      kSrc == DType::kFloat32 && kDst == DType::kBfloat16 ? 2 * kVector16  // high, low
    : kSrc == DType::kBfloat16 && kDst == DType::kFloat16 ? 3 * kVector16  // all but wide
                                                          : kScratchBytes;
};
// clang-format on

// A source that is widened first also needs room for that, and for its Decoder.
template <DType kSrc, DType kDst>
struct CastPlan {
  using Wide = NativePlan<Widened<kSrc>::kType, kDst>;
  static constexpr CastPath kPath = Wide::kPath;
  static constexpr uint32_t kWideningBytes =
      Widened<kSrc>::kType == kSrc ? 0 : Wide::kSrcBytes + kDecoderScratchBytes;
  static constexpr uint32_t kScratchBytes = kWideningBytes + Wide::kScratchBytes;
  static constexpr uint32_t kNearestScratchBytes = kWideningBytes + Wide::kNearestScratchBytes;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CONVERT_PLAN_H
