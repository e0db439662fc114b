// One loop for each scaled cast, and the look-up that finds it.
#include "../loops.h"
#include "convert.h"
#include "output.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

template <DType kSrc, DType kDst, bool kSaturate, bool kStreaming>
struct Steps {
  static constexpr size_t kElements = 2 * kLanes<float>;
  static_assert(kScaledStep % kElements == 0 && kHolds<DType::kFloat32, kSrc>);

  static MS_CAST_V3_INLINE void Take(const char* x, Pair<F32> scales, char* y, size_t i) {
    const Pair<F32> v =
        LoadForRounding<kSrc, DType::kFloat32, Rounding::kRint>(x + i * kBytes<kSrc>);
    const Pair<F32> products{v.first * scales.first, v.second * scales.second};
    Put(Encode<kDst, kDefaultToFloat, kSaturate, Values::kAny>(products), y + i * kBytes<kDst>,
        kStreaming);
  }

  static MS_CAST_V3_INLINE void TakeAll(const char* x, Scales scales, char* y, size_t count) {
    if (scales.block == 1) {
      for (size_t i = 0; i < count; i += kElements) {
        Take(x, DecodePair<DType::kFloat32>(scales.values + i * sizeof(float)), y, i);
      }
      return;
    }
    for (size_t i = 0, end = scales.left_in_first; i < count; end += scales.block) {
      const F32 scale = Splat<F32>(Load<float>(scales.values));
      scales.values += sizeof(float);
      const size_t stop = end < count ? end : count;
      do {
        Take(x, {scale, scale}, y, i);
      } while ((i += kElements) < stop);
    }
  }
};

template <DType kSrc, DType kDst, bool kSaturate>
void Loop(const char* x, const Scales& scales, char* y, size_t count, bool streaming) {
  if (kHasStreamingStores && streaming) {
    Steps<kSrc, kDst, kSaturate, true>::TakeAll(x, scales, y, count);
  } else {
    Steps<kSrc, kDst, kSaturate, false>::TakeAll(x, scales, y, count);
  }
}

}  // namespace

ScaledLoop FindScaledLoop(DType src, DType dst, bool saturate) {
#define MS_CAST_V3_ROW(from, to)              \
  if (src == DType::from && dst == DType::to) \
    return saturate ? Loop<DType::from, DType::to, true> : Loop<DType::from, DType::to, false>;
  MS_CAST_V3_SCALED_CASTS(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
