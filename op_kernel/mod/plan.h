// What ModV3's host tiling and kernel agree on: the divisor's forms, each type's scratch, and the
// tiling data. C++11.
#ifndef MS_CAST_V3_MOD_PLAN_H
#define MS_CAST_V3_MOD_PLAN_H

#include "../op_types.h"
#include "../tile/operand_plan.h"

// The tiling keys. CANN finds them by scanning the preprocessed kernel, so they have to be macros.
#define MS_CAST_V3_KEY_SCALAR_DIVISOR 1
#define MS_CAST_V3_KEY_SAME_SHAPE_DIVISOR 2
#define MS_CAST_V3_KEY_BROADCAST_DIVISOR 3

namespace ms_cast_v3 {

constexpr uint32_t kMaskBytes = 2 * kBlockBytes;  // For FloatMasks.

struct ModTiling {
  TilePlan tiles;
  BroadcastLayout broadcast;  // Zero unless the divisor is broadcast.
};

// clang-format off
template <DType kType>
struct ModPlan {
  static constexpr uint32_t kBytes = TypeTraits<kType>::kBytes;
  static constexpr bool kIsFloat = TypeTraits<kType>::kKind == Kind::kFloat;

  // The most 32-bit vectors taken from the Scratch at one time. Narrow types and int64 keep 32-bit
  // copies of their operands there, and delivering a divisor takes up to three.
  static constexpr uint32_t kScratchVectors =
      kIsFloat ? (kType == DType::kBfloat16 ? 2 + 5 : kBytes == 8 ? 3 : 5)
               : (kBytes <= 2 ? 2 + 2 : kBytes == 4 ? 3 : 2 + 3);
  static constexpr uint32_t kScratchBytes = kScratchVectors * 4;
};
// clang-format on

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_PLAN_H
