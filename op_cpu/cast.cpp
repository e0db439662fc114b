// Drives a cast: checks, alignment, the thread split and the tail.
#include <algorithm>
#include <cstring>
#include <string>

#include "../op_proto/type_queries.h"
#include "api.h"
#include "error.h"
#include "loops.h"
#include "parallel.h"

namespace ms_cast_v3 {
namespace {

// Once input and output together outgrow the last-level cache, ordinary stores would read each
// output line from memory only to overwrite it.
constexpr size_t kStreamingBytes = 30 << 20;

struct Cast {
  CastLoop loop;
  const char* x;
  char* y;
  size_t x_bytes, y_bytes;

  void Run(size_t begin, size_t end, bool streaming) const {
    const size_t rest = (end - begin) % kBlock, tail = end - rest;
    loop(x + begin * x_bytes, y + begin * y_bytes, tail - begin, streaming);
    if (rest == 0) return;
    char padded_x[kBlock * kMaxElementBytes] = {}, padded_y[kBlock * kMaxElementBytes];
    std::memcpy(padded_x, x + tail * x_bytes, rest * x_bytes);
    loop(padded_x, padded_y, kBlock, false);
    std::memcpy(y + tail * y_bytes, padded_y, rest * y_bytes);
  }
};

const char* Run(CastLoop loop, const void* x, void* y, int64_t elements, int src, int dst) {
  if (const char* error = ms_cast_v3_check_environment()) return error;
  if (elements < 0) return Fail("the element count " + std::to_string(elements) + " is negative");
  const size_t count = elements, x_bytes = FindType(src)->bytes, y_bytes = FindType(dst)->bytes;
  const Cast cast{loop, static_cast<const char*>(x), static_cast<char*>(y), x_bytes, y_bytes};

  // Elements before the output's first cache line go first, so that no store straddles two lines.
  const size_t gap = -reinterpret_cast<uintptr_t>(cast.y) % kCacheLineBytes;
  const size_t head = gap / cast.y_bytes < count ? gap / cast.y_bytes : 0;
  const size_t traffic = cast.x_bytes + cast.y_bytes;
  const bool streaming = gap % cast.y_bytes == 0 && count * traffic >= kStreamingBytes;
  const size_t chunk = kChunkBytes / traffic / kCacheLineBytes * kCacheLineBytes;
  ParallelFor(count - head, chunk, [&](size_t begin, size_t end) {
    if (begin == 0) cast.Run(0, head, false);
    cast.Run(head + begin, head + end, streaming);
  });
  return nullptr;
}

}  // namespace
}  // namespace ms_cast_v3

const char* ms_cast_v3_cast(const void* x, void* y, int64_t count, int src, int dst, int round_mode,
                            int saturate) {
  using namespace ms_cast_v3;
  const CastCombination* pair = FindCast(src, dst);
  if (pair == nullptr) {
    return Fail("CastV3 does not cast " + TypeName(src) + " to " + TypeName(dst));
  }
  if (!pair->Takes(round_mode)) {
    return Fail("a cast from " + TypeName(src) + " to " + TypeName(dst) +
                " takes the round modes " + pair->ListModes() + ", not " +
                std::to_string(round_mode));
  }
  const CastLoop loop = MS_CAST_V3_DISPATCH(FindCastLoop)(pair->src, pair->dst,
                                                          pair->Resolve(round_mode, saturate != 0));
  return Run(loop, x, y, count, src, dst);
}

const char* ms_cast_v3_cast_float64(const void* x, void* y, int64_t count, int src, int dst) {
  using namespace ms_cast_v3;
  const CastLoop loop =
      MS_CAST_V3_DISPATCH(FindFloat64Loop)(static_cast<DType>(src), static_cast<DType>(dst));
  if (loop == nullptr)
    return Fail("CastFloat64 does not cast " + TypeName(src) + " to " + TypeName(dst));
  return Run(loop, x, y, count, src, dst);
}
