// The inner loops, as the variants offer them to the drivers.
#ifndef MS_CAST_V3_CPU_LOOPS_H
#define MS_CAST_V3_CPU_LOOPS_H

#include <cstddef>
#include <cstdint>

#include "../op_kernel/op_types.h"
#include "api.h"
#include "variant.h"

namespace ms_cast_v3 {

// A loop takes a multiple of this many elements and has no tail of its own. The drivers pad what is
// left over to one block and run the same loop on it.
constexpr size_t kBlock = 64;
constexpr size_t kMaxElementBytes = 8;
constexpr size_t kCacheLineBytes = 64;

// `streaming` writes past the cache, and is only for a `y` that CanStreamTo.
using CastLoop = void (*)(const char* x, char* y, size_t count, bool streaming);
using ModLoop = void (*)(const char* x, const char* other, char* y, size_t count);

// A scaled loop takes any multiple of this many elements, the shortest block of published models.
constexpr size_t kScaledStep = 16;

// Consecutive float32 scales, each for `block` elements: one, or whole steps.
struct Scales {
  const char* values;
  size_t block;
  size_t left_in_first;
};

using ScaledLoop = void (*)(const char* x, const Scales& scales, char* y, size_t count,
                            bool streaming);

// The least magnitudes that overflow the target, by sign.
struct Thresholds {
  double negative, positive;
};

// Adds to `losses`. `count` is a multiple of kBlock.
using LossLoop = void (*)(const char* x, const char* y, size_t count, Thresholds thresholds,
                          Losses& losses);

// Each gives null for types that it does not take.
MS_CAST_V3_PER_VARIANT(CastLoop FindCastLoop(DType src, DType dst, CastSpec spec);)
MS_CAST_V3_PER_VARIANT(ScaledLoop FindScaledLoop(DType src, DType dst, bool saturate);)
MS_CAST_V3_PER_VARIANT(LossLoop FindLossLoop(DType src, DType dst);)
MS_CAST_V3_PER_VARIANT(ModLoop FindModLoop(DType type);)

// A CastLoop from one byte to two.
MS_CAST_V3_PER_VARIANT(void UnpackFloat4(const char* x, char* y, size_t count, bool streaming);)

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_LOOPS_H
