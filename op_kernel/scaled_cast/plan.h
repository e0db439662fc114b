// What ScaledCast's host tiling and kernel agree on: the scale's forms, each pair's scratch, and
// the tiling data. C++11.
#ifndef MS_CAST_V3_SCALED_CAST_PLAN_H
#define MS_CAST_V3_SCALED_CAST_PLAN_H

#include "../cast_plan.h"
#include "../tile/operand_plan.h"

// The tiling keys. CANN finds them by scanning the preprocessed kernel, so they have to be macros.
#define MS_CAST_V3_KEY_SCALE_IN_RUNS 1
#define MS_CAST_V3_KEY_SAME_SHAPE_SCALE 2
#define MS_CAST_V3_KEY_BROADCAST_SCALE 3

namespace ms_cast_v3 {

// Scales that each serve a run of consecutive elements: one for the tensor, a row or a block.
struct RunLayout {
  struct Axis {
    uint64_t length;
    uint64_t block;   // So many steps along the axis share a scale.
    uint64_t stride;  // The scale's, in elements; 0 where it is broadcast.
  };

  Axis axes[kMaxRank];  // Innermost first.
  uint64_t scales;
  uint32_t rank;
  // A step is a power of two of lanes at whose multiples all runs start, or 0 if there is none.
  uint32_t step;
  uint32_t stepped_tile_elements;  // The tile if each step has one scale; else the TilePlan's.
};

constexpr uint32_t kShortestStep = kBlockBytes / sizeof(int16_t);
constexpr uint32_t kLongestStep = kRepeatBytes / sizeof(int16_t);
// A step's scale, sign and zero mark have a block each, in a row of at least so many blocks.
constexpr uint32_t kLeastStepBlocks = 4;
constexpr uint32_t kSpreadSteps = 16;  // Those rows are filled so many at a time.

constexpr uint32_t kScaleWindow = 512;  // Scales held for the scalar unit to read.
constexpr uint32_t kScaledMaskBytes = 2 * kBlockBytes;

// A tile with a special value is worked in this many pieces, each with the whole tile's scratch.
constexpr uint32_t kGeneralPieces = 4;
constexpr uint32_t kMostScaledLanes = 63 * kLaneQuantum;  // 255 repeats of float32, at most.

// What a shared operand reader takes. If the scale comes in runs, its elements are the steps, and
// its tile is a batch of them.
struct ScaleOperandTiling {
  TilePlan tiles;
  BroadcastLayout broadcast;  // Zero unless the scale is gathered.
};

// Scales that repeat every `period` elements, as those of columns do. Tiles of `tile_elements` that
// lie `stride` tiles apart then have the same ones.
struct Recurrence {
  uint64_t period;
  uint32_t tile_elements;  // Whole blocks of any type.
  uint32_t stride;
};

struct ScaledCastTiling {
  TilePlan tiles;
  RunLayout runs;  // Zero unless the scale comes in runs.
  ScaleOperandTiling operand;
  Recurrence recurrence;   // Zero unless it saves work.
  uint32_t scratch_bytes;  // For each lane.
  int32_t src_type;        // The DType that x holds.
  int32_t saturate;
};

// For each lane: two float32 vectors and one or two 16-bit ones, or else one float32 and its
// conversion.
template <DType kSrc, DType kDst>
struct ScaledCastPlan {
  // Whether an ordinary scale can take a source's values to the ends of a target's range.
  static constexpr bool kBothWide = TypeTraits<kSrc>::kBias == TypeTraits<DType::kFloat32>::kBias &&
                                    TypeTraits<kDst>::kBias == TypeTraits<DType::kFloat32>::kBias;
  static constexpr bool kHoldsItsSign = TypeTraits<kSrc>::kBytes == 2 && !kBothWide;
  static constexpr uint32_t kUsual = 2 * kVector32 + (kHoldsItsSign ? 1 : 2) * kVector16;
  static constexpr uint32_t kConverting =
      kVector32 + CastPlan<DType::kFloat32, kDst>::kScratchBytes;
  static constexpr uint32_t kScratchBytes =
      kBothWide && kConverting > kUsual ? kConverting : kUsual;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_PLAN_H
