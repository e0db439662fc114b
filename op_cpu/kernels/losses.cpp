// A cast between float types that also counts what it loses. ms_cast_v3/_losses.py calls it.
#include <cstring>

#include "../api.h"
#include "../error.h"
#include "../float_environment.h"
#include "../loops.h"
#include "elements.h"

namespace ms_cast_v3 {

// Magnitudes are float32 bit patterns, which order as the values do. Python sees them as floats.
struct Losses {
  int64_t overflowed, flushed, rounded, nan, infinite;
  int32_t largest;
};

// The least magnitudes that overflow the target, by sign.
struct Thresholds {
  int32_t negative, positive;
};

// Adds to `losses`. `count` is a multiple of kBlock.
using LossLoop = void (*)(const char* x, const char* y, size_t count, Thresholds thresholds,
                          Losses& losses);

MS_CAST_V3_PER_VARIANT(LossLoop FindLossLoop(DType src, DType dst);)

namespace MS_CAST_V3_VARIANT {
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
        const F32 before = LoadFloat<kSrc>(x + i * kBytes<kSrc>);
        difference |= Bits(before) ^ Bits(LoadFloat<kDst>(y + i * kBytes<kDst>));
        peak = AtLeast(peak, Bits(Abs(before)));
      }
      if (All((difference == 0) & (peak < kInfinity))) {
        largest = peak;
        continue;
      }
    }

    for (size_t i = begin; i < end; i += kLanes<float>) {
      const F32 before = LoadFloat<kSrc>(x + i * kBytes<kSrc>);
      const F32 after = LoadFloat<kDst>(y + i * kBytes<kDst>);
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

}  // namespace MS_CAST_V3_VARIANT
}  // namespace ms_cast_v3

// The entry is compiled once, with the variant that every processor runs.
#if defined(MS_CAST_V3_VARIANT_PORTABLE)

// As ms_cast_v3_cast, but `y` must not overlap `x`, and all work stays on the calling thread.
// `thresholds` are the magnitudes that overflow, negative then positive. Adds to `losses`.
MS_CAST_V3_EXPORT const char* ms_cast_v3_cast_counting(const char* x, char* y, size_t count,
                                                       int src, int dst, int round_mode,
                                                       int saturate,
                                                       const ms_cast_v3::Thresholds* thresholds,
                                                       ms_cast_v3::Losses* losses) {
  using namespace ms_cast_v3;
  // Both arrays' share of a tile is still in the first-level cache when it is counted.
  constexpr size_t kTile = 64 * kBlock;
  const LossLoop loop =
      MS_CAST_V3_DISPATCH(FindLossLoop)(static_cast<DType>(src), static_cast<DType>(dst));
  if (loop == nullptr) {
    return Fail("losses are not counted from " + TypeName(src) + " to " + TypeName(dst));
  }
  const size_t x_bytes = FindType(src)->bytes, y_bytes = FindType(dst)->bytes;
  const DefaultFloatEnvironment environment;
  for (size_t begin = 0; begin < count; begin += kTile) {
    const char* from = x + begin * x_bytes;
    char* to = y + begin * y_bytes;
    const size_t length = count - begin < kTile ? count - begin : kTile;
    if (const char* error = ms_cast_v3_cast(from, to, length, src, dst, round_mode, saturate)) {
      return error;
    }
    const size_t rest = length % kBlock, tail = length - rest;
    loop(from, to, tail, *thresholds, *losses);
    if (rest == 0) continue;
    char padded_x[kBlock * sizeof(float)] = {}, padded_y[kBlock * sizeof(float)] = {};
    std::memcpy(padded_x, from + tail * x_bytes, rest * x_bytes);
    std::memcpy(padded_y, to + tail * y_bytes, rest * y_bytes);
    loop(padded_x, padded_y, kBlock, *thresholds, *losses);
  }
  return nullptr;
}

#endif
