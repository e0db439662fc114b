// Drives a remainder: checks, the divisor's three forms, the thread split and the tail.
#include <algorithm>
#include <cstring>
#include <string>

#include "../op_proto/type_queries.h"
#include "arrays.h"
#include "broadcast.h"
#include "loops.h"
#include "parallel.h"
#include "source.h"

namespace ms_cast_v3 {
namespace {

// Repeated, this byte is an ordinary number in every type, so padding takes no slow path.
constexpr int kPaddingByte = 0x3C;

struct alignas(kCacheLineBytes) TileBuffer {
  char bytes[Broadcast::kTileBytes + std::max(Broadcast::kPieceBytes, kGatherOverrun)];
};

struct Mod {
  ModLoop loop;
  const char* x;  // Null if it has to be gathered from `source`.
  const Source& source;
  const char* other;
  char* y;
  size_t bytes;

  void Run(size_t begin, size_t count, const char* divisors) const {
    TileBuffer gathered;
    if (x == nullptr) source.Gather(begin, count, gathered.bytes);
    const char* const dividends = x == nullptr ? gathered.bytes : x + begin * bytes;
    const size_t rest = count % kBlock, whole = count - rest;
    loop(dividends, divisors, y + begin * bytes, whole);
    if (rest == 0) return;
    char padded[2][kBlock * kMaxElementBytes];
    std::memset(padded, kPaddingByte, sizeof padded);
    std::memcpy(padded[0], dividends + whole * bytes, rest * bytes);
    std::memcpy(padded[1], divisors + whole * bytes, rest * bytes);
    loop(padded[0], padded[1], padded[0], kBlock);
    std::memcpy(y + (begin + whole) * bytes, padded[0], rest * bytes);
  }

  // Neighbouring tiles often have the same origin, and then share one gather.
  void RunTiles(const Broadcast& broadcast, size_t first, size_t last) const {
    TileBuffer divisors;
    Broadcast::Tile gathered{};
    for (size_t index = first; index < last; ++index) {
      const Broadcast::Tile tile = broadcast.TileAt(index);
      if (broadcast.contiguous() || broadcast.uniform()) {
        Run(tile.begin, tile.count, other + tile.origin * bytes);
        continue;
      }
      if (tile.origin != gathered.origin || tile.count > gathered.count) {
        broadcast.Gather(other, tile, divisors.bytes);
        gathered = tile;
      }
      Run(tile.begin, tile.count, divisors.bytes);
    }
  }
};

}  // namespace
}  // namespace ms_cast_v3

using namespace ms_cast_v3;

const char* ms_cast_v3_fmod_array(const Array* x_array, const void* x_data,
                                  const Array* other_array, const void* other_data, const Array* y,
                                  int type) {
  const Array x = Input(x_array, x_data, *y), other = Input(other_array, other_data, *y);
  if (const char* error = ms_cast_v3_check_environment()) return error;
  const ModLoop loop = MS_CAST_V3_DISPATCH(FindModLoop)(static_cast<DType>(type));
  if (loop == nullptr) return Fail("ModV3 does not take " + TypeName(type));
  if (const char* error = CheckRank("ModV3", x)) return error;
  if (!BroadcastsTo(ShapeOf(other), ShapeOf(x))) {
    return Fail("a divisor of shape " + ShapeText(other) + " does not broadcast to " +
                ShapeText(x));
  }
  if (const char* error = CheckSizes(x, *y)) return error;
  if (CountOf(x) == 0) return nullptr;

  const size_t bytes = FindType(type)->bytes;
  const Source source(x, bytes);
  Mod mod{loop,
          source.dense() ? static_cast<const char*>(x.data) : nullptr,
          source,
          static_cast<const char*>(other.data),
          static_cast<char*>(y->data),
          bytes};
  // Tiles run along rows, the slow way through a transpose. So that is undone first, into `y`.
  if (source.transposed() && mod.other != mod.y) {
    source.ForEachRun(mod.y, bytes, [&](const char* elements, size_t begin, size_t count) {
      std::memcpy(mod.y + begin * bytes, elements, count * bytes);
    });
    mod.x = mod.y;
  }
  const Broadcast broadcast(MergeAxes(ShapeOf(other), ShapeOf(x)), bytes);
  TileBuffer shared_divisors;
  if (broadcast.uniform()) {
    broadcast.Gather(mod.other, broadcast.TileAt(0), shared_divisors.bytes);
    mod.other = shared_divisors.bytes;
  }
  const size_t tiles_per_chunk = kChunkBytes / (3 * broadcast.tile_elements() * bytes);
  ParallelFor(broadcast.tiles(), tiles_per_chunk,
              [&](size_t first, size_t last) { mod.RunTiles(broadcast, first, last); });
  return nullptr;
}
