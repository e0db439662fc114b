// The two simple forms of a second operand. Like BroadcastOperand, each hands a tile one value a
// lane (Take), in a vector that may be overwritten. T is an integer of the element's width, and a
// Tiling has the members `tiles` and `broadcast`.
#ifndef MS_CAST_V3_TILE_OPERANDS_H
#define MS_CAST_V3_TILE_OPERANDS_H

#include "../vector/shuffle.h"
#include "operand_plan.h"
#include "slots.h"
#include "streams.h"

namespace ms_cast_v3 {

// Loaded once, and duplicated for each tile.
template <typename T>
class ScalarOperand {
 public:
  template <typename Tiling>
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const Tiling& tiling) {
    AscendC::GlobalTensor<T> memory;
    memory.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), 1);
    FlushScalarCache(memory);
    value_ = memory.GetValue(0);
    pipe.InitBuffer(buffer_, tiling.tiles.tile_elements * sizeof(T));
  }

  __aicore__ inline void CopyIn(const Tile&, uint32_t) {}

  __aicore__ inline Vec<T> Take(const Tile& tile, uint32_t, Scratch scratch) {
    const Vec<T> values{buffer_.template Get<T>(), tile.lanes};
    // Duplicate takes 16 and 32 bits only.
    if constexpr (sizeof(T) == 1) {
      Fill(As<int16_t>(values), static_cast<int16_t>(static_cast<uint8_t>(value_) * 0x0101));
    } else if constexpr (sizeof(T) == 8) {
      const Ints low = scratch.Take<int32_t>();
      const Ints high = scratch.Take<int32_t>();
      Fill(low, static_cast<int32_t>(value_));
      Fill(high, static_cast<int32_t>(value_ >> 32));
      Join(values, low, high, scratch.Take<int32_t>());
    } else {
      Fill(values, value_);
    }
    return values;
  }

 private:
  T value_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> buffer_;
};

// Streams beside the first operand.
template <typename T>
class SameShapeOperand {
 public:
  template <typename Tiling>
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const Tiling& tiling) {
    reader_.Init(address, tiling.tiles.elements, kPadding);
    slots_.Init(pipe, tiling.tiles.tile_elements);
  }

  __aicore__ inline void CopyIn(const Tile& tile, uint32_t slot) {
    reader_.Read(slots_[slot], tile);
  }

  __aicore__ inline Vec<T> Take(const Tile& tile, uint32_t slot, Scratch) {
    return {slots_[slot], tile.lanes};
  }

 private:
  // Padding must not take a tile off its short path: about 1 as any float, and small as an int64.
  static constexpr int16_t kPadding = sizeof(T) == 8 ? 0 : 0x3F80;

  TileReader<T> reader_;
  Slots<T> slots_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_OPERANDS_H
