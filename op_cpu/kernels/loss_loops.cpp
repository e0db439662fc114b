// One loop that counts losses for each cast between floats, and the look-up that finds it.
#include "../loops.h"
#include "formats.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {
namespace {

// Elements that are counted, or passed over, together.
constexpr size_t kRun = 8 * kBlock;

// Magnitudes are kept as bit patterns, which order as the values do, with NaN above infinity. A
// true comparison is -1, so subtracting it counts.
template <DType kSrc, DType kDst>
class Counter {
  using F = std::conditional_t<kIsDouble<kSrc> || kIsDouble<kDst>, F64, F32>;
  using I = BitsOf<F>;
  static constexpr int kCount = kLanes<LaneOf<F>>;

 public:
  MS_CAST_V3_INLINE explicit Counter(Thresholds thresholds)
      : negative_(NoLessThan(thresholds.negative)), positive_(NoLessThan(thresholds.positive)) {}

  MS_CAST_V3_INLINE void Count(const char* x, const char* y, size_t begin, size_t end) {
    const auto each = [&](const auto& body) {
      for (size_t i = begin; i < end; i += 2 * kCount) {
        const Pair<F> before = Get<kSrc>(x, i), after = Get<kDst>(y, i);
        body(before.first, after.first);
        body(before.second, after.second);
      }
    };
    I peak = largest_;

    // Most runs of 16-bit weights are unchanged, which is quicker to see than to count.
    I difference{};
    if constexpr (kDigits<kSrc> <= kDigits<kDst>) {
      each([&](F before, F after) {
        difference |= Bits(before) ^ Bits(after);
        peak = AtLeast(peak, Bits(Abs(before)));
      });
    }
    if (kDigits<kSrc> > kDigits<kDst> || !All(difference == 0)) {
      each([&](F before, F after) {
        const I same = Bits(before) == Bits(after);
        changed_ += same;
        flushed_ -= ~same & Bits(after == 0);
        peak = AtLeast(peak, Bits(Abs(before)));
      });
      changed_ += static_cast<LaneOf<I>>((end - begin) / kCount);
    }
    if (All(peak < AtMost(negative_, positive_))) {
      largest_ = peak;
      return;
    }

    const I infinity = Bits(Splat<F>(__builtin_inff()));
    each([&](F before, F after) {
      const I magnitude = Bits(Abs(before));
      const I is_nan = magnitude > infinity, differs = Bits(before) != Bits(after);
      changed_ += differs & is_nan;
      overflowed_ -= differs & ~is_nan & (magnitude >= (Bits(before) < 0 ? negative_ : positive_));
      nan_ -= is_nan;
      infinite_ -= magnitude == infinity;
      largest_ = AtLeast(largest_, magnitude & (magnitude < infinity));
    });
  }

  MS_CAST_V3_INLINE void AddTo(Losses& losses) const {
    const I rounded = changed_ - overflowed_ - flushed_;
    const F largest = As<F>(largest_);
    for (int i = 0; i < kCount; ++i) {
      losses.overflowed += overflowed_[i];
      losses.flushed += flushed_[i];
      losses.rounded += rounded[i];
      losses.nan += nan_[i];
      losses.infinite += infinite_[i];
      if (largest[i] > losses.largest) losses.largest = largest[i];
    }
  }

 private:
  template <DType kType>
  static MS_CAST_V3_INLINE Pair<F> Get(const char* elements, size_t i) {
    if constexpr (std::is_same_v<LaneOf<F>, double>) {
      return DecodeDoubles<kType>(elements + i * kBytes<kType>);
    } else {
      return DecodePair<kType>(elements + i * kBytes<kType>);
    }
  }

  static MS_CAST_V3_INLINE I NoLessThan(double magnitude) {
    const F64 wide = Splat<F64>(magnitude);
    if constexpr (std::is_same_v<LaneOf<F>, double>) {
      return Bits(wide);
    } else {
      return Rule<Rounding::kCeil>::Narrow(wide, wide);
    }
  }

  I negative_, positive_;
  I changed_{}, overflowed_{}, flushed_{}, nan_{}, infinite_{}, largest_{};
};

template <DType kSrc, DType kDst>
__attribute__((flatten)) void Loop(const char* x, const char* y, size_t count,
                                   Thresholds thresholds, Losses& losses) {
  Counter<kSrc, kDst> counter(thresholds);
  for (size_t begin = 0; begin < count; begin += kRun) {
    counter.Count(x, y, begin, begin + kRun < count ? begin + kRun : count);
  }
  counter.AddTo(losses);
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
