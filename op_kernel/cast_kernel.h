// CastV3 for one pair: the queues around Convert.
#ifndef MS_CAST_V3_CAST_KERNEL_H
#define MS_CAST_V3_CAST_KERNEL_H

#include "convert/convert.h"
#include "tile/streams.h"

namespace ms_cast_v3 {

template <DType kSrc, DType kDst>
class CastKernel {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR x, GM_ADDR y,
                              const CastTiling& tiling) {
    const TilePlan& plan = tiling.tiles;
    input_.Init(pipe, x, plan.elements, plan.tile_elements);
    output_.Init(pipe, y, plan.elements, plan.tile_elements);
    pipe.InitBuffer(scratch_, plan.tile_elements * Plan::kScratchBytes);
    options_ = {static_cast<Rounding>(tiling.round_mode), tiling.saturate != 0};
  }

  __aicore__ inline void Process(GM_ADDR y, const TilePlan& plan) {
    constexpr uint32_t kNarrowest =
        Plan::kSrcBytes < Plan::kDstBytes ? Plan::kSrcBytes : Plan::kDstBytes;
    ProcessTiles(*this, CoreTiles(plan, y, Plan::kDstBytes, kBlockBytes / kNarrowest));
  }

  __aicore__ inline void CopyIn(const Tile& tile) { input_.CopyIn(tile); }

  __aicore__ inline void Compute(const Tile& tile) {
    Lanes<kSrc> x = input_.Take(tile);
    const Lanes<kDst> y = output_.Reserve(tile);
    Convert<kSrc, kDst>(y, x, options_, Scratch(scratch_.template Get<uint8_t>(), tile.lanes));
    output_.Submit(y);
    input_.Release(x);
  }

  __aicore__ inline void CopyOut(const Tile& tile) { output_.CopyOut(tile); }

 private:
  using Plan = CastPlan<kSrc, kDst>;

  InputStream<Storage<kSrc>> input_;
  OutputStream<Storage<kDst>> output_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch_;
  CastSpec options_;
};

template <DType kSrc, DType kDst>
__aicore__ inline void RunCast(GM_ADDR x, GM_ADDR y, const CastTiling& tiling) {
  AscendC::TPipe pipe;
  CastKernel<kSrc, kDst> kernel;
  kernel.Init(pipe, x, y, tiling);
  kernel.Process(y, tiling.tiles);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CAST_KERNEL_H
