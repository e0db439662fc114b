// Broadcasting an operand to a tensor, for host and CPU code. C++11.
//
// A Shape is anything with GetDimNum() and GetDim(axis), as CANN's shapes and ShapeView have.
#ifndef MS_CAST_V3_SHAPES_H
#define MS_CAST_V3_SHAPES_H

#include <cstddef>
#include <cstdint>

#include "../op_kernel/op_table.h"

namespace ms_cast_v3 {

struct ShapeView {
  const int64_t* lengths;
  size_t rank;

  size_t GetDimNum() const { return rank; }
  int64_t GetDim(size_t axis) const { return lengths[axis]; }
};

// Shapes are aligned at their last axes, and count as 1 before their first.
template <class Shape>
int64_t LengthFromEnd(const Shape& shape, size_t from_end) {
  return from_end < shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - 1 - from_end) : 1;
}

// Whether the operand broadcasts to `shape` without expanding it.
template <class Shape>
bool BroadcastsTo(const Shape& operand, const Shape& shape) {
  for (size_t from_end = 0; from_end < operand.GetDimNum(); ++from_end) {
    const int64_t length = LengthFromEnd(operand, from_end);
    if (length != 1 && length != LengthFromEnd(shape, from_end)) return false;
  }
  return operand.GetDimNum() <= shape.GetDimNum();
}

// The elements of a tensor's last two axes that share a scale.
struct BlockShape {
  int64_t rows;
  int64_t columns;

  bool IsUsed() const { return rows != 1 || columns != 1; }
};

// Whether `scale` broadcasts to `shape`; or, given blocks, has one value for each along the last
// two axes, and broadcasts along the others.
template <class Shape>
bool ScaleFits(const Shape& scale, const Shape& shape, BlockShape block) {
  if (!block.IsUsed()) return BroadcastsTo(scale, shape);
  if (block.rows < 1 || block.columns < 1 || scale.GetDimNum() < 2) return false;
  for (size_t from_end = 0; from_end < scale.GetDimNum(); ++from_end) {
    const int64_t span = from_end == 0 ? block.columns : from_end == 1 ? block.rows : 1;
    const int64_t length = LengthFromEnd(shape, from_end);
    const int64_t scales = LengthFromEnd(scale, from_end);
    const bool broadcast = from_end >= 2 && scales == 1;
    if (!broadcast && scales != length / span + (length % span != 0)) return false;
  }
  return scale.GetDimNum() <= shape.GetDimNum();
}

// [batches, rows, columns] with the last two rounded up. An unknown length stays unknown.
template <class Shape>
Shape PaddedMatrices(const Shape& matrices, int64_t pad_to) {
  Shape padded = matrices;
  for (size_t axis = 1; axis < 3; ++axis) {
    const int64_t length = matrices.GetDim(axis);
    if (length > 0) padded.SetDim(axis, (length + pad_to - 1) / pad_to * pad_to);
  }
  return padded;
}

// [batches, rows] or [batches, columns].
template <class Shape>
Shape LinesOfMatrices(const Shape& matrices, bool by_columns) {
  return Shape({matrices.GetDim(0), matrices.GetDim(by_columns ? 2 : 1)});
}

// A tensor's axes, innermost first, without those of length 1 and with neighbours merged where an
// operand runs along both or neither. So broadcast axes alternate with the others.
struct MergedAxes {
  struct Axis {
    uint64_t length;
    uint64_t stride;  // The operand's, in elements; 0 where it is broadcast.
  };

  Axis axes[kMaxRank];
  uint32_t rank;
  uint64_t operand_elements;
};

// The operand broadcasts to `shape`, which has at most kMaxRank axes.
template <class Shape>
MergedAxes MergeAxes(const Shape& operand, const Shape& shape) {
  MergedAxes merged = {};
  merged.operand_elements = 1;
  for (size_t from_end = 0; from_end < shape.GetDimNum(); ++from_end) {
    const auto length = static_cast<uint64_t>(LengthFromEnd(shape, from_end));
    if (length == 1) continue;
    const bool broadcast = LengthFromEnd(operand, from_end) == 1;
    if (merged.rank == 0 || broadcast != (merged.axes[merged.rank - 1].stride == 0)) {
      merged.axes[merged.rank++] = {1, broadcast ? 0 : merged.operand_elements};
    }
    merged.axes[merged.rank - 1].length *= length;
    if (!broadcast) merged.operand_elements *= length;
  }
  return merged;
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_SHAPES_H
