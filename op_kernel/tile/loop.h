// The loop that every kernel shares: this core's share of the tensor, tile by tile.
#ifndef MS_CAST_V3_TILE_LOOP_H
#define MS_CAST_V3_TILE_LOOP_H

#include "../chip.h"
#include "plan.h"

namespace ms_cast_v3 {

// Elements [first, first + count) of the flat tensor.
//
// Lanes [0, whole) hold the first `whole` of them. Without a padded copy, a ragged end is covered
// by a window: lanes [whole, whole + window) hold the tile's last `window` elements, some of them
// for the second time. Since a window never reaches back into another tile, an operator may work in
// place. Where `window` is 0, lane i is element i throughout. The lanes left over are padding.
struct Tile {
  uint64_t first;
  uint32_t count;
  uint32_t whole;
  uint32_t window;
  uint32_t lanes;
};

template <typename T>
__aicore__ inline T RoundUp(T value, T multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// The tiles of this core. `granule` is the fewest elements that fill whole blocks in every operand.
class CoreTiles {
 public:
  __aicore__ inline CoreTiles(const TilePlan& plan, GM_ADDR output, uint32_t output_bytes,
                              uint32_t granule)
      : tile_elements_(plan.tile_elements), granule_(granule) {
    // Tiling does not know the address, so the cuts move up here to fall between output lines.
    const uint64_t past_line = reinterpret_cast<uint64_t>(output) % kLineBytes;
    const uint64_t shift = (kLineBytes - past_line) % kLineBytes / output_bytes;
    const auto core = static_cast<uint32_t>(AscendC::GetBlockIdx());
    next_ = core == 0 ? 0 : Cut(plan, core, shift);
    end_ = Cut(plan, core + 1, shift);
  }

  __aicore__ inline bool Done() const { return next_ >= end_; }

  __aicore__ inline Tile Next() {
    const uint64_t left = end_ - next_;
    uint32_t count = left < tile_elements_ ? static_cast<uint32_t>(left) : tile_elements_;
    // Leave the last tile enough for a window.
    if (left > count && left - count < granule_) count -= granule_;
    const uint32_t whole = count - count % granule_;
    const uint32_t window = !kHasPaddedCopy && whole != 0 && whole != count ? granule_ : 0;
    const Tile tile{next_, count, whole, window, RoundUp(count, kLaneQuantum)};
    next_ += count;
    return tile;
  }

 private:
  // Where the share of `core` begins. A last share too short for DMA goes to the core before.
  __aicore__ inline uint64_t Cut(const TilePlan& plan, uint32_t core, uint64_t shift) const {
    const uint64_t longer = core < plan.longer_cores ? core : plan.longer_cores;
    const uint64_t cut = (core * plan.blocks_per_core + longer) * plan.block_elements + shift;
    return core >= plan.cores || cut + granule_ > plan.elements ? plan.elements : cut;
  }

  uint64_t next_;
  uint64_t end_;
  uint32_t tile_elements_;
  uint32_t granule_;
};

// Runs CopyIn, Compute and CopyOut of `kernel` on each tile. The next copy is issued before the
// many calls of Compute, so that memory stays busy while the scalar unit works through them.
template <typename Kernel, typename Tiles>
__aicore__ inline void ProcessTiles(Kernel& kernel, Tiles tiles) {
  if (tiles.Done()) return;
  auto next = tiles.Next();
  kernel.CopyIn(next);
  for (bool more = true; more;) {
    const auto tile = next;
    more = !tiles.Done();
    if (more) {
      next = tiles.Next();
      kernel.CopyIn(next);
    }
    kernel.Compute(tile);
    kernel.CopyOut(tile);
  }
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_LOOP_H
