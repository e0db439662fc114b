#include "source.h"

#include <algorithm>
#include <cstdlib>

#include "arrays.h"
#include "loops.h"
#include "parallel.h"
#include "streaming.h"
#include "transpose.h"

namespace ms_cast_v3 {
namespace {

constexpr size_t kGatherBytes = 8192;
// From this length on, padding a row's tail costs less than copying the row.
constexpr size_t kLongRow = 2048;
// A transposed tile: the bytes that it reads at each of its columns, and the columns.
constexpr size_t kTileDepth = 256;
constexpr size_t kTileColumns = 2 * kBlock;
// Below these, a tile's shuffles and calls cost more than reading element by element.
constexpr size_t kMinTileRows = 8, kMinTileColumns = 16;

}  // namespace

Source::Source(const Array& x, size_t element_bytes)
    : data_(static_cast<const char*>(x.data)), bytes_(element_bytes), count_(CountOf(x)) {
  const auto dense_stride = static_cast<ptrdiff_t>(bytes_);
  for (int i = x.rank - 1; x.strides != nullptr && i >= 0; --i) {
    axes_.Add({static_cast<size_t>(x.shape[i]), 1, x.strides[i]});
  }
  if (axes_.rank == 0) axes_.axes[axes_.rank++] = {count_, 1, dense_stride};
  rows_dense_ = axes_[0].block == 1 && axes_[0].stride == dense_stride;
  if (axes_[0].block != 1 || axes_[0].size < kMinTileColumns) return;
  for (int i = 1; i < axes_.rank && !rows_dense_; ++i) {
    if (axes_[i].block != 1 || axes_[i].size < kMinTileRows) continue;
    if (std::abs(axes_[i].stride) < std::abs(axes_[across_].stride)) across_ = i;
  }
}

void Source::Distribute(const char* y, size_t y_bytes, Consumer consume) const {
  const size_t traffic = bytes_ + y_bytes;
  if (transposed()) return ReadTransposed(ElementsBeforeLine(y, y_bytes), traffic, consume);
  const size_t chunk = kChunkBytes / traffic / kBlock * kBlock;
  ParallelFor(count_, chunk,
              [&](size_t begin, size_t end) { ReadRows(begin, end - begin, consume); });
}

void Source::ReadRows(size_t begin, size_t count, Consumer consume) const {
  if (dense() || (rows_dense_ && (axes_[0].size % kBlock == 0 || axes_[0].size >= kLongRow))) {
    return axes_.ForEachRow(begin, count, [&](ptrdiff_t offset, size_t column, size_t length) {
      consume(data_ + offset + column * bytes_, begin, length);
      begin += length;
    });
  }
  alignas(kCacheLineBytes) char tile[kGatherBytes + kGatherOverrun];
  for (const size_t end = begin + count; begin < end; begin += count) {
    count = std::min(kGatherBytes / bytes_, end - begin);
    Gather(begin, count, tile);
    consume(tile, begin, count);
  }
}

// Tiles span the innermost axis and `across_`; every other axis counts planes. The first tile of a
// long row takes `head` columns, so that the others write whole cache lines.
void Source::ReadTransposed(size_t head, size_t traffic, Consumer consume) const {
  const WalkAxis inner = axes_[0], across = axes_[across_];
  size_t pitches[WalkAxes::kCapacity] = {1};  // In the output.
  for (int i = 1; i < axes_.rank; ++i) pitches[i] = pitches[i - 1] * axes_[i - 1].size;
  const size_t skipped = head == 0 || inner.size < 8 * kTileColumns ? 0 : kTileColumns - head;
  const size_t tile_rows = std::min(kTileDepth / bytes_, across.size);
  const size_t tiles_down = DivideUp(across.size, tile_rows);
  const size_t tiles_along = DivideUp(skipped + inner.size, kTileColumns);
  const size_t planes = count_ / inner.size / across.size;
  const size_t tile_traffic = tile_rows * std::min(kTileColumns, inner.size) * traffic;

  const auto read_tile = [&](size_t index, char* tile) {
    const size_t row = index % tiles_down * tile_rows;
    const size_t edge = (index /= tiles_down) % tiles_along * kTileColumns;
    const size_t column = std::max(edge, skipped) - skipped;
    StridedTile from{data_, std::min(tile_rows, across.size - row),
                     std::min(edge + kTileColumns - skipped, inner.size) - column, across.stride,
                     inner.stride};
    from.data = from.At(row, column);
    size_t begin = row * pitches[across_] + column;
    index /= tiles_along;
    for (int i = 1; i < axes_.rank; ++i) {
      if (i == across_) continue;
      from.data += static_cast<ptrdiff_t>(index % axes_[i].size / axes_[i].block) * axes_[i].stride;
      begin += index % axes_[i].size * pitches[i];
      index /= axes_[i].size;
    }
    WithElementOf(bytes_, [&](auto zero) { Transposer<decltype(zero)>::Copy(from, tile); });
    if (from.columns == pitches[across_]) return consume(tile, begin, from.rows * from.columns);
    for (size_t i = 0; i < from.rows; ++i) {
      consume(tile + i * from.columns * bytes_, begin + i * pitches[across_], from.columns);
    }
  };
  ParallelFor(planes * tiles_along * tiles_down, DivideUp(kChunkBytes, tile_traffic),
              [&](size_t first, size_t last) {
                alignas(kCacheLineBytes) char tile[kTileDepth * kTileColumns];
                for (size_t index = first; index < last; ++index) read_tile(index, tile);
              });
}

}  // namespace ms_cast_v3
