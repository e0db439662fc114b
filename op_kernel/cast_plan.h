// What CastV3's host tiling and kernel agree on: the path each pair takes, that path's scratch, and
// the tiling data. C++11.
#ifndef MS_CAST_V3_CAST_PLAN_H
#define MS_CAST_V3_CAST_PLAN_H

#include "op_types.h"
#include "tile/plan.h"

// The only tiling key: CANN compiles every key for every pair. It finds keys by scanning the
// preprocessed kernel, so this has to be a macro.
#define MS_CAST_V3_KEY_CAST 1

namespace ms_cast_v3 {

// A bool source counts as an integer.
enum class CastPath { kToBool, kIntegerToInteger, kIntegerToFloat, kFloatToInteger, kFloatToFloat };

constexpr uint32_t kToFloat64ScratchBytes = 3 * sizeof(int32_t);
constexpr uint32_t kDecoderScratchBytes = 4;

// clang-format off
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

  // The most that the path takes from its Scratch at one time, for each lane, with any options.
  static constexpr uint32_t kScratchBytes =
      kDst == DType::kFloat64              ? kToFloat64ScratchBytes
    : kSrc == DType::kFloat64              ? (kToFloat || kDstBytes == 8 ? 20 : 28)
    : kPath == CastPath::kToBool           ? (kSrcBytes > 2 ? 4 : 2)
    : kPath == CastPath::kIntegerToInteger ? (kSrcBytes == 8 ? 10 : kDstBytes == 8 ? 8 : 2)
    : kPath == CastPath::kIntegerToFloat   ? (kSrcBytes == 8 || kDst == DType::kBfloat16 ? 8 : 4)
    : kPath == CastPath::kFloatToInteger   ? (kDstBytes == 8 ? 10 : 4 + kSrcBytes)
    : kSrc == kDst || kDstBytes == 4       ? kDstBytes  // Float to float, with nothing to round.
                                           : 4 + 2 * kSrcBytes;
};
// clang-format on

// A source that is widened first also needs room for that, and for its Decoder.
template <DType kSrc, DType kDst>
struct CastPlan : NativePlan<Widened<kSrc>::kType, kDst> {
  using Wide = NativePlan<Widened<kSrc>::kType, kDst>;
  static constexpr uint32_t kSrcBytes = TypeTraits<kSrc>::kBytes;
  static constexpr uint32_t kScratchBytes =
      Wide::kScratchBytes +
      (Widened<kSrc>::kType == kSrc ? 0 : Wide::kSrcBytes + kDecoderScratchBytes);
  static constexpr uint32_t kBufferBytesPerLane =
      kQueueBuffers * (kSrcBytes + Wide::kDstBytes) + kScratchBytes;
};

struct CastTiling {
  TilePlan tiles;
  int32_t round_mode;  // These two are a CastSpec, in types that any release of CANN can copy.
  int32_t saturate;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CAST_PLAN_H
