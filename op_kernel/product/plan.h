// What the host tiling and the kernels of NarrowOperand and WidenProduct agree on. C++11.
#ifndef MS_CAST_V3_PRODUCT_PLAN_H
#define MS_CAST_V3_PRODUCT_PLAN_H

#include "../matrix/plan.h"

// The tiling keys. CANN finds them by scanning the preprocessed kernel, so they have to be macros.
#define MS_CAST_V3_KEY_BY_ROWS 1
#define MS_CAST_V3_KEY_BY_COLUMNS 2

namespace ms_cast_v3 {

// What a kernel's vectors take of the unified buffer. A side that is not uniform takes
// kSideBytes more for each row or column.
constexpr uint32_t kSideBytes = 2 * sizeof(int32_t);
// For masks, and for vectors that are moved to other banks or rounded up to blocks.
constexpr uint32_t kProductSlackBytes = 12 * kRepeatBytes;

constexpr uint32_t kNarrowFloat32LaneBytes = 14;   // Two slots, an int32 and an int16.
constexpr uint32_t kNarrowBfloat16LaneBytes = 8;   // Two slots and two int16.
constexpr uint32_t kNarrowLineBytes = 14;          // The units of two tiles, an int32 and an int16.
constexpr uint32_t kNarrowRowBytes = kBlockBytes;  // The unit or the shift, spread over a block.
constexpr uint32_t kNarrowShiftBytes = sizeof(int16_t);
constexpr uint32_t kPaddingColumns = 512;  // Rows of padding are written so many columns at a time.

struct NarrowTiling {
  MatrixPlan matrices;
  SidePlan shifts;
  SidePlan least;
  uint32_t tile_lanes;
  uint32_t zero_lanes;  // To write the rows of padding from.
  uint32_t buffer_bytes;
  uint16_t padded;
  uint16_t odd_pitch;  // Whether a row takes an odd number of groups, with one to spare if need be.
};

constexpr uint32_t kWidenScratchBytes = 2 * sizeof(int32_t);      // A lane's, beside the two slots.
constexpr uint32_t kWidenMasks = 4;                               // Each has a bit a lane.
constexpr uint32_t kWidenLineBytes = sizeof(float);               // A row's or a column's step.
constexpr uint32_t kWidenRowBytes = kGroupLanes * sizeof(float);  // A step or a bias, spread.

struct WidenTiling {
  MatrixPlan matrices;
  SidePlan row_units;
  SidePlan column_units;
  uint64_t bias_length;
  uint64_t product_rows;
  uint64_t product_columns;
  uint32_t tile_lanes;
  uint32_t buffer_bytes;
  uint32_t bias_by_rows;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_PRODUCT_PLAN_H
