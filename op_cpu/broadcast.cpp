#include "broadcast.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "gather.h"
#include "loops.h"

namespace ms_cast_v3 {

Broadcast::Broadcast(const MergedAxes& merged, size_t element_bytes)
    : element_bytes_(element_bytes),
      operand_elements_(merged.operand_elements),
      rank_(merged.rank) {
  std::copy_n(merged.axes, rank_, axes_);
  if (rank_ == 0) axes_[rank_++] = {1, 1};
  ChooseTile();
  ListRuns();
}

void Broadcast::ChooseTile() {
  const size_t capacity = kTileBytes / element_bytes_;
  while (split_ + 1 < rank_ && axes_[split_].length <= capacity / row_elements_) {
    row_elements_ *= axes_[split_++].length;
  }
  // Where it can be had, a whole number of blocks spares each tile its tail.
  const size_t rows = capacity / row_elements_;
  const size_t rows_for_blocks = kBlock / std::gcd(kBlock, row_elements_);
  rows_per_tile_ = rows >= rows_for_blocks ? rows - rows % rows_for_blocks : rows;
  rows_per_tile_ = std::min<size_t>(rows_per_tile_, axes_[split_].length);

  tiles_ = tiles_along_split_ = (axes_[split_].length + rows_per_tile_ - 1) / rows_per_tile_;
  for (int axis = split_ + 1; axis < rank_; ++axis) tiles_ *= axes_[axis].length;
}

void Broadcast::ListRuns() {
  run_elements_ = split_ == 0 ? rows_per_tile_ : axes_[0].length;
  size_t runs = 1;
  run_offsets_[0] = 0;
  for (int axis = 1; axis <= split_; ++axis) {
    const size_t inner_runs = runs;
    runs *= axis == split_ ? rows_per_tile_ : axes_[axis].length;
    for (size_t first = inner_runs, step = 0; first < runs; first += inner_runs) {
      step += axes_[axis].stride;
      for (size_t run = 0; run < inner_runs; ++run) {
        run_offsets_[first + run] = static_cast<uint16_t>(run_offsets_[run] + step);
      }
    }
  }
}

Broadcast::Tile Broadcast::TileAt(size_t index) const {
  const MergedAxes::Axis& split = axes_[split_];
  const size_t row = index % tiles_along_split_ * rows_per_tile_;
  size_t outer = index / tiles_along_split_;
  Tile tile{(outer * split.length + row) * row_elements_,
            std::min<size_t>(rows_per_tile_, split.length - row) * row_elements_,
            row * split.stride};
  for (int axis = split_ + 1; axis < rank_; ++axis) {
    tile.origin += outer % axes_[axis].length * axes_[axis].stride;
    outer /= axes_[axis].length;
  }
  return tile;
}

template <class Element>
void Broadcast::GatherAs(const char* operand, const Tile& tile, char* to) const {
  using Piece = typename PieceOf<Element>::Type;
  const size_t run_bytes = run_elements_ * sizeof(Element);
  const char* const origin = operand + tile.origin * sizeof(Element);
  const char* const end = to + tile.count * sizeof(Element);
  const auto each_run = [&](auto write) {
    for (const uint16_t* offset = run_offsets_; to < end; to += run_bytes) {
      write(origin + *offset++ * sizeof(Element));
    }
  };
  const auto each_run_in_pieces = [&](auto read) {
    const auto write = [&](const char* from, size_t at) {
      const Piece piece = read(from, at);
      std::memcpy(to + at, &piece, kPieceBytes);
    };
    if (run_bytes <= kPieceBytes) return each_run([&](const char* from) { write(from, 0); });
    each_run([&](const char* from) {
      for (size_t at = 0; at < run_bytes; at += kPieceBytes) write(from, at);
    });
  };

  if (axes_[0].stride == 0) {
    each_run_in_pieces([](const char* from, size_t) {
      Element element;
      std::memcpy(&element, from, sizeof element);
      static_assert(sizeof(Piece) == kPieceBytes);
      return Piece{} + element;
    });
  } else if (tile.origin + tile.count + kPieceBytes <= operand_elements_) {
    each_run_in_pieces([](const char* from, size_t at) {
      Piece piece;
      std::memcpy(&piece, from + at, kPieceBytes);
      return piece;
    });
  } else {  // A whole piece could reach past the operand's end.
    each_run([&](const char* from) { std::memcpy(to, from, run_bytes); });
  }
}

void Broadcast::Gather(const char* operand, const Tile& tile, char* to) const {
  WithElementOf(element_bytes_, [&](auto zero) { GatherAs<decltype(zero)>(operand, tile, to); });
}

}  // namespace ms_cast_v3
