// One loop for each cast that behaves differently, and the look-up that finds it.
#include "../loops.h"
#include "convert.h"
#include "output.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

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
}

// Options that cannot change a result are folded away here, so that no loop is compiled twice.
template <DType kSrc, DType kDst>
constexpr bool RoundingMatters() {
  return kIsFloat<kDst> ? !kHolds<kDst, kSrc> : kIsInteger<kDst> && kIsFloat<kSrc>;
}

template <DType kSrc, DType kDst>
constexpr bool SaturationMatters() {
  if (kSrc == DType::kBool || kDst == DType::kBool) return false;
  if (kIsFloat<kDst>) return kHasInfinity<kSrc> || HighestBit<kSrc>() > HighestBit<kDst>();
  return kIsFloat<kSrc> ? kBytes<kDst> < 4 : kSrc != kDst && kBytes<kDst> <= kBytes<kSrc>;
}

template <DType kSrc, DType kDst, unsigned kAcceptedModes, Rounding kMode>
CastLoop FindForRule([[maybe_unused]] bool saturate) {
  if constexpr ((kAcceptedModes >> static_cast<int>(kMode) & 1) != 0) {
    constexpr Rounding kRule = RoundingMatters<kSrc, kDst>() ? kMode : Rounding::kRint;
    return saturate ? Loop<kSrc, kDst, kRule, SaturationMatters<kSrc, kDst>()>
                    : Loop<kSrc, kDst, kRule, false>;
  } else {
    return nullptr;
  }
}

template <DType kSrc, DType kDst, unsigned kAcceptedModes>
CastLoop FindForPair(CastSpec spec) {
#define MS_CAST_V3_ROW(rule)       \
  if (spec.mode == Rounding::rule) \
    return FindForRule<kSrc, kDst, kAcceptedModes, Rounding::rule>(spec.saturate);
  MS_CAST_V3_RULES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return nullptr;
}

constexpr int KeyOf(DType src, DType dst) {
  return static_cast<int>(src) << 8 | static_cast<int>(dst);
}

}  // namespace

CastLoop FindCastLoop(DType src, DType dst, CastSpec spec) {
#define MS_CAST_V3_ROW(from, to, modes) \
  case KeyOf(DType::from, DType::to):   \
    return FindForPair<DType::from, DType::to, modes>(spec);
  switch (KeyOf(src, dst)) {
    MS_CAST_V3_CAST_COMBINATIONS(MS_CAST_V3_ROW)
    MS_CAST_V3_CAST_INTERNAL_PAIRS(MS_CAST_V3_ROW)
  }
#undef MS_CAST_V3_ROW
  return nullptr;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT
