// Scales that each serve a run of elements. Gathering one for every lane would cost more than the
// whole conversion, so there is one for every step of 16 to 128 lanes, and a transposition fills a
// block with it.
//
// Where the steps form a tensor to which the scale broadcasts, Gather deals out a batch for several
// tiles at once. Otherwise the scalar unit walks each tile's runs, and if those do not keep in
// step, it mends a vector with a scale for every lane.
#ifndef MS_CAST_V3_SCALED_CAST_RUN_SCALES_H
#define MS_CAST_V3_SCALED_CAST_RUN_SCALES_H

#include "../tile/broadcast_operand.h"
#include "run_walk.h"

namespace ms_cast_v3 {
namespace scaled {

class RunScales {
 public:
  __aicore__ static inline TilePlan PlanFor(const ScaledCastTiling& tiling, GM_ADDR y) {
    TilePlan plan = tiling.tiles;
    if (StepFor(tiling.runs, y) != 0) plan.tile_elements = tiling.runs.stepped_tile_elements;
    return plan;
  }

  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const ScaledCastTiling& tiling,
                              GM_ADDR y) {
    const uint32_t lanes = PlanFor(tiling, y).tile_elements;
    step_ = StepFor(tiling.runs, y);
    for (shift_ = 0; 1U << shift_ < WalkedStep();) ++shift_;
    is_single_ = tiling.runs.scales == 1;
    all_steps_ = tiling.operand.tiles.elements;
    batch_steps_ = step_ != 0 ? tiling.operand.tiles.tile_elements : 0;
    if (step_ == 0) {
      sorter_.Init(pipe, lanes, false);
      pipe.InitBuffer(spread_, lanes * sizeof(int32_t));
    } else {
      pipe.InitBuffer(spread_, StepsOf(lanes, kSpreadSteps) * PitchOf(step_) * kBlockBytes);
      sorter_.Init(pipe, IsGathered() ? batch_steps_ : StepsOf(lanes, kRepeatSteps), true);
    }
    if (IsGathered()) return operand_.Init(pipe, address, tiling.operand);
    walk_.Init(pipe, address, tiling.runs);
    pipe.InitBuffer(walked_, StepsOf(lanes, kRepeatSteps) * sizeof(int32_t));
    walked_free_ = static_cast<event_t>(pipe.AllocEventID<kWalkedFree>());
    AscendC::SetFlag<kWalkedFree>(walked_free_);
  }

  __aicore__ inline void CopyIn(const Tile& tile, uint32_t slot) {
    if (IsGathered() && MovesOn(staged_end_, tile)) operand_.CopyIn(BatchTo(staged_end_), slot);
  }

  __aicore__ inline bool IsOne() {
    return is_single_ && walk_.FirstScale() == kPowerOfTwo<Float32, 0>;
  }

  __aicore__ inline Scales Take(const Tile& tile, uint32_t slot, ScaleRules rules,
                                Scratch scratch) {
    if (IsGathered()) return TakeGathered(tile, slot, rules, scratch);
    // No tile is longer than the first.
    if (is_single_ && has_scales_) return scales_;
    // Waiting for the last transposition alone lets the scalar unit run a tile ahead.
    AscendC::WaitFlag<kWalkedFree>(walked_free_);
    scales_ = TakeWalked(tile, rules, scratch);
    AscendC::SetFlag<kWalkedFree>(walked_free_);
    has_scales_ = true;
    return scales_;
  }

  __aicore__ inline void Finish(AscendC::TPipe& pipe) {
    if (IsGathered()) return;
    AscendC::WaitFlag<kWalkedFree>(walked_free_);
    pipe.ReleaseEventID<kWalkedFree>(walked_free_);
  }

 private:
  static constexpr AscendC::HardEvent kWalkedFree = AscendC::HardEvent::V_S;
  static constexpr uint32_t kBlockLanes = kBlockBytes / sizeof(int32_t);
  static constexpr uint32_t kRepeatSteps = kRepeatBytes / sizeof(int32_t);

  // An output that starts within a line moves the cores' cuts out of step.
  __aicore__ static inline uint32_t StepFor(const RunLayout& layout, GM_ADDR y) {
    return layout.scales == 1 || reinterpret_cast<uint64_t>(y) % kLineBytes == 0 ? layout.step : 0;
  }

  __aicore__ static inline Scratch WithLanes(Scratch scratch, uint32_t lanes) {
    return {scratch.Take<uint8_t>().tensor, lanes};
  }

  __aicore__ inline bool IsGathered() const { return batch_steps_ != 0; }
  __aicore__ inline uint32_t WalkedStep() const { return step_ != 0 ? step_ : kShortestStep; }

