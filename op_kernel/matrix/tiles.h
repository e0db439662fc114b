// This core's share of a batch of matrices, tile by tile.
#ifndef MS_CAST_V3_MATRIX_TILES_H
#define MS_CAST_V3_MATRIX_TILES_H

#include "../tile/loop.h"
#include "plan.h"

namespace ms_cast_v3 {

template <typename T>
__aicore__ inline T Least(T a, T b) {
  return a < b ? a : b;
}

// Some consecutive rows or columns.
struct Span {
  uint64_t first;
  uint32_t count;
};

// A band is the tiles that follow each other along one axis of a matrix.
struct MatrixTile {
  uint64_t batch;
  Span rows;
  Span columns;
  bool starts_band;
  bool ends_band;
  bool in_first_pass;
  bool in_last_pass;
};

__aicore__ inline bool StartsLine(GM_ADDR address) {
  return reinterpret_cast<uint64_t>(address) % kLineBytes == 0;
}

class MatrixTiles {
 public:
  // Bands run down the rows, or else along them. With `twice`, a band of several tiles is walked
  // twice. Unless the outputs are `aligned` to 64-byte lines, the first core takes everything.
  __aicore__ inline MatrixTiles(const MatrixPlan& plan, bool aligned, bool bands_run_down,
                                bool twice)
      : plan_(plan), bands_run_down_(bands_run_down), twice_(twice) {
    const auto core = static_cast<uint32_t>(AscendC::GetBlockIdx());
    const uint32_t cores = aligned ? plan.cores : 1;
    const uint64_t lines = plan.cuts_columns != 0 ? plan.columns : plan.rows;
    first_line_ = core * plan.share;
    end_line_ = core + 1 == cores ? plan.batches * lines : first_line_ + plan.share;
    if (core >= cores) end_line_ = first_line_;
    left_ = end_line_ - first_line_;
    batch_ = first_line_ == 0 ? 0 : first_line_ / lines;
    StartMatrix(first_line_ - batch_ * lines);
  }

  // The lines of this share, counted through the batch.
  __aicore__ inline uint64_t FirstLine() const { return first_line_; }
  __aicore__ inline uint64_t EndLine() const { return end_line_; }

  __aicore__ inline bool Done() const { return left_ == 0; }

  __aicore__ inline MatrixTile Next() {
    const Span along = along_.Piece(), across = across_.Piece();
    const bool starts = along.first == along_.first, ends = !along_.Advance(along);
    const bool last_pass = !twice_ || second_pass_ || (starts && ends);
    const MatrixTile tile{batch_,
                          bands_run_down_ ? along : across,
                          bands_run_down_ ? across : along,
                          starts,
                          ends,
                          !second_pass_,
                          last_pass};
    if (ends) second_pass_ = !last_pass;
    if (ends && last_pass && !across_.Advance(across)) {
      left_ -= lines_in_matrix_;
      ++batch_;
      StartMatrix(0);
    }
    return tile;
  }

 private:
  struct Axis {
    // No piece is left shorter than `shortest`.
    __aicore__ inline Span Piece() const {
      const uint64_t left = end - next;
      if (left <= step) return {next, static_cast<uint32_t>(left)};
      return {next, left - step < shortest ? step - shortest : step};
    }

    // Returns false at the end, and starts again.
    __aicore__ inline bool Advance(const Span& piece) {
      next += piece.count;
      if (next < end) return true;
      next = first;
      return false;
    }

    uint64_t first, next, end;
    uint32_t step, shortest;
  };

  __aicore__ inline void StartMatrix(uint64_t line) {
    const bool cuts_columns = plan_.cuts_columns != 0;
    lines_in_matrix_ = Least(left_, (cuts_columns ? plan_.columns : plan_.rows) - line);
    const uint64_t end = line + lines_in_matrix_;
    const uint64_t row = cuts_columns ? 0 : line, column = cuts_columns ? line : 0;
    const Axis rows{row, row, cuts_columns ? plan_.rows : end, plan_.tile_rows, 0};
    const Axis columns{column, column, cuts_columns ? end : plan_.columns, plan_.tile_columns,
                       kGroupLanes};
    along_ = bands_run_down_ ? rows : columns;
    across_ = bands_run_down_ ? columns : rows;
  }

  const MatrixPlan& plan_;
  const bool bands_run_down_;
  const bool twice_;
  bool second_pass_ = false;
  uint64_t first_line_, end_line_;
  uint64_t left_;  // Lines, from the start of this matrix's.
  uint64_t lines_in_matrix_;
  uint64_t batch_;
  Axis along_, across_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_TILES_H
