// An operand that is broadcast to the first operand's shape, without ever being expanded in memory.
//
// A tile's values lie in at most two contiguous runs (see BroadcastLayout). DMA stages
// those, the vector unit works out each lane's place among them, and Gather deals them out.
#ifndef MS_CAST_V3_TILE_BROADCAST_OPERAND_H
#define MS_CAST_V3_TILE_BROADCAST_OPERAND_H

#include "../vector/shuffle.h"
#include "operand_plan.h"
#include "slots.h"
#include "streams.h"

namespace ms_cast_v3 {

// Elements [first, first + count) of the operand, and where in the staging buffer they begin.
struct Run {
  uint64_t first;
  uint32_t count;
  uint32_t place;
};

// What a tile needs of the operand. Its elements before `cut` take theirs from runs[0], and the
// others, which lie in the next slab, from runs[1].
struct Footprint {
  uint32_t phase;  // How far into a row the tile starts.
  uint32_t cut;
  uint32_t staged;  // Elements of the staging buffer in use.
  uint32_t run_count;
  Run runs[2];
};

// T is an integer of the element's width.
template <typename T>
class BroadcastOperand {
 public:
  template <typename Tiling>
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const Tiling& tiling) {
    layout_ = &tiling.broadcast;
    tile_elements_ = tiling.tiles.tile_elements;
    row_elements_ = 1;
    values_per_row_ = 1;
    for (uint32_t axis = layout_->row_axis + 1; axis < layout_->rank; ++axis) {
      row_elements_ *= static_cast<uint32_t>(layout_->shape[axis]);
      if (layout_->strides[axis] != 0) {
        values_per_row_ *= static_cast<uint32_t>(layout_->shape[axis]);
      }
    }
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), layout_->elements);
    staging_.Init(pipe, layout_->staging_elements, IsResident() ? 1 : kQueueBuffers,
                  sizeof(T) == 1 ? 0 : layout_->table_slack);
    pipe.InitBuffer(dealt_, tile_elements_ * sizeof(T));
    pipe.InitBuffer(lane_numbers_, tile_elements_ * sizeof(float));
    if constexpr (sizeof(T) == 1) {
      pipe.InitBuffer(widened_, layout_->staging_elements * sizeof(half) + layout_->table_slack);
    }
    NumberLanes();
    // The first tile waits for this copy too.
    if (IsResident()) StageWhole(staging_[0], memory_, static_cast<uint32_t>(layout_->elements));
  }

  __aicore__ inline void CopyIn(const Tile& tile, uint32_t slot) {
    if (IsResident()) return;
    const Footprint footprint = FootprintOf(tile);
    uint32_t staged = 0;
    for (uint32_t i = 0; i < footprint.run_count; ++i) {
      const Run& run = footprint.runs[i];
      AscendC::DataCopy(staging_[slot][staged], memory_[CopyStart(run)], CopyLength(run));
      staged += CopyLength(run);
    }
  }

  __aicore__ inline Vec<T> Take(const Tile& tile, uint32_t slot, Scratch scratch) {
    const Footprint footprint = FootprintOf(tile);
    const Ints offsets = scratch.Take<int32_t>();
    ComputeOffsets(offsets, tile, footprint, scratch);
    const Vec<T> values{dealt_.template Get<T>(), tile.lanes};
    Deal(values, Vec<T>{staging_[IsResident() ? 0 : slot], footprint.staged}, offsets, scratch);
    return values;
  }

 private:
  static constexpr uint32_t kBlockElements = kBlockBytes / sizeof(T);
  // Gather moves no single bytes, so those pass through half.
  static constexpr int32_t kGatheredBytes = sizeof(T) == 1 ? sizeof(half) : sizeof(T);

  // Whether the whole operand is staged once, instead of run by run.
  __aicore__ inline bool IsResident() const {
    return layout_->elements <= layout_->staging_elements;
  }

  // DMA moves whole blocks, so a run is copied with some of its neighbours: those after it, or at
  // the operand's end those before. There are enough, or the operand would be resident.
  __aicore__ inline uint32_t CopyLength(const Run& run) const {
    return RoundUp(run.count, kBlockElements);
  }

  __aicore__ inline uint64_t CopyStart(const Run& run) const {
    const uint64_t latest = layout_->elements - CopyLength(run);
    return run.first < latest ? run.first : latest;
  }

  // 0, 1, 2, ... by doubling. On the 310P, CreateVecIndex makes a call for every repeat.
  __aicore__ inline void NumberLanes() {
    constexpr int32_t kFirstBlock = kBlockBytes / sizeof(float);
    const Floats numbers{lane_numbers_.template Get<float>(), tile_elements_};
    for (int32_t lane = 0; lane < kFirstBlock; ++lane) {
      numbers.tensor.SetValue(lane, static_cast<float>(lane));
    }
    Synchronize<AscendC::HardEvent::S_V>();
    for (uint32_t done = kFirstBlock; done < numbers.lanes; done *= 2) {
      const uint32_t more = 2 * done < numbers.lanes ? done : numbers.lanes - done;
      Add(Slice(numbers, done, more), Slice(numbers, 0, more), FloatOf(done));
    }
  }

  __aicore__ inline Footprint FootprintOf(const Tile& tile) const {
    const uint64_t slab_elements = layout_->shape[layout_->row_axis] * row_elements_;
    const uint64_t slab = tile.first / slab_elements;
    const uint64_t within = tile.first % slab_elements;
    const uint64_t rest_of_slab = slab_elements - within;

    Footprint footprint{};
    footprint.phase = static_cast<uint32_t>(within % row_elements_);
    footprint.cut = rest_of_slab < tile.count ? static_cast<uint32_t>(rest_of_slab) : tile.count;
    AddRun(footprint, slab, within / row_elements_, footprint.phase + footprint.cut);
    if (footprint.cut < tile.count) AddRun(footprint, slab + 1, 0, tile.count - footprint.cut);
    return footprint;
  }

  // Adds the run that serves `elements` elements from the start of a row.
  __aicore__ inline void AddRun(Footprint& footprint, uint64_t slab, uint64_t row,
                                uint32_t elements) const {
    Run& run = footprint.runs[footprint.run_count++];
    run.first = SlabStart(slab) + row * RowStride();
    run.count = (elements - 1) / row_elements_ * RowStride() + values_per_row_;
    if (IsResident()) {
      run.place = static_cast<uint32_t>(run.first);
      footprint.staged = layout_->staging_elements;
    } else {
      run.place = footprint.staged + static_cast<uint32_t>(run.first - CopyStart(run));
      footprint.staged += CopyLength(run);
    }
  }

  __aicore__ inline uint64_t SlabStart(uint64_t slab) const {
    uint64_t start = 0;
    for (uint32_t axis = layout_->row_axis; axis-- > 0;) {
      start += slab % layout_->shape[axis] * layout_->strides[axis];
      slab /= layout_->shape[axis];
    }
    return start;
  }

  __aicore__ inline uint32_t RowStride() const {
    return static_cast<uint32_t>(layout_->strides[layout_->row_axis]);
  }

  // Each lane's byte offset in the staging buffer. Stepping along the tile, the place moves by a
  // fixed amount whenever an axis advances: its stride, less what the next axis winds back.
  __aicore__ inline void ComputeOffsets(const Ints& offsets, const Tile& tile,
                                        const Footprint& footprint, Scratch scratch) {
    const Floats elements = ElementNumbers(tile, scratch.Take<float>());
    const Floats spare = scratch.Take<float>();
    const auto first_place = static_cast<int32_t>(footprint.runs[0].place);
    Fill(offsets, first_place * kGatheredBytes);

    uint32_t period = 1;
    int32_t wound_back = 0;
    for (uint32_t axis = layout_->rank - 1;; --axis) {
      const auto stride = static_cast<int32_t>(layout_->strides[axis]);
      AddSteps(offsets, elements, footprint.phase, period, stride - wound_back, spare);
      if (axis == layout_->row_axis) break;
      period *= static_cast<uint32_t>(layout_->shape[axis]);
      wound_back = stride * static_cast<int32_t>(layout_->shape[axis]);
    }

    if (footprint.run_count == 1) return;
    const uint32_t rows_before_cut = (footprint.phase + footprint.cut) / row_elements_;
    const int32_t reached = first_place + static_cast<int32_t>(rows_before_cut * RowStride());
    const int32_t jump = static_cast<int32_t>(footprint.runs[1].place) - reached;
    AddSteps(offsets, elements, tile.count - footprint.cut, tile.count, jump, spare);
  }

  // Which of the tile's elements each lane holds. Padding lanes repeat the last.
  __aicore__ inline Floats ElementNumbers(const Tile& tile, const Floats& space) {
    const Floats lanes{lane_numbers_.template Get<float>(), tile.lanes};
    if (tile.count == tile.lanes) return lanes;
    Min(space, lanes, FloatOf(tile.count - 1));
    if (tile.window != 0) {
      Add(Slice(space, tile.whole, tile.window), Slice(lanes, 0, tile.window),
          FloatOf(tile.count - tile.window));
    }
    return space;
  }

  // offsets += floor((elements + phase) / period) * step, in bytes. The added half keeps the
  // quotient much further from an integer than rounding can move it.
  __aicore__ static inline void AddSteps(const Ints& offsets, const Floats& elements,
                                         uint32_t phase, uint32_t period, int32_t step,
                                         const Floats& spare) {
    if (step == 0) return;
    Add(spare, elements, FloatOf(phase) + 0.5f);
    Mul(spare, spare, 1.0f / FloatOf(period));
    const Ints steps = CastInPlace<int32_t>(spare, AscendC::RoundMode::CAST_FLOOR);
    Mul(steps, steps, step * kGatheredBytes);
    Add(offsets, offsets, steps);
  }

  __aicore__ inline void Deal(const Vec<T>& values, const Vec<T>& staged, const Ints& offsets,
                              Scratch scratch) {
    if constexpr (sizeof(T) == 1) {
      const Vec<half> widened{widened_.template Get<half>(), staged.lanes};
      const Vec<half> gathered = scratch.Take<half>();
      Cast(widened, As<int8_t>(staged));
      Gather(gathered, widened, offsets);
      Cast(As<int8_t>(values), gathered);
    } else if constexpr (sizeof(T) == 8) {
      const Ints low = scratch.Take<int32_t>();
      const Ints high = scratch.Take<int32_t>();
      Gather(low, As<int32_t>(staged), offsets);
      Gather(high, As<int32_t>(staged), offsets, sizeof(int32_t));
      Join(values, low, high, offsets);
    } else {
      Gather(values, staged, offsets);
    }
  }

  // The scalar unit converts only signed integers.
  __aicore__ static inline float FloatOf(uint32_t value) {
    return static_cast<float>(static_cast<int32_t>(value));
  }

  const BroadcastLayout* layout_;
  uint32_t tile_elements_;
  uint32_t row_elements_;
  uint32_t values_per_row_;
  AscendC::GlobalTensor<T> memory_;
  Slots<T> staging_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> dealt_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> lane_numbers_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> widened_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_BROADCAST_OPERAND_H
