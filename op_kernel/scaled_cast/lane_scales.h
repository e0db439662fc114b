// Scales that one of the shared operand readers delivers, one for each lane. Where they recur, as
// those of columns do, tiles with the same scales follow each other and only the first fetches
// them.
#ifndef MS_CAST_V3_SCALED_CAST_LANE_SCALES_H
#define MS_CAST_V3_SCALED_CAST_LANE_SCALES_H

#include "../tile/loop.h"
#include "scale_sorter.h"

namespace ms_cast_v3 {
namespace scaled {

// A core's tiles in the order 0, stride, 2 * stride, ..., 1, 1 + stride, ... A stride of 0 is 1.
class StridedTiles {
 public:
  __aicore__ inline StridedTiles(const CoreTiles& tiles, uint32_t stride)
      : pass_start_(tiles), rest_(tiles), stride_(stride) {}

  __aicore__ inline bool Done() const { return rest_.Done(); }

  __aicore__ inline Tile Next() {
    const Tile tile = rest_.Next();
    for (uint32_t skipped = 1; skipped < stride_ && !rest_.Done(); ++skipped) rest_.Next();
    if (rest_.Done() && ++passes_ < stride_) {
      pass_start_.Next();
      rest_ = pass_start_;
    }
    return tile;
  }

 private:
  CoreTiles pass_start_;
  CoreTiles rest_;
  uint32_t stride_;
  uint32_t passes_ = 0;
};

template <template <typename> class Operand>
class LaneScales {
 public:
  __aicore__ static inline TilePlan PlanFor(const ScaledCastTiling& tiling, GM_ADDR) {
    return tiling.tiles;
  }

  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const ScaledCastTiling& tiling,
                              GM_ADDR) {
    sorter_.Init(pipe, tiling.tiles.tile_elements, false);
    operand_.Init(pipe, address, tiling.operand);
    period_ = tiling.recurrence.period;
  }

  __aicore__ inline void CopyIn(const Tile& tile, uint32_t slot) {
    const uint64_t phase = period_ == 0 ? tile.first : tile.first % period_;
    is_new_[slot] = phase != last_phase_ || tile.count != last_count_;
    last_phase_ = phase;
    last_count_ = tile.count;
    if (is_new_[slot]) operand_.CopyIn(tile, slot);
  }

  __aicore__ inline bool IsOne() const { return false; }

  __aicore__ inline Scales Take(const Tile& tile, uint32_t slot, ScaleRules rules,
                                Scratch scratch) {
    if (is_new_[slot]) scales_ = sorter_.Sort(operand_.Take(tile, slot, scratch), rules, scratch);
    return scales_;
  }

  __aicore__ inline void Finish(AscendC::TPipe&) {}

 private:
  Operand<int32_t> operand_;
  ScaleSorter sorter_;
  Scales scales_;
  uint64_t period_;
  uint64_t last_phase_ = 0;
  uint32_t last_count_ = 0;
  bool is_new_[kQueueBuffers];
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_LANE_SCALES_H
