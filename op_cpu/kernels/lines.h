// What narrowing and widening share: exponents in lanes, and the walk along a row of any length.
#ifndef MS_CAST_V3_CPU_KERNELS_LINES_H
#define MS_CAST_V3_CPU_KERNELS_LINES_H

#include "../product_loops.h"
#include "formats.h"
#include "output.h"

namespace ms_cast_v3::MS_CAST_V3_VARIANT {

constexpr int32_t kLeastUnit = -1024;
// The unit of a line with a NaN or an infinity. Anything from kPoisoned up is read as that.
constexpr int32_t kNotFinite = 1 << 24, kPoisoned = 1 << 20;
// Other exponents are clamped to this magnitude as they are read.
constexpr int32_t kReach = 4096;

constexpr int kFractionBits = kDigits<DType::kFloat32> - 1;
constexpr int kFloatBias = kBias<DType::kFloat32>;

MS_CAST_V3_INLINE I32 WithinReach(I32 exponents) { return Clamp(exponents, -kReach, kReach); }

// For exponents from -126 to 127. -127 gives zero.
MS_CAST_V3_INLINE F32 TwoToThe(I32 exponents) {
  return As<F32>((exponents + kFloatBias) << kFractionBits);
}

MS_CAST_V3_INLINE I32 Repeated(Words words, size_t index) {
  return Splat<I32>(Load<int32_t>(words.data + index * words.stride));
}

constexpr size_t kStep = 2 * kLanes<float>;

// kStep columns of a row, from `column` on.
struct WholeStep {
  size_t column;

  template <DType kType>
  MS_CAST_V3_INLINE Pair<F32> Read(const char* row) const {
    return DecodePair<kType>(row + column * kBytes<kType>);
  }

  template <class Results>
  MS_CAST_V3_INLINE void Write(Results results, char* row, bool streaming = false) const {
    Put(results, row + column * (sizeof results / kStep), streaming);
  }
};

// All of a row that is shorter than a step. The other lanes read as zero.
struct ShortStep {
  static constexpr size_t column = 0;
  size_t length;

  template <DType kType>
  MS_CAST_V3_INLINE Pair<F32> Read(const char* row) const {
    char padded[kStep * kBytes<kType>] = {};
    std::memcpy(padded, row, length * kBytes<kType>);
    return DecodePair<kType>(padded);
  }

  template <class Results>
  MS_CAST_V3_INLINE void Write(Results results, char* row, bool = false) const {
    std::memcpy(row, &results, length * (sizeof results / kStep));
  }
};

template <class Step>
MS_CAST_V3_INLINE Pair<I32> ReadWords(Step step, Words words) {
  if (words.stride == 0) return {Repeated(words, 0), Repeated(words, 0)};
  const Pair<F32> v = step.template Read<DType::kFloat32>(words.data);
  return {Bits(v.first), Bits(v.second)};
}

// The last step overlaps the one before it, so `body` must not mind meeting a column twice.
template <class Body>
MS_CAST_V3_INLINE void ForEachStep(size_t length, const Body& body) {
  if (length >= kStep) {
    for (size_t column = 0; column < length - kStep; column += kStep) body(WholeStep{column});
    body(WholeStep{length - kStep});
  } else if (length != 0) {
    body(ShortStep{length});
  }
}

// Whether every step of the tile may write past the cache.
MS_CAST_V3_INLINE bool Streams(const Tile& tile) {
  return tile.streaming && tile.columns % kStep == 0 &&
         (reinterpret_cast<uintptr_t>(tile.y) | tile.y_pitch) % 16 == 0;
}

}  // namespace ms_cast_v3::MS_CAST_V3_VARIANT

#endif  // MS_CAST_V3_CPU_KERNELS_LINES_H
