// Walks a tensor's elements in order, a row at a time, keeping the place in an operand beside it.
#ifndef MS_CAST_V3_CPU_ROWS_H
#define MS_CAST_V3_CPU_ROWS_H

#include <algorithm>
#include <cstddef>

namespace ms_cast_v3 {

// The operand moves on by `stride` bytes after every `block` steps along the axis.
struct WalkAxis {
  size_t size;
  size_t block;
  ptrdiff_t stride;
};

// Innermost first, and at least one.
struct WalkAxes {
  // Axes of size 1 are left out, so no tensor that can be counted has more.
  static constexpr int kCapacity = 64;

  WalkAxis axes[kCapacity];
  int rank = 0;

  const WalkAxis& operator[](int axis) const { return axes[axis]; }

  // Adds an axis outside the others, or joins it to the last where one axis says the same.
  void Add(WalkAxis outer) {
    if (outer.size == 1) return;
    if (outer.stride == 0 || outer.block >= outer.size) outer = {outer.size, outer.size, 0};
    if (rank == 0 || !Join(axes[rank - 1], outer)) axes[rank++] = outer;
  }

  // Calls `body(offset, column, length)` for each row, or part of one, among `count` elements from
  // `begin`. `offset` is the operand's place at the row's start.
  template <class Body>
  void ForEachRow(size_t begin, size_t count, const Body& body) const {
    const size_t row_length = axes[0].size;
    if (rank == 1) return body(0, begin, count);
    struct {
      size_t index, in_block;
      ptrdiff_t offset;
    } places[kCapacity];
    ptrdiff_t offset = 0;
    size_t outer = begin / row_length;
    for (int i = 1; i < rank; outer /= axes[i++].size) {
      const size_t index = outer % axes[i].size;
      const auto blocks = static_cast<ptrdiff_t>(index / axes[i].block);
      places[i] = {index, index % axes[i].block, blocks * axes[i].stride};
      offset += places[i].offset;
    }
    for (size_t column = begin % row_length;; column = 0) {
      const size_t length = std::min(row_length - column, count);
      body(offset, column, length);
      if ((count -= length) == 0) return;
      int i = 1;
      for (; ++places[i].index == axes[i].size; ++i) {
        offset -= places[i].offset;
        places[i] = {};
      }
      if (++places[i].in_block == axes[i].block) {
        places[i].in_block = 0;
        places[i].offset += axes[i].stride;
        offset += axes[i].stride;
      }
    }
  }

 private:
  static bool Join(WalkAxis& inner, const WalkAxis& outer) {
    const auto blocks = static_cast<ptrdiff_t>(inner.size / inner.block);
    if (inner.stride == 0) {
      inner = {inner.size * outer.size, inner.size * outer.block, outer.stride};
    } else if (outer.block == 1 && inner.size % inner.block == 0 &&
               outer.stride == blocks * inner.stride) {
      inner.size *= outer.size;
    } else {
      return false;
    }
    return true;
  }
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_ROWS_H
