// When and where the loops may write past the cache.
#ifndef MS_CAST_V3_CPU_STREAMING_H
#define MS_CAST_V3_CPU_STREAMING_H

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "loops.h"

namespace ms_cast_v3 {

// Once input and output together outgrow the last-level cache, ordinary stores would read each
// output line from memory only to overwrite it.
constexpr size_t kStreamingBytes = 30 << 20;

inline bool CanStreamTo(const char* y) { return reinterpret_cast<uintptr_t>(y) % 16 == 0; }

inline size_t ElementsBeforeLine(const char* y, size_t element_bytes) {
  return -reinterpret_cast<uintptr_t>(y) % kCacheLineBytes / element_bytes;
}

// Other threads see what this one streamed only after this. ParallelFor calls it.
inline void FinishStreaming() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_STREAMING_H