  __aicore__ inline uint32_t StepsOf(uint32_t lanes, uint32_t multiple) const {
    return RoundUp(lanes >> shift_, multiple);
  }

  // Whether the batch that ends at element `end` lacks some of the tile. If so, `end` becomes that
  // of a batch which starts with the tile.
  __aicore__ inline bool MovesOn(uint64_t& end, const Tile& tile) const {
    if (tile.first + StepsOf(tile.lanes, kSpreadSteps) * step_ <= end) return false;
    end = tile.first + batch_steps_ * step_;
    return true;
  }

  __aicore__ inline Tile BatchTo(uint64_t end) const {
    const uint64_t first = (end >> shift_) - batch_steps_;
    const uint64_t left = all_steps_ - first;
    const uint32_t count = left < batch_steps_ ? static_cast<uint32_t>(left) : batch_steps_;
    return {first, count, count, 0, batch_steps_};
  }

  __aicore__ inline Scales TakeGathered(const Tile& tile, uint32_t slot, ScaleRules rules,
                                        Scratch scratch) {
    if (MovesOn(dealt_end_, tile)) {
      const Scratch for_batch = WithLanes(scratch, batch_steps_);
      scales_ = sorter_.Sort(operand_.Take(BatchTo(dealt_end_), slot, for_batch), rules, for_batch);
    }
    const uint32_t first =
        batch_steps_ - static_cast<uint32_t>((dealt_end_ - tile.first) >> shift_);
    return SpreadSteps(scales_, first, StepsOf(tile.lanes, kSpreadSteps), rules);
  }

  __aicore__ inline Scales TakeWalked(const Tile& tile, ScaleRules rules, Scratch scratch) {
    const Ints steps{walked_.Get<int32_t>(), StepsOf(tile.lanes, kRepeatSteps)};
    const Range seen = walk_.WriteSteps(steps, WalkedStep(), tile);
    const bool positive = seen.least >= rules.ordinary.least && seen.most <= rules.ordinary.most;
    Synchronize<AscendC::HardEvent::S_V>();
    if (step_ != 0) {
      const Scales sorted = positive ? ScaleSorter::Positive(steps)
                                     : sorter_.Sort(steps, rules, WithLanes(scratch, steps.lanes));
      return SpreadSteps(sorted, 0, StepsOf(tile.lanes, kSpreadSteps), rules);
    }
    const Ints lanes{spread_.Get<int32_t>(), tile.lanes};
    const Ints used = Slice(steps, 0, tile.lanes / kShortestStep);
    SpreadBoth(lanes, Slice(lanes, kBlockLanes, 0), used, used, kShortestStep / kBlockLanes);
    Synchronize<AscendC::HardEvent::V_S>();
    walk_.MendLanes(lanes, tile);
    Synchronize<AscendC::HardEvent::S_V>();
    return positive ? ScaleSorter::Positive(lanes) : sorter_.Sort(lanes, rules, scratch);
  }

  // Gives `count` steps from `first` their rows: a block of the value, then one of each mark.
  __aicore__ inline Scales SpreadSteps(const Scales& steps, uint32_t first, uint32_t count,
                                       ScaleRules rules) {
    const uint32_t pitch = PitchOf(step_);
    const Ints values{spread_.Get<int32_t>(), 0};
    const Ints signs = Slice(values, kBlockLanes, 0);
    const Ints zeros = Slice(values, 2 * kBlockLanes, 0);
    Spread(values, Slice(steps.values, first, count), pitch);
    const Ints step_signs = Slice(As<int32_t>(steps.signs), first, count);
    const Ints step_zeros = Slice(As<int32_t>(steps.zeros), first, count);
    const uint32_t marked = steps.kinds & rules.marked;
    if (marked == kNegative) Spread(signs, step_signs, pitch);
    if (marked == kZero) Spread(zeros, step_zeros, pitch);
    if (marked == (kNegative | kZero)) SpreadBoth(signs, zeros, step_signs, step_zeros, pitch);
    return {values, As<int16_t>(signs), As<int16_t>(zeros), step_, steps.kinds};
  }

  uint32_t step_;   // 0 if each lane has a scale of its own.
  uint32_t shift_;  // Divides by WalkedStep.
  bool is_single_;
  ScaleSorter sorter_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> spread_;
  Scales scales_;  // Of the batch, or of the latest tile walked.
  bool has_scales_ = false;

  BroadcastOperand<int32_t> operand_;
  uint64_t all_steps_;
  uint32_t batch_steps_;
  uint64_t staged_end_ = 0;
  uint64_t dealt_end_ = 0;

  RunWalk walk_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> walked_;
  event_t walked_free_;
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_RUN_SCALES_H
