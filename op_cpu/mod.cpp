// Drives a remainder: checks, the divisor's three forms, the thread split and the tail.
#include <algorithm>
#include <cstring>
#include <string>

#include "../op_proto/type_queries.h"
#include "api.h"
#include "broadcast.h"
#include "error.h"
#include "loops.h"
#include "parallel.h"

namespace ms_cast_v3 {
namespace {

// Repeated, this byte is an ordinary number in every type, so padding takes no slow path.
constexpr int kPaddingByte = 0x3C;

struct alignas(kCacheLineBytes) TileBuffer {
  char bytes[Broadcast::kTileBytes + Broadcast::kPieceBytes];
};

struct Mod {
  ModLoop loop;
  const char* x;
  const char* other;
  char* y;
  size_t bytes;

  void Run(size_t begin, size_t count, const char* divisors) const {
    const size_t rest = count % kBlock, whole = count - rest;
    loop(x + begin * bytes, divisors, y + begin * bytes, whole);
    if (rest == 0) return;
    char padded[2][kBlock * kMaxElementBytes];
    std::memset(padded, kPaddingByte, sizeof padded);
    std::memcpy(padded[0], x + (begin + whole) * bytes, rest * bytes);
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

std::string ShapeText(const int64_t* shape, int rank) {
  std::string text;
  for (int i = 0; i < rank; ++i) text += (i == 0 ? "" : ", ") + std::to_string(shape[i]);
  return "(" + text + (rank == 1 ? ",)" : ")");
}

}  // namespace
}  // namespace ms_cast_v3

const char* ms_cast_v3_fmod(const void* x, const int64_t* shape, int rank, const void* other,
                            const int64_t* other_shape, int other_rank, void* y, int type) {
  using namespace ms_cast_v3;
  if (const char* error = ms_cast_v3_check_environment()) return error;
  const ModLoop loop = MS_CAST_V3_DISPATCH(FindModLoop)(static_cast<DType>(type));
  if (loop == nullptr) return Fail("ModV3 does not take " + TypeName(type));
  if (rank > static_cast<int>(kMaxRank)) {
    return Fail("ModV3 takes at most " + std::to_string(kMaxRank) + " axes, not " +
                std::to_string(rank));
  }
  const ShapeView lengths{shape, static_cast<size_t>(rank)};
  const ShapeView other_lengths{other_shape, static_cast<size_t>(other_rank)};
  if (!BroadcastsTo(other_lengths, lengths)) {
    return Fail("a divisor of shape " + ShapeText(other_shape, other_rank) +
                " does not broadcast to " + ShapeText(shape, rank));
  }
  if (std::any_of(shape, shape + rank, [](int64_t size) { return size <= 0; })) return nullptr;

  const size_t bytes = FindType(type)->bytes;
  Mod mod{loop, static_cast<const char*>(x), static_cast<const char*>(other), static_cast<char*>(y),
          bytes};
  const Broadcast broadcast(MergeAxes(other_lengths, lengths), bytes);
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
