// What host tiling and a kernel agree on about a second operand, such as a divisor or a scale, that
// broadcasts to the first. C++11.
#ifndef MS_CAST_V3_TILE_OPERAND_PLAN_H
#define MS_CAST_V3_TILE_OPERAND_PLAN_H

#include "../op_table.h"
#include "plan.h"

namespace ms_cast_v3 {

// The tensor's axes as MergeAxes gives them, but outermost first.
//
// A row is one step along `row_axis`, and is shorter than a tile could be. A slab is all the rows
// of that axis, and no shorter than a tile. So a tile touches at most two slabs, and the operand's
// elements for its rows in one slab are contiguous.
struct BroadcastLayout {
  uint64_t shape[kMaxRank];
  uint64_t strides[kMaxRank];  // The operand's, in elements.
  uint64_t elements;           // The operand's.
  uint32_t rank;
  uint32_t row_axis;
  uint32_t staging_elements;  // Whole blocks, enough for any tile's runs or for the whole operand.
  // Unused bytes after Gather's table. The vendor's argument checker wants the table to span one
  // repeat, and a block more for each further repeat of the result, whatever the offsets are.
  uint32_t table_slack;
};

// The most that an operand's Take needs of the Scratch, for each lane.
constexpr uint32_t kOperandScratchBytes = 3 * sizeof(int32_t);

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_OPERAND_PLAN_H
