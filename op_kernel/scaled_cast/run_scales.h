// Scales that each serve a run of elements. Gather would cost more than the whole conversion, so
// the scalar unit walks the runs and writes one scale for every 16 or 64 lanes, and a transposition
// multiplies them.
#ifndef MS_CAST_V3_SCALED_CAST_RUN_SCALES_H
#define MS_CAST_V3_SCALED_CAST_RUN_SCALES_H

#include "../tile/streams.h"
#include "../vector/shuffle.h"
#include "scales.h"

namespace ms_cast_v3 {
namespace scaled {

// Steps from run to run. Only the constructor divides.
class RunCursor {
 public:
  __aicore__ inline RunCursor(const RunLayout& layout, uint64_t element) : layout_(layout) {
    for (uint32_t i = 0; i < layout.rank; ++i) {
      const RunLayout::Axis& axis = layout.axes[i];
      position_[i] = element % axis.length;
      within_block_[i] = position_[i] % axis.block;
      offset_[i] = position_[i] / axis.block * axis.stride;
      scale_ += offset_[i];
      element /= axis.length;
    }
  }

  __aicore__ inline uint64_t Scale() const { return scale_; }
  __aicore__ inline uint64_t FirstScaleOfRow() const { return scale_ - offset_[0]; }

  // The elements from here to the run's end, or `most`.
  __aicore__ inline uint32_t Length(uint32_t most) const {
    const uint64_t in_block = layout_.axes[0].block - within_block_[0];
    const uint64_t in_row = layout_.axes[0].length - position_[0];
    const uint64_t length = in_block < in_row ? in_block : in_row;
    return length < most ? static_cast<uint32_t>(length) : most;
  }

  // By at most Length.
  __aicore__ inline void Advance(uint32_t elements) {
    for (uint32_t i = 0, step = elements; i < layout_.rank; ++i, step = 1) {
      const RunLayout::Axis& axis = layout_.axes[i];
      position_[i] += step;
      within_block_[i] += step;
      if (position_[i] == axis.length) {
        scale_ -= offset_[i];
        position_[i] = within_block_[i] = offset_[i] = 0;
        continue;
      }
      if (within_block_[i] == axis.block) {
        within_block_[i] = 0;
        offset_[i] += axis.stride;
        scale_ += axis.stride;
      }
      return;
    }
  }

 private:
  const RunLayout& layout_;
  uint64_t position_[kMaxRank];
  uint64_t within_block_[kMaxRank];
  uint64_t offset_[kMaxRank];
  uint64_t scale_ = 0;
};

// The scalar unit is slow to read global memory, so DMA keeps some of the scales near it.
class ScaleWindow {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, uint64_t scales) {
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(address), scales);
    pipe.InitBuffer(buffer_, kScaleWindow * sizeof(int32_t));
    window_ = buffer_.Get<int32_t>();
    scales_ = scales;
    first_ = scales;
    if (scales > kScaleWindow) return;
    first_ = 0;
    StageWhole(window_, memory_, static_cast<uint32_t>(scales));
    Synchronize<AscendC::HardEvent::MTE2_S>();
  }

  __aicore__ inline int32_t Read(const RunCursor& cursor) {
    const uint64_t scale = cursor.Scale();
    if (scale < first_ || scale - first_ >= kScaleWindow) {
      // The next row of a block starts over, so keep the start of this one if that leaves room.
      const uint64_t row = cursor.FirstScaleOfRow();
      first_ = scale - row < kScaleWindow / 2 ? row : scale;
      if (first_ > scales_ - kScaleWindow) first_ = scales_ - kScaleWindow;
      Synchronize<AscendC::HardEvent::S_MTE2>();
      AscendC::DataCopy(window_, memory_[first_], kScaleWindow);
      Synchronize<AscendC::HardEvent::MTE2_S>();
    }
    return window_.GetValue(static_cast<uint32_t>(scale - first_));
  }

 private:
  AscendC::GlobalTensor<int32_t> memory_;
  AscendC::TBuf<AscendC::TPosition::VECIN> buffer_;
  AscendC::LocalTensor<int32_t> window_;
  uint64_t scales_;
  uint64_t first_;
};

