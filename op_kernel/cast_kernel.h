// CastV3 for one pair: the copies around Convert.
#ifndef MS_CAST_V3_CAST_KERNEL_H
#define MS_CAST_V3_CAST_KERNEL_H

#include "cast_plan.h"
#include "convert/convert.h"
#include "tile/slots.h"
#include "tile/streams.h"

namespace ms_cast_v3 {

template <DType kSrc, DType kDst>
class CastKernel {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR x, GM_ADDR y,
                              const CastTiling& tiling) {
    const TilePlan& plan = tiling.tiles;
    reader_.Init(x, plan.elements);
    writer_.Init(y, plan.elements);
    inputs_.Init(pipe, plan.tile_elements);
    schedule_.Init(pipe);
    tiling_ = &tiling;
  }

  __aicore__ inline void Process(AscendC::TPipe& pipe, GM_ADDR y, const TilePlan& plan) {
    constexpr uint32_t kNarrowest = sizeof(In) < sizeof(Out) ? sizeof(In) : sizeof(Out);
    ProcessTiles(*this, CoreTiles(plan, y, sizeof(Out), kBlockBytes / kNarrowest));
    schedule_.Finish(pipe);
  }

  __aicore__ inline void CopyIn(const Tile& tile) {
    reader_.Read(inputs_[schedule_.BeginFill()], tile);
    schedule_.EndFill();
  }

  __aicore__ inline void Compute(const Tile& tile) {
    if (!has_all_buffers_) InitOtherBuffers();
    const CastSpec options{static_cast<Rounding>(tiling_->round_mode), tiling_->saturate != 0};
    const uint32_t slot = schedule_.BeginCompute();
    const Scratch scratch(scratch_.template Get<uint8_t>(), tile.lanes, kScratchSlackBytes);
    Convert<kSrc, kDst>({outputs_[slot], tile.lanes}, {inputs_[slot], tile.lanes}, options,
                        scratch);
  }

  __aicore__ inline void CopyOut(const Tile& tile) {
    writer_.Write(outputs_[schedule_.BeginDrain()], tile);
    schedule_.EndDrain();
  }

 private:
  using In = Storage<kSrc>;
  using Out = Storage<kDst>;

  // This waits until the first copy is under way. In this order, the scratch's slack puts the
  // outputs opposite the inputs.
  __aicore__ inline void InitOtherBuffers() {
    AscendC::TPipe& pipe = *GetTPipePtr();
    const uint32_t lanes = tiling_->tiles.tile_elements;
    pipe.InitBuffer(scratch_, lanes * tiling_->scratch_bytes + kScratchSlackBytes);
    outputs_.Init(pipe, lanes);
    has_all_buffers_ = true;
  }

  TileReader<In> reader_;
  TileWriter<Out> writer_;
  Slots<In> inputs_;
  Slots<Out> outputs_;
  InOutSchedule schedule_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch_;
  const CastTiling* tiling_;
  bool has_all_buffers_ = false;
};

template <DType kSrc, DType kDst>
__aicore__ inline void RunCast(GM_ADDR x, GM_ADDR y, const CastTiling& tiling) {
  AscendC::TPipe pipe;
  CastKernel<kSrc, kDst> kernel;
  kernel.Init(pipe, x, y, tiling);
  kernel.Process(pipe, y, tiling.tiles);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CAST_KERNEL_H
