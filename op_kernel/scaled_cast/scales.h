// A tile's scales as the arithmetic sees them, and the test that tells ordinary ones.
#ifndef MS_CAST_V3_SCALED_CAST_SCALES_H
#define MS_CAST_V3_SCALED_CAST_SCALES_H

#include "../convert/formats.h"
#include "../tile/loop.h"
#include "plan.h"

namespace ms_cast_v3 {
namespace scaled {

// Positive float32 values from `least` to `most`, as bit patterns.
struct Range {
  // The compiler would copy a constant aggregate from a global, which a 310P cannot address.
  __aicore__ inline Range(int32_t from, int32_t to) : least(from), most(to) {}

  int32_t least;
  int32_t most;
};

// Whether all lanes are in the range, give or take a few hundred patterns at its ends.
__aicore__ inline bool AllWithin(const Ints& x, Range range, const Ints& work, const Ints& spare) {
  const int32_t radius = (range.most - range.least) / 2;
  Max(work, x, 0);
  Add(work, work, -(range.least + radius));
  const Floats distance = CastInPlace<float>(work);
  Mul(distance, distance, distance);
  return !AnyAtLeast(distance, static_cast<float>(radius) * static_cast<float>(radius), spare);
}

struct Scales {
  static constexpr uint8_t kBlocks = kRepeatBytes / kBlockBytes;
  static constexpr uint8_t kCoarseBlocks = kFineLanes * sizeof(float) / kBlockBytes;

  // y *= the scales.
  __aicore__ inline void Apply(const Floats& y) const {
    if (!coarse) return Mul(y, y, Floats{As<float>(values).tensor, y.lanes});
    AscendC::Mul(y.tensor, y.tensor, As<float>(values).tensor, uint64_t{kCoarseLanes},
                 static_cast<uint8_t>(y.lanes / kCoarseLanes),
                 AscendC::BinaryRepeatParams(1, 1, 0, kBlocks, kBlocks, kCoarseBlocks));
    VectorBarrier();
  }

  // Copies the scales of the lanes from `first` on, bit for bit.
  __aicore__ inline void Copy(const Ints& y, uint32_t first) const {
    if (!coarse) return Move(y, Slice(values, first, y.lanes));
    const auto from = As<int16_t>(Slice(values, first / kCoarseLanes * kFineLanes, 0)).tensor;
    AscendC::Or(As<int16_t>(y).tensor, from, from, uint64_t{kRepeatBytes / sizeof(int16_t)},
                static_cast<uint8_t>(y.lanes / kCoarseLanes),
                AscendC::BinaryRepeatParams(1, 0, 0, kBlocks, kCoarseBlocks, kCoarseBlocks));
    VectorBarrier();
  }

  Ints values;
  bool coarse;    // `values` holds kFineLanes copies for each repeat, and not one scale a lane.
  bool ordinary;  // All are in the range that was asked about.
};

// A scale that one of the shared operand readers delivers, one for each lane.
template <template <typename> class Operand>
class LaneScales {
 public:
  __aicore__ static inline TilePlan PlanFor(const ScaledCastTiling& tiling, GM_ADDR) {
    return tiling.tiles;
  }

  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR address, const ScaledCastTiling& tiling,
                              GM_ADDR) {
    operand_.Init(pipe, address, tiling);
  }

  __aicore__ inline void CopyIn(const Tile& tile, uint32_t slot) { operand_.CopyIn(tile, slot); }

  __aicore__ inline bool IsOne() const { return false; }

  __aicore__ inline Scales Take(const Tile& tile, uint32_t slot, Range ordinary, Scratch scratch) {
    const Ints values = operand_.Take(tile, slot, scratch);
    const Ints work = scratch.Take<int32_t>();
    return {values, false, AllWithin(values, ordinary, work, scratch.Take<int32_t>())};
  }

  __aicore__ inline void Finish(AscendC::TPipe&) {}

 private:
  Operand<int32_t> operand_;
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_SCALES_H