class RunScales {
 public:
  __aicore__ static inline TilePlan PlanFor(const ScaledCastTiling& tiling, GM_ADDR y) {
    TilePlan plan = tiling.tiles;
    if (IsCoarse(tiling.runs, y)) plan.tile_elements = tiling.runs.coarse_tile_elements;
    return plan;
  }

  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const ScaledCastTiling& tiling,
                              GM_ADDR y) {
    layout_ = &tiling.runs;
    step_ = IsCoarse(tiling.runs, y) ? kCoarseLanes : kFineLanes;
    const uint32_t entries = Entries(PlanFor(tiling, y).tile_elements);
    window_.Init(pipe, address, layout_->scales);
    pipe.InitBuffer(compact_, entries * sizeof(int32_t));
    pipe.InitBuffer(spread_, entries * kFineLanes * sizeof(int32_t));
    compact_free_ = static_cast<event_t>(pipe.AllocEventID<kCompactFree>());
    AscendC::SetFlag<kCompactFree>(compact_free_);
  }

  __aicore__ inline void CopyIn(const Tile&, uint32_t) {}

  __aicore__ inline bool IsOne() {
    return layout_->scales == 1 && window_.Read(RunCursor(*layout_, 0)) == kPowerOfTwo<Float32, 0>;
  }

  __aicore__ inline Scales Take(const Tile& tile, uint32_t, Range ordinary, Scratch) {
    const Ints compact{compact_.Get<int32_t>(), Entries(tile.lanes)};
    const Ints spread{spread_.Get<int32_t>(), compact.lanes * kFineLanes};
    // Waiting for the last transposition alone lets the scalar unit run a tile ahead.
    AscendC::WaitFlag<kCompactFree>(compact_free_);
    const Range seen = WriteCompact(compact, tile);
    Synchronize<AscendC::HardEvent::S_V>();
    RepeatSixteenTimes(spread, compact);
    AscendC::SetFlag<kCompactFree>(compact_free_);

    const bool in_step = (layout_->granule | tile.first) % kFineLanes == 0 && tile.window == 0;
    if (layout_->scales > 1 && !in_step) MendLanes(spread, tile);
    return {spread, step_ == kCoarseLanes,
            seen.least >= ordinary.least && seen.most <= ordinary.most};
  }

  __aicore__ inline void Finish(AscendC::TPipe& pipe) {
    AscendC::WaitFlag<kCompactFree>(compact_free_);
    pipe.ReleaseEventID<kCompactFree>(compact_free_);
  }

 private:
  static constexpr AscendC::HardEvent kCompactFree = AscendC::HardEvent::V_S;

  // Whether every repeat has one scale. An output that starts within a line moves the cores' cuts.
  __aicore__ static inline bool IsCoarse(const RunLayout& layout, GM_ADDR y) {
    return layout.scales == 1 ||
           (layout.granule == kCoarseLanes && reinterpret_cast<uint64_t>(y) % kLineBytes == 0);
  }

  __aicore__ inline uint32_t Entries(uint32_t lanes) const {
    return RoundUp<uint32_t>(lanes / step_, kBlockBytes / sizeof(int32_t));
  }

  // Gives each step's lanes the scale of the first, and padding the last scale.
  __aicore__ inline Range WriteCompact(const Ints& compact, const Tile& tile) {
    RunCursor cursor(*layout_, tile.first);
    Range seen{kInt32Max, 0};
    uint32_t entry = 0;
    for (uint32_t done = 0; done < tile.count;) {
      const int32_t scale = window_.Read(cursor);
      if (scale < seen.least) seen.least = scale;
      if (scale > seen.most) seen.most = scale;
      const uint32_t length = cursor.Length(tile.count - done);
      cursor.Advance(length);
      done += length;
      const uint32_t end = done < tile.count ? done : compact.lanes * step_;
      for (; entry * step_ < end; ++entry) compact.tensor.SetValue(entry, scale);
    }
    return seen;
  }

  // Writes the lanes of runs that start within a step, and those of the tile's window.
  __aicore__ inline void MendLanes(const Ints& spread, const Tile& tile) {
    Synchronize<AscendC::HardEvent::V_S>();
    WriteLanes(spread, tile.first, tile.window != 0 ? tile.whole : tile.count, kFineLanes);
    if (tile.window != 0) {
      WriteLanes(Slice(spread, tile.whole, tile.window), tile.first + tile.count - tile.window,
                 tile.window, 0);
    }
    Synchronize<AscendC::HardEvent::S_V>();
  }

  // Of each run, the lanes before the next multiple of `right_from`, or all if that is 0.
  __aicore__ inline void WriteLanes(const Ints& lanes, uint64_t first, uint32_t count,
                                    uint32_t right_from) {
    RunCursor cursor(*layout_, first);
    for (uint32_t lane = 0; lane < count;) {
      const uint32_t length = cursor.Length(count - lane);
      const uint32_t wrong = right_from == 0 ? length : RoundUp(lane, right_from) - lane;
      const int32_t scale = window_.Read(cursor);
      for (uint32_t i = 0; i < length && i < wrong; ++i) lanes.tensor.SetValue(lane + i, scale);
      cursor.Advance(length);
      lane += length;
    }
  }

  const RunLayout* layout_;
  uint32_t step_;
  ScaleWindow window_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> compact_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> spread_;
  event_t compact_free_;
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_RUN_SCALES_H
