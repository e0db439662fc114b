// The scalar unit's walk over runs of any length, for the scales that no Gather can deal out.
#ifndef MS_CAST_V3_SCALED_CAST_RUN_WALK_H
#define MS_CAST_V3_SCALED_CAST_RUN_WALK_H

#include "../tile/streams.h"
#include "../vector/shuffle.h"
#include "scale_sorter.h"

namespace ms_cast_v3 {
namespace scaled {

// Steps from row to row, which is along every axis but the innermost. Only the constructor divides.
class RowCursor {
 public:
  __aicore__ inline RowCursor(const RunLayout& layout, uint64_t row) : layout_(layout) {
    for (uint32_t i = 1; i < layout.rank; ++i) {
      const RunLayout::Axis& axis = layout.axes[i];
      position_[i] = row % axis.length;
      within_block_[i] = position_[i] % axis.block;
      offset_[i] = position_[i] / axis.block * axis.stride;
      scale_ += offset_[i];
      row /= axis.length;
    }
  }

  __aicore__ inline uint64_t FirstScale() const { return scale_; }

  __aicore__ inline void Advance() {
    for (uint32_t i = 1; i < layout_.rank; ++i) {
      const RunLayout::Axis& axis = layout_.axes[i];
      if (++position_[i] == axis.length) {
        scale_ -= offset_[i];
        position_[i] = within_block_[i] = offset_[i] = 0;
        continue;
      }
      if (++within_block_[i] == axis.block) {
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
    first_ = scales;  // Holds none.
    if (scales > kScaleWindow) return;
    first_ = 0;
    StageWhole(window_, memory_, static_cast<uint32_t>(scales));
    Synchronize<AscendC::HardEvent::MTE2_S>();
  }

  // `row` is the first scale of this one's row.
  __aicore__ inline int32_t Read(uint64_t scale, uint64_t row) {
    if (scale - first_ >= kScaleWindow) {  // For a scale before the window, this wraps round.
      // The next row of a block starts over, so keep the start of this one if that leaves room.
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

// Writes the scale of each step's first lane.
struct StepWriter {
  __aicore__ inline void Write(int32_t scale, uint32_t, uint32_t end) {
    if (scale < seen.least) seen.least = scale;
    if (scale > seen.most) seen.most = scale;
    for (; lane < end; lane += step) steps.tensor.SetValue(written++, scale);
    last = scale;
  }

  Ints steps;
  uint32_t step;
  Range seen{kInt32Max, 0};
  uint32_t lane = 0;
  uint32_t written = 0;
  int32_t last = 0;
};

// Writes each run's lanes before the next multiple of kRightFrom.
template <uint32_t kRightFrom>
struct LaneWriter {
  __aicore__ inline void Write(int32_t scale, uint32_t first, uint32_t end) {
    const uint32_t right = kRightFrom == 0 ? end : RoundUp(first, kRightFrom);
    for (uint32_t lane = first; lane < (right < end ? right : end); ++lane) {
      lanes.tensor.SetValue(lane, scale);
    }
  }

  Ints lanes;
};

class RunWalk {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const RunLayout& layout) {
    layout_ = &layout;
    window_.Init(pipe, address, layout.scales);
  }

  __aicore__ inline int32_t FirstScale() { return window_.Read(0, 0); }

  // Gives each step the scale of its first lane, and padding the last. Returns the range of all the
  // tile's scales, as integers.
  __aicore__ inline Range WriteSteps(const Ints& steps, uint32_t step, const Tile& tile) {
    StepWriter writer{steps, step};
    Walk(tile.first, tile.count, writer);
    for (uint32_t i = writer.written; i < steps.lanes; ++i) steps.tensor.SetValue(i, writer.last);
    return writer.seen;
  }

  // `lanes` has the scales of the shortest steps. This writes the lanes of runs that start within a
  // step, and those of the tile's window.
  __aicore__ inline void MendLanes(const Ints& lanes, const Tile& tile) {
    LaneWriter<kShortestStep> starts{lanes};
    Walk(tile.first, tile.window != 0 ? tile.whole : tile.count, starts);
    if (tile.window == 0) return;
    LaneWriter<0> window{Slice(lanes, tile.whole, tile.window)};
    Walk(tile.first + tile.count - tile.window, tile.window, window);
  }

 private:
  // Hands the writer each run of `count` elements from `first`: its scale and its span of those.
  template <typename Writer>
  __aicore__ inline void Walk(uint64_t first, uint32_t count, Writer& writer) {
    const uint64_t length = layout_->axes[0].length;
    const uint64_t block = layout_->axes[0].block;
    const uint64_t stride = layout_->axes[0].stride;
    RowCursor rows(*layout_, first / length);
    const uint64_t column = first % length;
    uint64_t left_in_row = length - column;
    uint64_t left_in_block = block - column % block;
    uint64_t offset = column / block * stride;
    for (uint32_t done = 0; done < count; rows.Advance(), left_in_row = length, offset = 0) {
      const uint64_t row = rows.FirstScale();
      const uint32_t row_end = Until(done + left_in_row, count);
      for (; done < row_end; left_in_block = block, offset += stride) {
        const uint32_t end = Until(done + left_in_block, row_end);
        writer.Write(window_.Read(row + offset, row), done, end);
        done = end;
      }
    }
  }

  __aicore__ static inline uint32_t Until(uint64_t end, uint32_t limit) {
    return end < limit ? static_cast<uint32_t>(end) : limit;
  }

  const RunLayout* layout_;
  ScaleWindow window_;
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_RUN_WALK_H
