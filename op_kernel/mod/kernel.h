// ModV3 for one type and one form of the divisor: the queues around Remainder.
#ifndef MS_CAST_V3_MOD_KERNEL_H
#define MS_CAST_V3_MOD_KERNEL_H

#include "../tile_streams.h"
#include "broadcast_divisor.h"
#include "divisors.h"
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
    dividend_.Init(pipe, x1, plan.elements, plan.tile_elements);
    divisor_.Init(pipe, x2, tiling);
    output_.Init(pipe, y, plan.elements, plan.tile_elements);
    pipe.InitBuffer(scratch_, plan.tile_elements * ModPlan<kType>::kScratchBytes);
  }

  __aicore__ inline void Process(GM_ADDR y, const TilePlan& plan) {
    // The narrowest lanes of a 64-bit tile are its broadcast offsets.
    constexpr uint32_t kNarrowest = sizeof(T) < sizeof(int32_t) ? sizeof(T) : sizeof(int32_t);
    ProcessTiles(*this, CoreTiles(plan, y, sizeof(T), kBlockBytes / kNarrowest));
    divisor_.Finish();
  }

  __aicore__ inline void CopyIn(const Tile& tile) {
    dividend_.CopyIn(tile);
    divisor_.CopyIn(tile);
  }

  __aicore__ inline void Compute(const Tile& tile) {
    const Scratch scratch(scratch_.template Get<uint8_t>(), tile.lanes);
    Vec<T> divisors = divisor_.Take(tile, scratch);
    Vec<T> x = dividend_.Take(tile);
    const Vec<T> y = output_.Reserve(tile);
    const uint32_t used = tile.window != 0 ? tile.whole + tile.window : tile.count;
    Remainder<kType>(y, x, divisors, used, scratch);
    output_.Submit(y);
    dividend_.Release(x);
    divisor_.Release(divisors);
  }

  __aicore__ inline void CopyOut(const Tile& tile) { output_.CopyOut(tile); }

 private:
  using T = Storage<kType>;

  InputStream<T> dividend_;
  Divisor<T> divisor_;
  OutputStream<T> output_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch_;
};

template <DType kType, template <typename> class Divisor>
__aicore__ inline void RunMod(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, const ModTiling& tiling) {
  AscendC::TPipe pipe;
  ModKernel<kType, Divisor> kernel;
  kernel.Init(pipe, x1, x2, y, tiling);
  kernel.Process(y, tiling.tiles);
}

}  // namespace mod
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MOD_KERNEL_H
