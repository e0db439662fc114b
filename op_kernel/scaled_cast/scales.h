// A tile's scales as the arithmetic sees them.
#ifndef MS_CAST_V3_SCALED_CAST_SCALES_H
#define MS_CAST_V3_SCALED_CAST_SCALES_H

#include "../convert/formats.h"
#include "plan.h"

namespace ms_cast_v3 {
namespace scaled {

// What some scales may be, beside positive and within the short paths' range. The bits combine.
constexpr uint32_t kPositive = 0;
constexpr uint32_t kNegative = 1;
constexpr uint32_t kZero = 2;
constexpr uint32_t kAnything = 4;

enum class Operation { kAdd, kMul, kAnd, kOr };

// The blocks from one step's row to the next. As in a 16-bit vector, so that a row and the lanes
// that it serves stay in opposite banks.
__aicore__ inline uint32_t PitchOf(uint32_t step) {
  return step / kShortestStep > kLeastStepBlocks ? step / kShortestStep : kLeastStepBlocks;
}

// Each table has a lane for every lane of the tile, or a block for every `step` lanes.
struct Scales {
  __aicore__ inline bool MayBe(uint32_t kind) const { return (kinds & kind) != 0; }

  // y = x combined with one of the tables.
  template <Operation kOperation, typename T>
  __aicore__ inline void Combine(const Vec<T>& y, const Vec<T>& x, const Vec<T>& table) const {
    if (step == 0) {
      if constexpr (kOperation == Operation::kAdd) Add(y, x, table);
      if constexpr (kOperation == Operation::kMul) Mul(y, x, table);
      if constexpr (kOperation == Operation::kAnd) And(y, x, table);
      if constexpr (kOperation == Operation::kOr) Or(y, x, table);
    } else if constexpr (kOperation == Operation::kAnd || kOperation == Operation::kOr) {
      ByStep<kOperation>(As<int16_t>(y), As<int16_t>(x), As<int16_t>(table),
                         step * sizeof(T) / sizeof(int16_t));
    } else {
      ByStep<kOperation>(y, x, table, step);
    }
  }

  // y = x * the values.
  __aicore__ inline void Apply(const Floats& y, const Floats& x) const {
    Combine<Operation::kMul>(y, x, As<float>(values));
  }

  // Copies the values of the lanes from `first` on, bit for bit.
  __aicore__ inline void Copy(const Ints& y, uint32_t first) const {
    if (step == 0) return Move(y, Slice(values, first, y.lanes));
    const uint32_t blocks = first / step * PitchOf(step);
    Fill(y, 0);
    Combine<Operation::kOr>(y, y, Slice(values, blocks * kBlockBytes / sizeof(int32_t), 0));
  }

  Ints values;
  // The marks, each only where ScaleRules asks for it and the scales may be of that kind.
  Vec<int16_t> signs;  // 1 or -1; `values` then holds the magnitudes.
  Vec<int16_t> zeros;  // ScaleRules::zero_bias, plus 1 where the scale is zero.
  uint32_t step;       // 0 for a lane each.
  uint32_t kinds;

 private:
  // A repeat works on one step, or on a part of it, and reads the same block for all its lanes.
  template <Operation kOperation, typename T>
  __aicore__ inline void ByStep(const Vec<T>& y, const Vec<T>& x, const Vec<T>& table,
                                uint32_t step_lanes) const {
    constexpr uint32_t kBlockLanes = kBlockBytes / sizeof(T);
    constexpr uint32_t kRepeatLanes = kRepeatBytes / sizeof(T);
    const uint64_t mask = step_lanes < kRepeatLanes ? step_lanes : kRepeatLanes;
    const auto stride = static_cast<uint8_t>(step_lanes / kBlockLanes);
    const auto pitch = static_cast<uint8_t>(PitchOf(step));
    const AscendC::BinaryRepeatParams strides(1, 1, 0, stride, stride, pitch);
    const uint32_t steps = y.lanes / step_lanes;
    for (uint32_t done = 0; done < steps; done += kMostRepeats) {
      const auto now =
          static_cast<uint8_t>(steps - done < kMostRepeats ? steps - done : kMostRepeats);
      const AscendC::LocalTensor<T> rows = table.tensor[done * pitch * kBlockLanes];
      for (uint32_t part = 0; part < step_lanes; part += kRepeatLanes) {
        const AscendC::LocalTensor<T> to = y.tensor[done * step_lanes + part];
        const AscendC::LocalTensor<T> from = x.tensor[done * step_lanes + part];
        if constexpr (kOperation == Operation::kAdd) {
          AscendC::Add(to, from, rows, mask, now, strides);
        } else if constexpr (kOperation == Operation::kMul) {
          AscendC::Mul(to, from, rows, mask, now, strides);
        } else if constexpr (kOperation == Operation::kAnd) {
          AscendC::And(to, from, rows, mask, now, strides);
        } else {
          AscendC::Or(to, from, rows, mask, now, strides);
        }
      }
    }
    VectorBarrier();
  }
};

}  // namespace scaled
}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SCALED_CAST_SCALES_H
