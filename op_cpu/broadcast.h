// Cuts a tensor into tiles, and lines up a broadcast operand with one tile at a time.
#ifndef MS_CAST_V3_CPU_BROADCAST_H
#define MS_CAST_V3_CPU_BROADCAST_H

#include <cstddef>
#include <cstdint>

#include "../op_proto/shapes.h"

namespace ms_cast_v3 {

// A tile is a run of consecutive elements: some rows of one axis, with every axis inside it whole.
// All tiles therefore read the operand in the same pattern, only from different origins, and the
// work per tile does not depend on how short the last axis is.
class Broadcast {
 public:
  static constexpr size_t kTileBytes = 8192;
  // Gather writes in pieces of this size, and may run over the tile's end by less than one.
  static constexpr size_t kPieceBytes = 16;

  struct Tile {
    size_t begin;  // The first element.
    size_t count;
    size_t origin;  // The operand's element that goes with the first.
  };

  // The tensor must not be empty.
  Broadcast(const MergedAxes& merged, size_t element_bytes);

  size_t tiles() const { return tiles_; }
  size_t tile_elements() const { return rows_per_tile_ * row_elements_; }
  Tile TileAt(size_t index) const;

  // Whether every tile's operand elements already lie side by side, and need no Gather.
  bool contiguous() const { return split_ == 0 && axes_[0].stride == 1; }

  // Whether the first tile's operand elements serve every tile: a scalar, or a short repeated row.
  bool uniform() const { return split_ == rank_ - 1 && axes_[split_].stride == 0; }

  // Writes the operand's element for each of the tile's.
  void Gather(const char* operand, const Tile& tile, char* to) const;

 private:
  void ChooseTile();
  void ListRuns();

  template <class Element>
  void GatherAs(const char* operand, const Tile& tile, char* to) const;

  size_t element_bytes_;
  size_t operand_elements_;
  MergedAxes::Axis axes_[kMaxRank];
  int rank_;

  int split_ = 0;  // The axis that tiles cut.
  size_t row_elements_ = 1;
  size_t rows_per_tile_ = 0;
  size_t tiles_along_split_ = 0;
  size_t tiles_ = 0;

  // A run is a stretch of the innermost axis: one element repeated, or consecutive ones.
  size_t run_elements_ = 0;
  uint16_t run_offsets_[kTileBytes / 2];  // Where there are several runs, none is a single element.
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_BROADCAST_H
