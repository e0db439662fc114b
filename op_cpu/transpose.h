// Copies a tile whose elements lie closest together down its columns into dense rows.
#ifndef MS_CAST_V3_CPU_TRANSPOSE_H
#define MS_CAST_V3_CPU_TRANSPOSE_H

#include <cstddef>
#include <cstring>
#include <utility>

#include "gather.h"

namespace ms_cast_v3 {

// Element (row, column) lies at `data + row * row_stride + column * column_stride`.
struct StridedTile {
  const char* data;
  size_t rows, columns;
  ptrdiff_t row_stride, column_stride;

  const char* At(ptrdiff_t row, ptrdiff_t column) const {
    return data + row * row_stride + column * column_stride;
  }
};

// Works in squares one 16-byte vector wide, which every processor shuffles well.
template <class Element>
class Transposer {
 public:
  static void Copy(const StridedTile tile, char* to) {
    const size_t pitch = tile.columns * sizeof(Element);
    const size_t rows = tile.row_stride == sizeof(Element) ? tile.rows / kSide * kSide : 0;
    const size_t columns = tile.columns / kSide * kSide;
    for (size_t column = 0; column < columns; column += kSide) {
      for (size_t row = 0; row < rows; row += kSide) {
        CopySquare(tile.At(row, column), tile.column_stride,
                   to + row * pitch + column * sizeof(Element), pitch, kLanes);
      }
    }
    for (size_t column = 0; column < tile.columns; ++column) {
      for (size_t row = column < columns ? rows : 0; row < tile.rows; ++row) {
        std::memcpy(to + row * pitch + column * sizeof(Element), tile.At(row, column),
                    sizeof(Element));
      }
    }
  }

 private:
  using Vector = typename PieceOf<Element>::Type;
  static constexpr size_t kSide = sizeof(Vector) / sizeof(Element);
  static constexpr std::make_index_sequence<kSide> kLanes{};

  // The lanes of one half of `a` and of `b`, in turns.
  template <size_t kHalf, size_t... kLane>
  static Vector Interleave(Vector a, Vector b, std::index_sequence<kLane...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, ((kHalf * kSide + kLane) / 2 + kLane % 2 * kSide)...);
#else
    return __builtin_shuffle(a, b, Vector{((kHalf * kSide + kLane) / 2 + kLane % 2 * kSide)...});
#endif
  }

  // Interleaving the upper lines with the lower rotates the bits of (line, lane) by one. After as
  // many rounds as a lane's number has bits, the two have changed places.
  template <size_t kLeft, size_t... kLine>
  __attribute__((always_inline)) static void ShuffleAndStore(const Vector (&lines)[kSide], char* to,
                                                             size_t pitch,
                                                             std::index_sequence<kLine...>) {
    if constexpr (kLeft == 1) {
      (std::memcpy(to + kLine * pitch, &lines[kLine], sizeof(Vector)), ...);
    } else {
      const Vector next[] = {
          Interleave<kLine % 2>(lines[kLine / 2], lines[kLine / 2 + kSide / 2], kLanes)...};
      ShuffleAndStore<kLeft / 2>(next, to, pitch, kLanes);
    }
  }

  template <size_t... kLine>
  __attribute__((always_inline)) static void CopySquare(const char* from, ptrdiff_t stride,
                                                        char* to, size_t pitch,
                                                        std::index_sequence<kLine...>) {
    Vector lines[kSide];
    (std::memcpy(&lines[kLine], from + ptrdiff_t{kLine} * stride, sizeof(Vector)), ...);
    ShuffleAndStore<kSide>(lines, to, pitch, kLanes);
  }
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_CPU_TRANSPOSE_H
