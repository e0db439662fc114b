// One loop for each scaled cast, and the look-up that finds it.
#include "../loops.h"
#include "convert.h"
#include "output.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

constexpr size_t kElements = 2 * kLanes<float>;
static_assert(kScaledStep % kElements == 0);

template <DType kSrc>
MS_CAST_V3_INLINE Pair<F32> Factors(const char* x, size_t i) {
  static_assert(kHolds<DType::kFloat32, kSrc>);
  return LoadForRounding<kSrc, DType::kFloat32, Rounding::kRint>(x + i * kBytes<kSrc>);
}

MS_CAST_V3_INLINE Pair<F32> Times(Pair<F32> a, Pair<F32> b) {
  return {a.first * b.first, a.second * b.second};
}

// Right for any scales. They lie `stride` bytes apart from step to step.
template <DType kSrc, DType kDst, bool kSaturate>
__attribute__((noinline)) void ScaleEach(const char* x, const char* scales, size_t stride, char* y,
                                         size_t count, bool streaming) {
  for (size_t i = 0; i < count; i += kElements, scales += stride) {
    const Pair<F32> products = Times(Factors<kSrc>(x, i), DecodePair<DType::kFloat32>(scales));
    Put(Encode<kDst, kDefaultToFloat, kSaturate, Values::kAny>(products), y + i * kBytes<kDst>,
        streaming);
  }
}

// Two savings hold for an ordinary scale, one below 2^64 and so not NaN. It takes over a one-byte
// float's rebias exactly. And it adds no payload to a NaN, which rounding to bfloat16 could carry.
template <DType kSrc, DType kDst, bool kSaturate>
struct Shortcut {
  static constexpr bool kDefersRebias = kIsFloat<kSrc> && kBytes<kSrc> == 1;
  static constexpr bool kShortNans = kDst == DType::kBfloat16 && kDigits<kSrc> <= kDigits<kDst>;

  static MS_CAST_V3_INLINE bool Takes(uint32_t scale) {
    constexpr uint32_t kLimit = uint32_t{kBias<DType::kFloat32> + 64} << kDigits<DType::kFloat32>;
    return !(kDefersRebias || kShortNans) || scale << 1 < kLimit;
  }

  static MS_CAST_V3_INLINE auto Step(const char* x, size_t i, F32 scale) {
    Pair<F32> factors;
    if constexpr (kDefersRebias) {
      factors = Format<kSrc>::DecodeOverRebias(x + i);
      scale *= Format<kSrc>::kRebias;
    } else {
      factors = Factors<kSrc>(x, i);
    }
    constexpr Values kValues = kShortNans ? Values::kShortNans : Values::kAny;
    return Encode<kDst, kDefaultToFloat, kSaturate, kValues>(Times(factors, {scale, scale}));
  }
};

template <DType kSrc, DType kDst, bool kSaturate>
void Loop(const char* x, const Scales& scales, char* y, size_t count, bool streaming) {
  using Quick = Shortcut<kSrc, kDst, kSaturate>;
  const char* value = scales.values;
  const size_t block = scales.block;
  if (block == 1) {
    return ScaleEach<kSrc, kDst, kSaturate>(x, value, sizeof(Pair<F32>), y, count, streaming);
  }
  for (size_t i = 0, end = scales.left_in_first; i < count; end += block, value += sizeof(float)) {
    const F32 scale = Splat<F32>(Load<float>(value));
    const size_t stop = end < count ? end : count;
    if (__builtin_expect(Quick::Takes(Load<uint32_t>(value)), 1)) {
      do {
        Put(Quick::Step(x, i, scale), y + i * kBytes<kDst>, streaming);
      } while ((i += kElements) < stop);
    } else {
      const Pair<F32> repeated{scale, scale};
      ScaleEach<kSrc, kDst, kSaturate>(x + i * kBytes<kSrc>,
                                       reinterpret_cast<const char*>(&repeated), 0,
                                       y + i * kBytes<kDst>, stop - i, streaming);
      i = stop;
    }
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
