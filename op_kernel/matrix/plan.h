// How a batch of matrices is cut into cores' shares and rectangular tiles. Host tiling writes the
// plan and the kernel reads it, so this is C++11.
#ifndef MS_CAST_V3_MATRIX_PLAN_H
#define MS_CAST_V3_MATRIX_PLAN_H

#include "../tile/plan.h"

namespace ms_cast_v3 {

// In the unified buffer each row of a tile takes whole groups: a block of 16-bit lanes.
constexpr uint32_t kGroupLanes = 16;
// A tile's vectors are padded to whole repeats of any width, and a call holds at most 255.
constexpr uint32_t kMatrixLaneQuantum = 128;
constexpr uint32_t kMostStride = 255;  // In blocks. It is also the most repeats of a call.
constexpr uint32_t kMostTileRows = 1024;
constexpr uint32_t kAppenderBytes = 2048;

// A line is a row or, if `cuts_columns`, a column. Counted through the batch, `share` lines go to
// each core, and all that are left to the last. The cuts fall between the outputs' 64-byte lines,
// provided that the outputs start at one.
struct MatrixPlan {
  uint64_t batches;
  uint64_t rows;
  uint64_t columns;
  uint64_t share;
  uint32_t cores;
  uint32_t cuts_columns;
  uint32_t tile_rows;
  uint32_t tile_columns;  // Whole groups, and at least two unless the matrix has fewer.
};

// An input with a 32-bit value for each row or each column, or else one for each matrix.
struct SidePlan {
  uint64_t batch_stride;  // 0 if the matrices share it.
  uint64_t length;        // 1 if it is the same along the axis.
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_PLAN_H
