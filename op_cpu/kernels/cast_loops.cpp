// One loop for each cast that behaves differently, and the look-up that finds it.
#include "../loops.h"
#include "convert.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

template <class V>
MS_CAST_V3_INLINE void Put(V v, char* to, bool streaming) {
  streaming ? StoreStreaming(v, to) : Store(v, to);
}

template <class V>
MS_CAST_V3_INLINE void Put(Pair<V> v, char* to, bool streaming) {
  if (streaming) {
    StoreStreaming(v.first, to);
    StoreStreaming(v.second, to + kVectorBytes);
  } else {
    Store(v.first, to);
    Store(v.second, to + kVectorBytes);
  }
}

// Two vectors of results. With one, a short conversion would spend a third of its instructions on
// the loop.
template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
MS_CAST_V3_INLINE auto Step(const char* from) {
  constexpr size_t kElements = kVectorBytes / kBytes<kDst>;
  using Result = decltype(Convert<kSrc, kDst, kMode, kSaturate>(from));
  if constexpr (sizeof(Result) == kVectorBytes) {
    return Pair<Result>{Convert<kSrc, kDst, kMode, kSaturate>(from),
                        Convert<kSrc, kDst, kMode, kSaturate>(from + kElements * kBytes<kSrc>)};
  } else {
    return Convert<kSrc, kDst, kMode, kSaturate>(from);
  }
}

template <DType kSrc, DType kDst, Rounding kMode, bool kSaturate>
void Loop(const char* x, char* y, size_t count, bool streaming) {
  constexpr size_t kStep = sizeof(Step<kSrc, kDst, kMode, kSaturate>(x)) / kBytes<kDst>;
  static_assert(kBlock % kStep == 0);
  for (size_t i = 0; i < count; i += kStep) {
    Put(Step<kSrc, kDst, kMode, kSaturate>(x + i * kBytes<kSrc>), y + i * kBytes<kDst>, streaming);
  }
  if (streaming) FinishStreaming();
}

// Options that cannot change a result are folded away here, so that no loop is compiled twice.
template <DType kSrc, DType kDst>
constexpr Rounding EffectiveMode(Rounding mode) {
  const bool always_exact =
      kDst == DType::kBool || kSrc == kDst || (kIsFloat<kSrc> && kDst == DType::kFloat32) ||
      (!kIsFloat<kSrc> && (!kIsFloat<kDst> || kDigits<kSrc> <= kDigits<kDst>));
  if (always_exact) return kDst == DType::kFloat16 ? Rounding::kRint : Rounding::kTrunc;
  if (!kIsFloat<kSrc> || mode == Rounding::kNone) return Rounding::kRint;
  if (kIsFloat<kDst>) return mode == Rounding::kDefault ? Rounding::kRint : mode;
  // An integer target refuses kOdd before it gets here.
  return mode == Rounding::kDefault || mode == Rounding::kOdd ? Rounding::kTrunc : mode;
}

template <DType kSrc, DType kDst>
constexpr bool SaturationMatters() {
  if (kSrc == DType::kBool || kDst == DType::kBool) return false;
  if (kIsFloat<kDst>) return kIsFloat<kSrc> || (kDst == DType::kFloat16 && kBytes<kSrc> > 2);
  return kIsFloat<kSrc> ? kBytes<kDst> < 4 : kSrc != kDst && kBytes<kDst> <= kBytes<kSrc>;
}

template <DType kSrc, DType kDst, bool kSaturate>
CastLoop FindForMode(Rounding mode) {
  switch (mode) {
#define MS_CAST_V3_CASE(mode, name, token, rule) \
  case Rounding::mode:                           \
    return Loop<kSrc, kDst, EffectiveMode<kSrc, kDst>(Rounding::mode), kSaturate>;
    MS_CAST_V3_ROUND_MODES(MS_CAST_V3_CASE)
    MS_CAST_V3_CASE(kDefault, "default", default, kDefault)
#undef MS_CAST_V3_CASE
  }
  return nullptr;
}

}  // namespace

CastLoop FindCastLoop(DType src, DType dst, Rounding mode, bool saturate) {
#define MS_CAST_V3_ROW(from, to, modes)                                    \
  if (src == DType::from && dst == DType::to) {                            \
    constexpr bool kMatters = SaturationMatters<DType::from, DType::to>(); \
    return saturate ? FindForMode<DType::from, DType::to, kMatters>(mode)  \
                    : FindForMode<DType::from, DType::to, false>(mode);    \
  }
  MS_CAST_V3_CAST_COMBINATIONS(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return nullptr;
}

CastLoop FindFloat64Loop(DType src, DType dst) {
#define MS_CAST_V3_ROW(from, to)              \
  if (src == DType::from && dst == DType::to) \
    return Loop<DType::from, DType::to, Rounding::kRint, false>;
  MS_CAST_V3_ROW(kInt64, kFloat64)
  MS_CAST_V3_ROW(kFloat32, kFloat64)
  MS_CAST_V3_ROW(kFloat64, kFloat32)
  MS_CAST_V3_ROW(kFloat64, kBfloat16)
  MS_CAST_V3_ROW(kFloat64, kFloat16)
#undef MS_CAST_V3_ROW
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
