// Vector instructions on a tile as a grid of blocks, where an operand may repeat along either axis.
//
// A call steps along one axis within a repeat, and along the same or the other between repeats.
// Which of the four ways needs the fewest calls depends on the tile's shape.
#ifndef MS_CAST_V3_MATRIX_GRID_H
#define MS_CAST_V3_MATRIX_GRID_H

#include "../vector/shuffle.h"
#include "arena.h"
#include "tiles.h"

namespace ms_cast_v3 {

// The steps are in blocks: to the next row, and to the next block of a row.
template <typename T>
struct Grid {
  AscendC::LocalTensor<T> tensor;
  uint32_t down;
  uint32_t across;
};

// A value for each column.
template <typename T>
__aicore__ inline Grid<T> InEveryRow(const Vec<T>& v) {
  return {v.tensor, 0, 1};
}

// A group of equal lanes for each row, as RepeatSixteenTimes makes them.
template <typename T>
__aicore__ inline Grid<T> InEveryColumn(const Vec<T>& v) {
  return {v.tensor, kGroupLanes * sizeof(T) / kBlockBytes, 0};
}

struct Sweep {
  uint32_t rows;
  uint32_t blocks;
  bool blocks_go_down;
  bool repeats_go_down;
};

__aicore__ inline uint32_t RepeatsFor(uint32_t blocks) {
  return (blocks + kRepeatBlocks - 1) / kRepeatBlocks;
}

// `pitch` is the greatest step down of any operand. Eight rows lie in different banks if it is odd.
__aicore__ inline Sweep CheapestSweep(uint32_t rows, uint32_t blocks, uint32_t pitch) {
  if (pitch > kMostStride) return {rows, blocks, false, false};
  const uint32_t strips = RepeatsFor(blocks);
  if (pitch % 2 != 0 && RepeatsFor(rows) < Least(strips, rows)) return {rows, blocks, true, false};
  return {rows, blocks, false, strips <= rows};
}

// How much of an axis one call covers.
__aicore__ inline uint32_t Reach(uint32_t left, bool by_blocks, bool by_repeats) {
  if (!by_blocks) return by_repeats ? Least(left, kMostStride) : 1;
  if (!by_repeats || left < kRepeatBlocks) return Least<uint32_t>(left, kRepeatBlocks);
  return Least(left / kRepeatBlocks, kMostStride) * kRepeatBlocks;
}

enum class GridOperation { kAdd, kSub, kMax, kAnd };

// y = operation(a, b). y may be a. It may be b too, and a maximum in half may then gather repeats.
template <GridOperation kOperation, typename T>
__aicore__ inline void Apply(const Sweep& sweep, const Grid<T>& y, const Grid<T>& a,
                             const Grid<T>& b) {
  constexpr uint32_t kBlockLanes = kBlockBytes / sizeof(T);
  const bool blocks_down = sweep.blocks_go_down, repeats_down = sweep.repeats_go_down;
  const uint32_t leap = blocks_down == repeats_down ? kRepeatBlocks : 1;
  const AscendC::BinaryRepeatParams strides(
      blocks_down ? y.down : y.across, blocks_down ? a.down : a.across,
      blocks_down ? b.down : b.across, leap * (repeats_down ? y.down : y.across),
      leap * (repeats_down ? a.down : a.across), leap * (repeats_down ? b.down : b.across));
  for (uint32_t row = 0, height = 0; row < sweep.rows; row += height) {
    height = Reach(sweep.rows - row, blocks_down, repeats_down);
    for (uint32_t block = 0, width = 0; block < sweep.blocks; block += width) {
      width = Reach(sweep.blocks - block, !blocks_down, !repeats_down);
      const uint64_t mask =
          Least<uint32_t>(blocks_down ? height : width, kRepeatBlocks) * kBlockLanes;
      const uint32_t along = repeats_down ? height : width;
      const auto repeats = static_cast<uint8_t>(leap == 1 ? along : RepeatsFor(along));
      const auto to = y.tensor[(row * y.down + block * y.across) * kBlockLanes];
      const auto left = a.tensor[(row * a.down + block * a.across) * kBlockLanes];
      const auto right = b.tensor[(row * b.down + block * b.across) * kBlockLanes];
      if constexpr (kOperation == GridOperation::kAdd) {
        AscendC::Add(to, left, right, mask, repeats, strides);
      } else if constexpr (kOperation == GridOperation::kSub) {
        AscendC::Sub(to, left, right, mask, repeats, strides);
      } else if constexpr (kOperation == GridOperation::kAnd) {
        AscendC::And(to, left, right, mask, repeats, strides);
      } else {
        AscendC::Max(to, left, right, mask, repeats, strides);
        VectorBarrier();  // The next call may gather into the same lanes.
      }
    }
  }
  VectorBarrier();
}

// Raises each lane of `most` to the greatest in its column.
__aicore__ inline void RaiseToColumns(const Vec<half>& most, const Grid<half>& x, uint32_t rows,
                                      uint32_t blocks) {
  Apply<GridOperation::kMax>({rows, blocks, false, true}, InEveryRow(most), x, InEveryRow(most));
}

// Raises a block of `most` for each row, so that its greatest lane is at least that of the row.
// Long rows overwrite `spare`, which has a repeat for each.
__aicore__ inline void RaiseToRows(const Vec<half>& most, Grid<half> x, uint32_t rows,
                                   uint32_t blocks, const Vec<half>& spare) {
  if (x.down > kMostStride) {
    Fill(As<int16_t>(Front(spare, rows * kRepeatWords)), 0);
    for (uint32_t row = 0; row < rows; ++row) {
      const Vec<half> folded = Slice(spare, row * kRepeatWords, kRepeatWords);
      const auto lanes = x.tensor[row * x.down * kGroupLanes];
      const uint32_t repeats = blocks / kRepeatBlocks;
      RaiseToColumns(folded, {lanes, kRepeatBlocks, 1}, repeats, kRepeatBlocks);
      if (blocks % kRepeatBlocks == 0) continue;
      RaiseToColumns(folded, {lanes[repeats * kRepeatWords], 0, 1}, 1, blocks % kRepeatBlocks);
    }
    x = {spare.tensor, kRepeatBlocks, 1};
    blocks = kRepeatBlocks;
  }
  const bool is_tall = x.down * kRepeatBlocks <= kMostStride && blocks < RepeatsFor(rows);
  Apply<GridOperation::kMax>({rows, blocks, true, is_tall}, InEveryColumn(most), x,
                             InEveryColumn(most));
}

// Lane i of y is the greatest of block i of x. y has whole groups.
__aicore__ inline void GreatestOfBlocks(const Vec<half>& y, const Vec<half>& x) {
  AscendC::BlockReduceMax(y.tensor, x.tensor, static_cast<int32_t>(y.lanes / kRepeatBlocks),
                          static_cast<int32_t>(kRepeatWords), 1, 1, kRepeatBlocks);
  VectorBarrier();
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_GRID_H
