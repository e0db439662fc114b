// ScaledCast for one pair and one form of the scale: the copies around the product.
#ifndef MS_CAST_V3_SCALED_CAST_KERNEL_H
#define MS_CAST_V3_SCALED_CAST_KERNEL_H

#include "../tile/broadcast_operand.h"
#include "../tile/operands.h"
#include "exact_product.h"
#include "lane_scales.h"
#include "ordinary.h"
#include "run_scales.h"

namespace ms_cast_v3 {
namespace scaled {

template <DType kSrc, DType kDst, typename ScaleReader>
class ScaledCastKernel {
 public:
  __aicore__ inline void Run(AscendC::TPipe& pipe, GM_ADDR x, GM_ADDR scale, GM_ADDR y,
                             const ScaledCastTiling& tiling) {
    TilePlan plan = ScaleReader::PlanFor(tiling, y);
    reader_.Init(x, plan.elements);
    writer_.Init(y, plan.elements);
    inputs_.Init(pipe, plan.tile_elements);
    pipe.InitBuffer(scratch_, plan.tile_elements * tiling.scratch_bytes + kScratchSlackBytes);
    outputs_.Init(pipe, plan.tile_elements);
    // The scales come next, so that they share the outputs' banks: the vectors that they meet lie
    // in the others.
    scales_.Init(pipe, scale, tiling, y);
    pipe.InitBuffer(mask_space_, kScaledMaskBytes);
    masks_.Init<kSrc, kDst>(mask_space_.template Get<uint8_t>());
    is_plain_cast_ = scales_.IsOne();
    piece_lanes_ = plan.tile_elements / kGeneralPieces / kLaneQuantum * kLaneQuantum;
    saturate_ = tiling.saturate != 0;

    constexpr uint32_t kNarrowest = sizeof(In) < sizeof(Out) ? sizeof(In) : sizeof(Out);
    schedule_.Init(pipe);
    if (tiling.recurrence.period != 0) plan.tile_elements = tiling.recurrence.tile_elements;
    const CoreTiles tiles(plan, y, sizeof(Out), kBlockBytes / kNarrowest);
    ProcessTiles(*this, StridedTiles(tiles, tiling.recurrence.stride));
    schedule_.Finish(pipe);
    scales_.Finish(pipe);
  }

  __aicore__ inline void CopyIn(const Tile& tile) {
    const uint32_t slot = schedule_.BeginFill();
    reader_.Read(inputs_[slot], tile);
    scales_.CopyIn(tile, slot);
    schedule_.EndFill();
  }

  __aicore__ inline void Compute(const Tile& tile) {
    const uint32_t slot = schedule_.BeginCompute();
    const Lanes<kSrc> x{inputs_[slot], tile.lanes};
    const Lanes<kDst> y{outputs_[slot], tile.lanes};
    const Scratch scratch(scratch_.template Get<uint8_t>(), tile.lanes, kScratchSlackBytes);
    // This is how a type that CastV3 cannot read is cast.
    if constexpr (kDst == Widened<kSrc>::kType && kSrc != kDst) {
      if (is_plain_cast_) return Convert<kSrc, kDst>(y, x, {Rounding::kRint, saturate_}, scratch);
    }
    const Scales scales = scales_.Take(tile, slot, RulesFor<kSrc, kDst>(), scratch);
    if (TryScaleOrdinary<kSrc, kDst>(y, x, scales, masks_, saturate_, scratch)) return;
    for (uint32_t first = 0; first < tile.lanes; first += piece_lanes_) {
      const uint32_t lanes = tile.lanes - first < piece_lanes_ ? tile.lanes - first : piece_lanes_;
      ScaleAnything(Slice(y, first, lanes), Slice(x, first, lanes), scales, first);
    }
  }

  __aicore__ inline void CopyOut(const Tile& tile) {
    writer_.Write(outputs_[schedule_.BeginDrain()], tile);
    schedule_.EndDrain();
  }

 private:
  using In = Storage<kSrc>;
  using Out = Storage<kDst>;
  using Plan = ScaledCastPlan<kSrc, kDst>;

  // The definition, step by step.
  __aicore__ inline void ScaleAnything(const Lanes<kDst>& y, const Lanes<kSrc>& x,
                                       const Scales& scales, uint32_t first) {
    static_assert(2 * sizeof(float) + kExactProductScratchBytes <=
                  kGeneralPieces * Plan::kScratchBytes);
    Scratch scratch(scratch_.template Get<uint8_t>(), y.lanes);
    const Ints value = scratch.Take<int32_t>();
    const Ints scale = scratch.Take<int32_t>();
    Convert<kSrc, DType::kFloat32>(value, x, {Rounding::kRint, false}, scratch);
    scales.Copy(scale, first);
    MultiplyExactly(value, scale, scratch);
    Convert<DType::kFloat32, kDst>(y, value, {Rounding::kRint, saturate_}, scratch);
  }

  TileReader<In> reader_;
  TileWriter<Out> writer_;
  Slots<In> inputs_;
  Slots<Out> outputs_;
  ScaleReader scales_;
  InOutSchedule schedule_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> mask_space_;
  Masks masks_;
  uint32_t piece_lanes_;
  bool is_plain_cast_;
  bool saturate_;
};

template <DType kSrc, DType kDst, typename ScaleReader>
__aicore__ inline void RunIfCarried(AscendC::TPipe& pipe, GM_ADDR x, GM_ADDR scale, GM_ADDR y,
                                    const ScaledCastTiling& tiling) {
  if (tiling.src_type != static_cast<int32_t>(kSrc)) return;
  ScaledCastKernel<kSrc, kDst, ScaleReader> kernel;
  kernel.Run(pipe, x, scale, y, tiling);
}

// The binary for a tensor of type kStored holds every source that such a tensor can carry.
template <DType kStored, DType kDst, typename ScaleReader>
__aicore__ inline void RunScaledCast(GM_ADDR x, GM_ADDR scale, GM_ADDR y,
                                     const ScaledCastTiling& tiling) {
  AscendC::TPipe pipe;
#define MS_CAST_V3_ROW(from, to)                                               \
  if constexpr (Carrier<DType::from>::kType == kStored && DType::to == kDst) { \
    RunIfCarried<DType::from, kDst, ScaleReader>(pipe, x, scale, y, tiling);   \
  }
  MS_CAST_V3_SCALED_CASTS(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
}

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_KERNEL_H
