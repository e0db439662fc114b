// ModV3 for one type and one form of the divisor: the copies around Remainder.
#ifndef MS_CAST_V3_MOD_KERNEL_H
#define MS_CAST_V3_MOD_KERNEL_H

#include "../tile/broadcast_operand.h"
#include "../tile/operands.h"
#include "../tile/slots.h"
#include "../tile/streams.h"
#include "plan.h"
#include "remainder.h"

namespace ms_cast_v3 {
namespace mod {

template <DType kType, template <typename> class Divisor>
class ModKernel {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR x1, GM_ADDR x2, GM_ADDR y,
                              const ModTiling& tiling) {
    const TilePlan& plan = tiling.tiles;
    reader_.Init(x1, plan.elements);
    writer_.Init(y, plan.elements);
    values_.Init(pipe, plan.tile_elements);
    divisor_.Init(pipe, x2, tiling);
    schedule_.Init(pipe);
    pipe.InitBuffer(mask_space_, kMaskBytes);
    if constexpr (ModPlan<kType>::kIsFloat) masks_.Init(mask_space_.template Get<uint8_t>());
    pipe.InitBuffer(scratch_,
                    plan.tile_elements * ModPlan<kType>::kScratchBytes + kScratchSlackBytes);
  }

  __aicore__ inline void Process(AscendC::TPipe& pipe, GM_ADDR y, const TilePlan& plan) {
    // The narrowest lanes of a 64-bit tile are its broadcast offsets.
    constexpr uint32_t kNarrowest = sizeof(T) < sizeof(int32_t) ? sizeof(T) : sizeof(int32_t);
    ProcessTiles(*this, CoreTiles(plan, y, sizeof(T), kBlockBytes / kNarrowest));
    schedule_.Finish(pipe);
  }

  __aicore__ inline void CopyIn(const Tile& tile) {
    const uint32_t slot = schedule_.BeginFill(tile.count != tile.lanes);
    reader_.Read(values_[slot], tile);
    divisor_.CopyIn(tile, slot);
    schedule_.EndFill();
  }

  __aicore__ inline void Compute(const Tile& tile) {
    const uint32_t slot = schedule_.BeginCompute();
    const Scratch scratch(scratch_.template Get<uint8_t>(), tile.lanes, kScratchSlackBytes);
    const Vec<T> divisors = divisor_.Take(tile, slot, scratch);
    const uint32_t used = tile.window != 0 ? tile.whole + tile.window : tile.count;
    Remainder<kType>(Vec<T>{values_[slot], tile.lanes}, divisors, used, masks_, scratch);
  }

  __aicore__ inline void CopyOut(const Tile& tile) {
    writer_.Write(values_[schedule_.BeginDrain()], tile);
  }

 private:
  using T = Storage<kType>;

  TileReader<T> reader_;
  TileWriter<T> writer_;
  Slots<T> values_;  // Dividends, then remainders.
  Divisor<T> divisor_;
  SlotSchedule schedule_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> mask_space_;
  FloatMasks masks_;
};

template <DType kType, template <typename> class Divisor>
__aicore__ inline void RunMod(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, const ModTiling& tiling) {
  AscendC::TPipe pipe;
  ModKernel<kType, Divisor> kernel;
  kernel.Init(pipe, x1, x2, y, tiling);
  kernel.Process(pipe, y, tiling.tiles);
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_KERNEL_H
