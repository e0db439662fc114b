// The inner loops of a protected product's two halves, as the variants offer them to the driver.
#ifndef MS_CAST_V3_CPU_PRODUCT_LOOPS_H
#define MS_CAST_V3_CPU_PRODUCT_LOOPS_H

#include <cstddef>

#include "../op_kernel/op_types.h"
#include "variant.h"

namespace ms_cast_v3 {

// Part of a matrix, and its place in the output. Pitches are in bytes. `streaming` is a wish.
struct Tile {
  const char* x;
  char* y;
  size_t rows, columns;
  size_t x_pitch, y_pitch;
  bool streaming;
};

// 32-bit values along one axis of a tile, `stride` bytes apart: 0 if one value stands for all.
struct Words {
  const char* data;
  size_t stride;
};

// The most columns in a tile that is narrowed by columns.
constexpr size_t kStripColumns = 256;

// The tile holds whole lines. `units` gets an int32 for each.
using NarrowLoop = void (*)(Tile tile, Words shifts, Words least, char* units);

// `bias` is that of the first row, and lies `bias_pitch` bytes further on for each other row.
using WidenLoop = void (*)(Tile tile, Words row_units, Words column_units, Words bias,
                           size_t bias_pitch);

// Each gives null for types that it does not take.
MS_CAST_V3_PER_VARIANT(NarrowLoop FindNarrowLoop(DType src, bool by_columns);)
MS_CAST_V3_PER_VARIANT(WidenLoop FindWidenLoop(DType src, DType dst);)

// The sums of each row of `left` times each row of `right`, which is float16. Rows are `depth`
// long and dense. `columns` and `depth` are multiples of 16, and `y_pitch` counts elements.
struct Sums {
  const float* left;
  const char* right;
  float* y;
  size_t rows, columns, depth, y_pitch;
};

MS_CAST_V3_PER_VARIANT(void Sum(const Sums& of);)

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_PRODUCT_LOOPS_H
