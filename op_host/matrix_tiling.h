// The core split and the tile's shape, for an operator on a batch of matrices.
#ifndef MS_CAST_V3_MATRIX_TILING_H
#define MS_CAST_V3_MATRIX_TILING_H

#include "../op_kernel/matrix/plan.h"
#include "../op_proto/shapes.h"
#include "tiling_common.h"

namespace ms_cast_v3 {

inline uint64_t PiecesOf(uint64_t length, uint64_t piece) { return (length + piece - 1) / piece; }
inline uint64_t RoundedUp(uint64_t length, uint64_t piece) {
  return PiecesOf(length, piece) * piece;
}

// The fewest times that `bytes` make whole 64-byte lines.
inline uint64_t TimesForLines(uint64_t bytes) {
  uint64_t times = 1;
  while (times * bytes % kLineBytes != 0) times *= 2;
  return times;
}

// Whether it is three known axes, none of them empty.
inline bool IsMatrices(const gert::Shape& shape) {
  return shape.GetDimNum() == 3 && shape.GetShapeSize() > 0 && shape.GetDim(0) > 0 &&
         shape.GetDim(1) > 0;
}

inline MatrixPlan PlanOfMatrices(const gert::Shape& shape) {
  MatrixPlan plan = {};
  plan.batches = static_cast<uint64_t>(shape.GetDim(0));
  plan.rows = static_cast<uint64_t>(shape.GetDim(1));
  plan.columns = static_cast<uint64_t>(shape.GetDim(2));
  return plan;
}

// Returns false unless the shape broadcasts to [batches, length].
inline bool PlanSide(const gert::Shape& shape, uint64_t batches, uint64_t length, SidePlan* side) {
  const gert::Shape full = {static_cast<int64_t>(batches), static_cast<int64_t>(length)};
  if (!BroadcastsTo(shape, full)) return false;
  side->length = static_cast<uint64_t>(LengthFromEnd(shape, 0));
  side->batch_stride = LengthFromEnd(shape, 1) == 1 ? 0 : side->length;
  return true;
}

// Makes one tall matrix of the batch, if a side along the rows and one along the columns allow it.
inline void StackMatrices(MatrixPlan* plan, SidePlan* of_rows, const SidePlan& of_columns) {
  const bool is_single = of_rows->batch_stride == 0 && of_rows->length == 1;
  if (of_columns.batch_stride != 0 || !(is_single || of_rows->batch_stride == plan->rows)) return;
  plan->rows *= plan->batches;
  plan->batches = 1;
  *of_rows = {0, is_single ? 1 : plan->rows};
}

// What a kernel needs of the unified buffer. Rows and columns count in whole groups.
struct BufferNeeds {
  uint64_t fixed_bytes;
  uint64_t lane_bits;
  uint64_t row_bytes;
  uint64_t column_bytes;
  uint64_t most_lanes;

  static uint64_t Lanes(uint64_t rows, uint64_t pitch) {
    return RoundedUp(rows * pitch, kMatrixLaneQuantum);
  }

  uint64_t Bytes(uint64_t rows, uint64_t pitch) const {
    return RoundedUp(fixed_bytes + Lanes(rows, pitch) * lane_bits / 8 +
                         RoundedUp(rows, kGroupLanes) * row_bytes + pitch * column_bytes,
                     kBlockBytes);
  }
};

class MatrixTiler {
 public:
  MatrixTiler(const platform_ascendc::PlatformAscendC& platform, const BufferNeeds& needs)
      : chip_cores_(platform.GetCoreNumAiv()),
        usable_(UsableBufferBytes(platform)),
        needs_(needs) {}

  bool CanRun() const { return chip_cores_ != 0 && MostRows(4 * kGroupLanes) != 0; }

  uint64_t MostRows(uint64_t pitch) const {
    return Greatest(kMostTileRows, [=](uint64_t rows) { return Fits(rows, pitch); });
  }

  uint64_t MostColumns(uint64_t rows) const {
    if (rows > kMostTileRows) return 0;
    return kGroupLanes * Greatest(needs_.most_lanes / kGroupLanes, [=](uint64_t groups) {
             return Fits(rows, groups * kGroupLanes);
           });
  }

  // A core costs a few thousand cycles however little it does, and so does each matrix.
  uint64_t UsefulCores(const MatrixPlan& plan) const {
    const uint64_t elements = plan.rows * RoundedUp(plan.columns, kGroupLanes);
    return std::min(chip_cores_, plan.batches * PiecesOf(elements, kLeastElementsPerCore));
  }

  // Each share is a multiple of `quantum` lines, and the last has at least `shortest`.
  void Share(MatrixPlan* plan, uint64_t quantum, uint64_t shortest = 1) const {
    const uint64_t lines = plan->batches * (plan->cuts_columns != 0 ? plan->columns : plan->rows);
    plan->share = RoundedUp(PiecesOf(lines, UsefulCores(*plan)), quantum);
    plan->cores = static_cast<uint32_t>((lines - std::min(lines, shortest)) / plan->share + 1);
  }

  // The most rows and columns that a core has of one matrix.
  static uint64_t RowsOfCore(const MatrixPlan& plan) {
    return plan.cuts_columns != 0 ? plan.rows : std::min(plan.rows, plan.share);
  }
  static uint64_t ColumnsOfCore(const MatrixPlan& plan) {
    return RoundedUp(plan.cuts_columns != 0 ? std::min(plan.columns, plan.share) : plan.columns,
                     kGroupLanes);
  }

  // The least piece that cuts `length` into no more pieces than `most` does. It is a multiple of
  // `multiple`, unless that would take more.
  static uint32_t EvenPiece(uint64_t length, uint64_t most, uint64_t multiple) {
    const uint64_t piece = PiecesOf(length, PiecesOf(length, most));
    const uint64_t rounded = RoundedUp(piece, multiple);
    return static_cast<uint32_t>(piece != length && rounded <= most ? rounded : piece);
  }

 private:
  static constexpr uint64_t kLeastElementsPerCore = 4096;

  bool Fits(uint64_t rows, uint64_t pitch) const {
    return BufferNeeds::Lanes(rows, pitch) <= needs_.most_lanes &&
           needs_.Bytes(rows, pitch) <= usable_;
  }

  // The greatest number up to `limit` that fits, or 0.
  template <typename Predicate>
  static uint64_t Greatest(uint64_t limit, Predicate fits) {
    uint64_t known = 0;
    while (known != limit) {
      const uint64_t tried = (known + limit + 1) / 2;
      fits(tried) ? known = tried : limit = tried - 1;
    }
    return known;
  }

  const uint64_t chip_cores_;
  const uint64_t usable_;
  const BufferNeeds needs_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_TILING_H
