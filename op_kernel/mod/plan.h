// What ModV3's host tiling and kernel agree on: the divisor's forms, each type's scratch, and the
// tiling data. C++11.
#ifndef MS_CAST_V3_MOD_PLAN_H
#define MS_CAST_V3_MOD_PLAN_H

#include "../op_types.h"
#include "../tile_plan.h"

// The tiling keys. CANN finds them by scanning the preprocessed kernel, so they have to be macros.
#define MS_CAST_V3_KEY_SCALAR_DIVISOR 1
#define MS_CAST_V3_KEY_SAME_SHAPE_DIVISOR 2
#define MS_CAST_V3_KEY_BROADCAST_DIVISOR 3

namespace ms_cast_v3 {

constexpr uint32_t kMostAxes = 8;
constexpr uint32_t kMaskBytes = 2 * kRepeatBytes;  // For FloatMasks.

// The dividend's axes, without those of length 1 and with neighbours merged where the divisor runs
// along both or neither. So broadcast axes, whose stride is 0, alternate with the others.
//
// A row is one step along `row_axis`, and is shorter than a tile could be. A slab is all the rows
// of that axis, and no shorter than a tile. So a tile touches at most two slabs, and the divisors
// of its rows in one slab are contiguous.
struct BroadcastLayout {
  uint64_t shape[kMostAxes];
  uint64_t strides[kMostAxes];  // The divisor's, in elements.
  uint64_t elements;            // The divisor's.
  uint32_t rank;
  uint32_t row_axis;
  uint32_t staging_elements;  // Whole blocks, enough for any tile's runs or for the whole divisor.
  // Unused bytes after Gather's table. The vendor's argument checker wants the table to span one
  // repeat, and a block more for each further repeat of the result, whatever the offsets are.
  uint32_t table_slack;
};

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
      kIsFloat ? (kBytes == 2 ? 2 + 5 : kBytes == 4 ? 5 : 3)
               : (kBytes <= 2 ? 2 + 2 : kBytes == 4 ? 3 : 2 + 3);
  static constexpr uint32_t kScratchBytes = kScratchVectors * 4;
};
// clang-format on

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_PLAN_H
