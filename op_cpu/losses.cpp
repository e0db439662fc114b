// Drives a cast between floats that also counts what it loses.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "arrays.h"
#include "cast.h"
#include "float_environment.h"
#include "scaled_cast.h"

namespace ms_cast_v3 {
namespace {

// Both arrays' share of a tile is still in the first-level cache when it is counted.
constexpr size_t kTile = 32 * kBlock;

// Overflow begins just above the largest finite value, halfway to the next power of two, or there.
// The mode's own rule tells which: the first of them that it rounds as it does infinity.
double LeastOverflowing(const TypeInfo& target, const Cast& from_float64, double sign) {
  const double infinity = std::numeric_limits<double>::infinity();
  const double top = std::ldexp(sign, target.bias), half_place = std::ldexp(top, -target.digits);
  const double largest = top - 2 * half_place + top;
  const double places[] = {std::nextafter(largest, sign * infinity), largest + half_place,
                           sign * infinity};
  char results[sizeof places];
  from_float64.Run(reinterpret_cast<const char*>(places), results, 3);
  for (int i = 0; i < 2; ++i) {
    if (std::memcmp(results + i * target.bytes, results + 2 * target.bytes, target.bytes) == 0) {
      return std::abs(places[i]);
    }
  }
  return std::abs(2 * top);
}

struct CountingCast {
  Cast cast;
  LossLoop loop;
  Thresholds thresholds;

  const char* Find(int src, int dst, int round_mode, bool saturate) {
    loop = MS_CAST_V3_DISPATCH(FindLossLoop)(static_cast<DType>(src), static_cast<DType>(dst));
    if (loop == nullptr) {
      return Fail("losses are not counted from " + TypeName(src) + " to " + TypeName(dst));
    }
    Cast probe;
    const int float64 = static_cast<int>(DType::kFloat64);
    if (const char* error = cast.Find(src, dst, round_mode, saturate)) return error;
    if (const char* error = probe.Find(float64, dst, round_mode, false)) return error;
    const TypeInfo& target = *FindType(dst);
    thresholds = {LeastOverflowing(target, probe, -1), LeastOverflowing(target, probe, 1)};
    return nullptr;
  }

  void Run(const char* x, char* y, size_t count, Losses& losses) const {
    for (size_t begin = 0; begin < count; begin += kTile) {
      RunTile(x + begin * cast.x_bytes, y + begin * cast.y_bytes, std::min(kTile, count - begin),
              losses);
    }
  }

  void RunTile(const char* x, char* y, size_t count, Losses& losses) const {
    cast.Run(x, y, count);
    const size_t rest = count % kBlock, tail = count - rest;
    loop(x, y, tail, thresholds, losses);
    if (rest == 0) return;
    char padded[2][kBlock * kMaxElementBytes] = {};
    std::memcpy(padded[0], x + tail * cast.x_bytes, rest * cast.x_bytes);
    std::memcpy(padded[1], y + tail * cast.y_bytes, rest * cast.y_bytes);
    loop(padded[0], padded[1], kBlock, thresholds, losses);
  }
};

}  // namespace
}  // namespace ms_cast_v3

using namespace ms_cast_v3;

const char* ms_cast_v3_cast_with_losses(const Array* x, const Array* scale, const Array* y, int src,
                                        int dst, int64_t block_rows, int64_t block_columns,
                                        int round_mode, int saturate, Losses* losses) {
  const DefaultFloatEnvironment environment;
  const int float32 = static_cast<int>(DType::kFloat32);
  CountingCast counting;
  if (const char* error = CheckSizes(*x, *y)) return error;
  if (const char* error = counting.Find(scale ? float32 : src, dst, round_mode, saturate != 0)) {
    return error;
  }
  const char* const from = static_cast<const char*>(x->data);
  char* const to = static_cast<char*>(y->data);
  const size_t count = CountOf(*x);
  if (scale == nullptr) {
    counting.Run(from, to, count, *losses);
    return nullptr;
  }

  ScaledCast multiply;
  if (const char* error =
          multiply.Find(*x, *scale, {block_rows, block_columns}, src, float32, false)) {
    return error;
  }
  alignas(kCacheLineBytes) char products[kTile * sizeof(float)];
  for (size_t begin = 0; begin < count; begin += kTile) {
    const size_t length = std::min(kTile, count - begin);
    multiply.Run(from + begin * multiply.x_bytes(), begin, length, products);
    counting.RunTile(products, to + begin * counting.cast.y_bytes, length, *losses);
  }
  return nullptr;
}
