// Tells the kinds of scales apart, and marks those that are negative or zero.
#ifndef MS_CAST_V3_SCALED_CAST_SCALE_SORTER_H
#define MS_CAST_V3_SCALED_CAST_SCALE_SORTER_H

#include "scales.h"

namespace ms_cast_v3 {
namespace scaled {

// Positive float32 values from `least` to `most`, as bit patterns.
struct Range {
  // The compiler would copy a constant aggregate from a global, which a 310P cannot address.
  __aicore__ inline Range(int32_t from, int32_t to) : least(from), most(to) {}

  int32_t least;
  int32_t most;
};

// Whether all lanes, none of which is below -1, are in the range or else an allowed zero. Up to
// 2000 patterns beyond its ends may pass too. `spare` takes a bit for each lane.
__aicore__ inline bool AllWithin(const Ints& x, Range range, bool or_zero, const Ints& work,
                                 const Ints& spare) {
  constexpr int32_t kMargin = 1024;  // More than rounding moves a distance.
  const int32_t radius = (range.most - range.least) / 2;
  if (or_zero) {
    Min(work, x, 1);
    Mul(work, work, range.least + radius);
    Sub(work, x, work);
  } else {
    Add(work, x, -(range.least + radius));
  }
  const Floats distance = CastInPlace<float>(work);
  Mul(distance, distance, distance);
  const auto limit = static_cast<float>(radius + kMargin);
  return !AnyAtLeast(distance, limit * limit, spare);
}

// What a pair's short path asks of its scales.
struct ScaleRules {
  __aicore__ inline ScaleRules(Range range, uint32_t kinds, int16_t bias)
      : ordinary(range), marked(kinds), zero_bias(bias) {}

  Range ordinary;
  uint32_t marked;  // The kinds that need marks.
  int16_t zero_bias;
};

class ScaleSorter {
 public:
  // Marks that are `doubled` fill both halves of a 32-bit lane, and so spread like the scales.
  __aicore__ inline void Init(AscendC::TPipe& pipe, uint32_t lanes, bool doubled) {
    doubled_ = doubled;
    // The spare bytes put in different banks either two tables that are spread together, or the
    // marks and a vector of scales after them.
    const uint32_t bytes = lanes * (doubled ? sizeof(int32_t) : sizeof(int16_t));
    pipe.InitBuffer(signs_, bytes + (doubled ? kBlockBytes : 0));
    pipe.InitBuffer(zeros_, bytes + (doubled ? 0 : kRepeatBytes));
  }

  // `values` is whole repeats, and may be overwritten. Takes 9 bytes a lane from `scratch`.
  __aicore__ inline Scales Sort(const Ints& values, ScaleRules rules, Scratch scratch) {
    const Ints magnitude = scratch.Take<int32_t>();
    const Ints work = scratch.TakeOpposite<int32_t>(magnitude);
    const Ints spare = As<int32_t>(scratch.Take<int8_t>());
    const Vec<int16_t> signs{signs_.Get<int16_t>(), values.lanes};
    const Vec<int16_t> zeros{zeros_.Get<int16_t>(), values.lanes};
    // Each test stalls the vector unit. So most start from the last answer, and mark beforehand.
    if (kinds_ == kAnything || ++sorts_ % kSortsPerRestart == 0) kinds_ = kPositive;
    for (; kinds_ != kAnything; ++kinds_) {
      if (kinds_ & kNegative) {
        Extract(magnitude, values, Float32::kMagnitudeMask);
      } else {
        Max(magnitude, values, -1);
      }
      if (kinds_ & rules.marked & kNegative) {
        SignMask(work, values);
        Mark(signs, work, Word(1) - Word(-1), Word(1));
      }
      if (kinds_ & rules.marked & kZero) {
        Min(work, magnitude, 1);
        Mark(zeros, work, -Word(1), Word(rules.zero_bias + 1));
      }
      if (AllWithin(magnitude, rules.ordinary, (kinds_ & kZero) != 0, work, spare)) break;
    }
    if (kinds_ & rules.marked & kNegative) Move(values, magnitude);
    return {values, signs, zeros, 0, kinds_};
  }

  __aicore__ static inline Scales Positive(const Ints& values) {
    return {values, As<int16_t>(values), As<int16_t>(values), 0, kPositive};
  }

 private:
  static constexpr uint32_t kSortsPerRestart = 16;

  // The 32-bit lane that stands for a mark.
  __aicore__ inline int32_t Word(int32_t mark) const {
    return doubled_ ? mark * 0x10000 + (mark & 0xFFFF) : mark;
  }

  // marks = x * factor + offset. Overwrites x.
  __aicore__ inline void Mark(const Vec<int16_t>& marks, const Ints& x, int32_t factor,
                              int32_t offset) const {
    Mul(x, x, factor);
    Add(doubled_ ? Ints{As<int32_t>(marks).tensor, x.lanes} : x, x, offset);
    if (!doubled_) Cast(marks, x);
  }

  AscendC::TBuf<AscendC::TPosition::VECCALC> signs_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> zeros_;
  bool doubled_;
  uint32_t kinds_ = kPositive;
  uint32_t sorts_ = 0;
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_SCALE_SORTER_H
