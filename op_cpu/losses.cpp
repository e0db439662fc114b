// Drives a cast between float types that also counts what it loses.
#include <cstring>

#include "api.h"
#include "error.h"
#include "float_environment.h"
#include "loops.h"

const char* ms_cast_v3_cast_counting(const char* x, char* y, size_t count, int src, int dst,
                                     int round_mode, int saturate,
                                     const ms_cast_v3::Thresholds* thresholds,
                                     ms_cast_v3::Losses* losses) {
  using namespace ms_cast_v3;
  // Both arrays' share of a tile is still in the first-level cache when it is counted.
  constexpr size_t kTile = 64 * kBlock;
  const LossLoop loop =
      MS_CAST_V3_DISPATCH(FindLossLoop)(static_cast<DType>(src), static_cast<DType>(dst));
  if (loop == nullptr) {
    return Fail("losses are not counted from " + TypeName(src) + " to " + TypeName(dst));
  }
  const size_t x_bytes = FindType(src)->bytes, y_bytes = FindType(dst)->bytes;
  const DefaultFloatEnvironment environment;
  for (size_t begin = 0; begin < count; begin += kTile) {
    const char* from = x + begin * x_bytes;
    char* to = y + begin * y_bytes;
    const size_t length = count - begin < kTile ? count - begin : kTile;
    if (const char* error = ms_cast_v3_cast(from, to, length, src, dst, round_mode, saturate)) {
      return error;
    }
    const size_t rest = length % kBlock, tail = length - rest;
    loop(from, to, tail, *thresholds, *losses);
    if (rest == 0) continue;
    char padded_x[kBlock * sizeof(float)] = {}, padded_y[kBlock * sizeof(float)] = {};
    std::memcpy(padded_x, from + tail * x_bytes, rest * x_bytes);
    std::memcpy(padded_y, to + tail * y_bytes, rest * y_bytes);
    loop(padded_x, padded_y, kBlock, *thresholds, *losses);
  }
  return nullptr;
}
