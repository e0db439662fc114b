// Drives a cast: checks, alignment, the thread split and the tail.
#include "cast.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "../op_proto/type_queries.h"
#include "arrays.h"
#include "parallel.h"
#include "source.h"
#include "streaming.h"

namespace ms_cast_v3 {
namespace {

const CastCombination* FindInternalCast(int src, int dst) {
#define MS_CAST_V3_ROW(from, to, modes) {DType::from, DType::to, modes},
  static const CastCombination kRows[] = {MS_CAST_V3_CAST_INTERNAL_PAIRS(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
  for (const CastCombination& row : kRows) {
    if (row.Is(src, dst)) return &row;
  }
  return nullptr;
}

// Elements before the output's first cache line go first, so that no store straddles two lines.
void RunDense(const Cast& cast, const char* x, char* y, size_t count, bool streaming) {
  const size_t gap = ElementsBeforeLine(y, cast.y_bytes), head = gap < count ? gap : 0;
  const size_t chunk = kChunkBytes / (cast.x_bytes + cast.y_bytes) / kBlock * kBlock;
  ParallelFor(count - head, chunk, [&](size_t begin, size_t end) {
    if (begin == 0) cast.Run(x, y, head);
    cast.Run(x + (head + begin) * cast.x_bytes, y + (head + begin) * cast.y_bytes, end - begin,
             streaming);
  });
}

}  // namespace

const char* Cast::Find(int src, int dst, int round_mode, bool saturate) {
  if (const char* error = ms_cast_v3_check_environment()) return error;
  const CastCombination* pair = FindCast(src, dst);
  if (pair == nullptr) pair = FindInternalCast(src, dst);
  if (pair == nullptr) {
    return Fail("CastV3 does not cast " + TypeName(src) + " to " + TypeName(dst));
  }
  if (!pair->Takes(round_mode)) {
    return Fail("a cast from " + TypeName(src) + " to " + TypeName(dst) +
                " takes the round modes " + pair->ListModes() + ", not " +
                std::to_string(round_mode));
  }
  loop =
      MS_CAST_V3_DISPATCH(FindCastLoop)(pair->src, pair->dst, pair->Resolve(round_mode, saturate));
  x_bytes = InfoOf(pair->src).bytes;
  y_bytes = InfoOf(pair->dst).bytes;
  return nullptr;
}

void Cast::Run(const char* x, char* y, size_t count, bool streaming) const {
  const size_t rest = count % kBlock, tail = count - rest;
  loop(x, y, tail, streaming && CanStreamTo(y));
  if (rest == 0) return;
  char padded_x[kBlock * kMaxElementBytes], padded_y[kBlock * kMaxElementBytes];
  std::memset(padded_x, 0, kBlock * x_bytes);
  std::memcpy(padded_x, x + tail * x_bytes, rest * x_bytes);
  loop(padded_x, padded_y, kBlock, false);
  std::memcpy(y + tail * y_bytes, padded_y, rest * y_bytes);
}

}  // namespace ms_cast_v3

using namespace ms_cast_v3;

const char* ms_cast_v3_cast_array(const Array* x_array, const void* x_data, const Array* y, int src,
                                  int dst, int round_mode, int saturate) {
  const Array x = Input(x_array, x_data, *y);
  Cast cast;
  if (const char* error = cast.Find(src, dst, round_mode, saturate != 0)) return error;
  if (const char* error = CheckSizes(x, *y)) return error;
  const size_t count = CountOf(x);
  if (count == 0) return nullptr;

  char* const to = static_cast<char*>(y->data);
  const bool streaming = count * (cast.x_bytes + cast.y_bytes) >= kStreamingBytes;
  const Source source(x, cast.x_bytes);
  if (source.dense()) {
    RunDense(cast, static_cast<const char*>(x.data), to, count, streaming);
  } else {
    source.ForEachRun(to, cast.y_bytes, [&](const char* elements, size_t begin, size_t length) {
      cast.Run(elements, to + begin * cast.y_bytes, length, streaming);
    });
  }
  return nullptr;
}

void ms_cast_v3_unpack_float4(const void* x, void* y, size_t count) {
  const Cast unpack{MS_CAST_V3_DISPATCH(UnpackFloat4), 1, 2};
  unpack.Run(static_cast<const char*>(x), static_cast<char*>(y), count);
}
