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
  uint32_t granule;  // A power of two up to kCoarseLanes. Every run starts at a multiple of it.
  uint32_t coarse_tile_elements;  // The tile if every repeat has one scale; else the TilePlan's.
};

// The scalar unit writes one scale for so many lanes.
constexpr uint32_t kCoarseLanes = kRepeatBytes / sizeof(float);
constexpr uint32_t kFineLanes = 16;

constexpr uint32_t kScaleWindow = 512;  // Scales held for the scalar unit to read.
constexpr uint32_t kRunFixedBytes = kScaleWindow * sizeof(float) + 2 * kRepeatBytes;
constexpr uint32_t kScaledMaskBytes = 2 * kBlockBytes;

// A tile with a special value is worked in this many pieces, each with the whole tile's scratch.
constexpr uint32_t kGeneralPieces = 4;
constexpr uint32_t kMostScaledLanes = 63 * kLaneQuantum;  // 255 repeats of float32, at most.

struct ScaledCastTiling {
  TilePlan tiles;
  RunLayout runs;             // Zero unless the scale comes in runs.
  BroadcastLayout broadcast;  // Zero unless it is gathered.
  int32_t src_type;           // The DType that x holds.
  int32_t saturate;
};

// For each lane: two float32 vectors and two 16-bit ones, or else one float32 and its conversion.
template <DType kSrc, DType kDst>
struct ScaledCastPlan {
  static constexpr uint32_t kUsual = 2 * sizeof(float) + 2 * sizeof(int16_t);
  static constexpr uint32_t kConverting =
      sizeof(float) + CastPlan<DType::kFloat32, kDst>::kScratchBytes;
  // Whether an ordinary scale can take a source's values to the ends of a target's range.
  static constexpr bool kBothWide = TypeTraits<kSrc>::kBias == TypeTraits<DType::kFloat32>::kBias &&
                                    TypeTraits<kDst>::kBias == TypeTraits<DType::kFloat32>::kBias;
  static constexpr uint32_t kScratchBytes =
      kBothWide && kConverting > kUsual ? kConverting : kUsual;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_PLAN_H
