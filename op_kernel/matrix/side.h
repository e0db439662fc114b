// An input with a value for each row or each column of a tile. It is copied only when the tile has
// moved along that axis.
#ifndef MS_CAST_V3_MATRIX_SIDE_H
#define MS_CAST_V3_MATRIX_SIDE_H

#include "arena.h"
#include "copies.h"

namespace ms_cast_v3 {

class Side {
 public:
  // Unless it is uniform, it takes two vectors of `most_lanes`.
  __aicore__ inline void Init(Arena& arena, GM_ADDR address, const SidePlan& plan, uint64_t batches,
                              uint32_t most_lanes) {
    plan_ = plan;
    reader_.Init(address, (batches - 1) * plan.batch_stride + plan.length);
    most_lanes_ = most_lanes;
    if (!IsUniform()) buffers_ = arena.Take<int32_t>(2 * most_lanes).tensor;
  }

  // Whether one value serves a whole matrix.
  __aicore__ inline bool IsUniform() const { return plan_.length == 1; }

  // One tile is copied in before the one before it is computed, so there are two versions.
  __aicore__ inline void CopyIn(uint32_t slot, uint64_t batch, Span span, bool with_window) {
    const uint64_t first = batch * plan_.batch_stride + (IsUniform() ? 0 : span.first);
    if (first != first_ || (span.count != count_ && !IsUniform())) {
      first_ = first;
      count_ = span.count;
      const uint32_t buffer = ++copied_ % 2;
      if (IsUniform()) {
        values_[buffer] = reader_.ReadOne(first);
      } else {
        reader_.Read(buffers_[buffer * most_lanes_], {first, 0, 1, span.count, 0}, with_window);
      }
    }
    versions_[slot] = copied_;
  }

  // Turns to the tile in this slot. Returns whether its values are other than the last tile's.
  __aicore__ inline bool Advance(uint32_t slot) {
    const bool changed = version_ != versions_[slot];
    version_ = versions_[slot];
    return changed;
  }

  __aicore__ inline int32_t Uniform() const { return values_[version_ % 2]; }

  // The lanes after the tile's own hold anything.
  __aicore__ inline Ints Lanes(uint32_t lanes) const {
    return {buffers_[version_ % 2 * most_lanes_], lanes};
  }

  __aicore__ inline int32_t At(uint32_t lane) const {
    return IsUniform() ? Uniform() : buffers_.GetValue(version_ % 2 * most_lanes_ + lane);
  }

 private:
  SidePlan plan_;
  MatrixReader<int32_t> reader_;
  AscendC::LocalTensor<int32_t> buffers_;
  uint32_t most_lanes_;
  uint64_t first_ = ~uint64_t{0};
  uint32_t count_ = 0;
  uint32_t copied_ = 0;
  uint32_t version_ = 0;
  uint32_t versions_[kQueueBuffers];
  int32_t values_[2];
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_SIDE_H
