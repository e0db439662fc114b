// Writes tiles to a batch of matrices, whatever the length of their rows.
#ifndef MS_CAST_V3_MATRIX_OUTPUT_H
#define MS_CAST_V3_MATRIX_OUTPUT_H

#include "appender.h"
#include "copies.h"

namespace ms_cast_v3 {

template <typename T>
class MatrixOutput {
 public:
  // Each matrix is stored with `rows` and `columns`: the plan's, or else padded to whole groups.
  __aicore__ inline void Init(Arena& arena, GM_ADDR address, const MatrixPlan& plan,
                              const MatrixTiles& tiles, uint64_t rows, uint64_t columns) {
    rows_ = rows;
    columns_ = columns;
    writer_.Init(address, plan.batches * rows * columns);
    if (columns >= kGroupLanes) return;
    // Such short rows are never cut, and never padded.
    const uint64_t line_elements = plan.cuts_columns != 0 ? rows : columns;
    appender_.Init(arena, address, tiles.FirstLine() * line_elements,
                   tiles.EndLine() * line_elements);
  }

  // Whether a tile must be read with windows.
  __aicore__ inline bool NeedsWindows() const {
    return columns_ % kGroupLanes != 0 && columns_ > kGroupLanes;
  }

  // The caller has made DMA wait for the buffer, and what follows DMA follows this too.
  __aicore__ inline void Write(const AscendC::LocalTensor<T>& buffer, uint64_t batch, Span rows,
                               Span columns, uint32_t pitch) {
    if (columns_ >= kGroupLanes) {
      const uint64_t first = (batch * rows_ + rows.first) * columns_ + columns.first;
      const uint32_t width = NeedsWindows() ? columns.count : RoundUp(columns.count, kGroupLanes);
      return writer_.Write(buffer, {first, columns_, rows.count, width, pitch});
    }
    Synchronize<AscendC::HardEvent::V_S>();
    for (uint32_t row = 0; row < rows.count; ++row) {
      appender_.Append(buffer, row * pitch, columns.count);
    }
    Synchronize<AscendC::HardEvent::S_MTE3>();
  }

 private:
  MatrixWriter<T> writer_;
  Appender<T> appender_;
  uint64_t rows_;
  uint64_t columns_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_OUTPUT_H
