// One loop that counts losses for each cast between floats, and the look-up that finds it.
#include "../loops.h"
#include "formats.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

constexpr int32_t kInfinity = 0x7F800000;
// Elements that are counted, or passed over, together.
constexpr size_t kRun = 8 * kBlock;

MS_CAST_V3_INLINE int64_t Sum(I32 v) {
  int64_t sum = 0;
  for (int i = 0; i < kLanes<int32_t>; ++i) sum += v[i];
  return sum;
}

template <DType kSrc, DType kDst>
void Loop(const char* x, const char* y, size_t count, Thresholds thresholds, Losses& losses) {
  const I32 negative = Splat<I32>(thresholds.negative), positive = Splat<I32>(thresholds.positive);
  // A true comparison is -1, so subtracting it counts.
  I32 changed{}, overflowed{}, flushed{}, nan{}, infinite{};
  I32 largest = Splat<I32>(losses.largest);
  for (size_t begin = 0; begin < count; begin += kRun) {
    const size_t end = begin + kRun < count ? begin + kRun : count;

    // Most runs of bfloat16 weights are finite and unchanged, which is quicker to see than to
    // count. A float32 source that narrows seldom is, so it is not asked.
    if constexpr (kSrc != DType::kFloat32 || kDst == kSrc) {
      I32 difference{}, peak = largest;
      for (size_t i = begin; i < end; i += kLanes<float>) {
        const F32 before = Format<kSrc>::Decode(x + i * kBytes<kSrc>);
        difference |= Bits(before) ^ Bits(Format<kDst>::Decode(y + i * kBytes<kDst>));
        peak = AtLeast(peak, Bits(Abs(before)));
      }
      if (All((difference == 0) & (peak < kInfinity))) {
        largest = peak;
        continue;
      }
    }

    for (size_t i = begin; i < end; i += kLanes<float>) {
      const F32 before = Format<kSrc>::Decode(x + i * kBytes<kSrc>);
      const F32 after = Format<kDst>::Decode(y + i * kBytes<kDst>);
      const I32 magnitude = Bits(Abs(before));
      const I32 is_nan = magnitude > kInfinity;
      const I32 differs = (Bits(before) != Bits(after)) & ~is_nan;
      changed -= differs;
      overflowed -= differs & (magnitude >= (Bits(before) < 0 ? negative : positive));
      flushed -= differs & (Bits(Abs(after)) == 0);
      nan -= is_nan;
      infinite -= magnitude == kInfinity;
      largest = AtLeast(largest, magnitude & (magnitude < kInfinity));
    }
  }
  losses.overflowed += Sum(overflowed);
  losses.flushed += Sum(flushed);
  losses.rounded += Sum(changed - overflowed - flushed);
  losses.nan += Sum(nan);
  losses.infinite += Sum(infinite);
  for (int i = 0; i < kLanes<int32_t>; ++i) {
    if (largest[i] > losses.largest) losses.largest = largest[i];
  }
}

template <DType kSrc, DType kDst>
constexpr LossLoop LoopIfFloats() {
  if constexpr (kIsFloat<kSrc> && kIsFloat<kDst>) return Loop<kSrc, kDst>;
  return nullptr;
}

}  // namespace

LossLoop FindLossLoop(DType src, DType dst) {
#define MS_CAST_V3_ROW(from, to, modes) \
  if (src == DType::from && dst == DType::to) return LoopIfFloats<DType::from, DType::to>();
  MS_CAST_V3_CAST_COMBINATIONS(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
