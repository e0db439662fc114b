// Tiling of NarrowOperand: checks the call, and shapes the tile so that it holds whole lines if it
// can.
#include "../op_kernel/product/plan.h"
#include "../op_proto/type_queries.h"
#include "matrix_tiling.h"
#include "tiling.h"

namespace ms_cast_v3 {
namespace {

constexpr char kOp[] = "NarrowOperand";
constexpr uint64_t kUnitsInLine = kLineBytes / sizeof(int32_t);
constexpr uint64_t kHalvesInLine = kLineBytes / sizeof(int16_t);
// By columns: the widths between which a tile may hold whole columns, and its width if it cannot.
constexpr uint64_t kNarrowestStrip = 64, kWidestStrip = 1024, kUsualStrip = 256;

enum AttributeIndex : size_t { kByColumns, kPadTo };

BufferNeeds NeedsOf(const NarrowTiling& tiling, bool is_float32) {
  const bool by_columns = tiling.matrices.cuts_columns != 0;
  const uint64_t line = kNarrowLineBytes + (tiling.least.length == 1 ? 0 : kSideBytes);
  const uint64_t place = tiling.shifts.length == 1 ? 0 : kSideBytes + kNarrowShiftBytes;
  BufferNeeds needs = {};
  needs.fixed_bytes = kProductSlackBytes + 2 * kAppenderBytes + tiling.zero_lanes * sizeof(int16_t);
  needs.lane_bits = 8 * (is_float32 ? kNarrowFloat32LaneBytes : kNarrowBfloat16LaneBytes);
  needs.row_bytes = kNarrowRowBytes + (by_columns ? place : line);
  needs.column_bytes = by_columns ? line : place;
  needs.most_lanes = kMostStride * kRepeatBytes / (is_float32 ? sizeof(float) : sizeof(int16_t));
  return needs;
}

// The lines by which shares may differ, so that no 64 bytes of y or of the units have two writers.
uint64_t QuantumOf(const MatrixPlan& plan, uint64_t y_rows, uint64_t y_columns) {
  const bool whole_rows = y_columns % kHalvesInLine == 0;
  if (plan.cuts_columns != 0) {
    if (whole_rows && (plan.batches == 1 || plan.columns == y_columns)) return kHalvesInLine;
  } else if (whole_rows || y_rows == plan.rows || plan.rows % 2 == 0 || plan.batches == 1) {
    return std::max(kUnitsInLine, TimesForLines(y_columns * sizeof(int16_t)));
  }
  const uint64_t lines = plan.cuts_columns != 0 ? plan.columns : plan.rows;
  return lines * std::max(TimesForLines(lines * sizeof(int32_t)),
                          TimesForLines(y_rows * y_columns * sizeof(int16_t)));
}

// Returns the pitch.
uint64_t ShapeTileOfRows(const MatrixTiler& tiler, NarrowTiling* tiling) {
  MatrixPlan& plan = tiling->matrices;
  const uint64_t columns = MatrixTiler::ColumnsOfCore(plan), groups = columns / kGroupLanes;
  const uint64_t rows = MatrixTiler::RowsOfCore(plan);
  // Eight rows at a time are read from different banks only at an odd pitch.
  tiling->odd_pitch = groups > kRepeatBytes / kBlockBytes && groups < kMostStride && rows > 1 &&
                      tiler.MostRows((groups | 1) * kGroupLanes) != 0;
  const uint64_t pitch = (groups | tiling->odd_pitch) * kGroupLanes;
  if (tiler.MostRows(pitch) == 0) {
    plan.tile_rows = 1;
    plan.tile_columns = MatrixTiler::EvenPiece(columns, tiler.MostColumns(1), kGroupLanes);
    return plan.tile_columns;
  }
  plan.tile_rows = MatrixTiler::EvenPiece(rows, tiler.MostRows(pitch), kUnitsInLine / 2);
  plan.tile_columns = static_cast<uint32_t>(columns);
  return pitch;
}

uint64_t ShapeTileOfColumns(const MatrixTiler& tiler, NarrowTiling* tiling) {
  MatrixPlan& plan = tiling->matrices;
  const uint64_t columns = MatrixTiler::ColumnsOfCore(plan);
  uint64_t widest = std::min(tiler.MostColumns(plan.rows), kWidestStrip);
  if (widest < std::min(columns, kNarrowestStrip))
    widest = std::min(tiler.MostColumns(1), kUsualStrip);
  plan.tile_columns = MatrixTiler::EvenPiece(columns, widest, kGroupLanes);
  plan.tile_rows = MatrixTiler::EvenPiece(plan.rows, tiler.MostRows(plan.tile_columns), 1);
  return plan.tile_columns;
}

}  // namespace

ge::graphStatus TileNarrowOperand(gert::TilingContext* context) {
  if (context == nullptr) return RefuseTiling(kOp, "no context");
  const auto* x = context->GetInputDesc(0);
  const auto* x_shapes = context->GetInputShape(0);
  const auto* shifts_shapes = context->GetInputShape(1);
  const auto* least_shapes = context->GetInputShape(2);
  const auto* y_shapes = context->GetOutputShape(0);
  const auto* units_shapes = context->GetOutputShape(1);
  const auto* attributes = context->GetAttrs();
  auto* tiling = context->GetTilingData<NarrowTiling>();
  if (!x || !x_shapes || !shifts_shapes || !least_shapes || !y_shapes || !units_shapes ||
      !attributes || !tiling || !context->GetPlatformInfo()) {
    return RefuseTiling(kOp, "the context lacks a tensor, the attributes, the platform or room");
  }
  if (!IsNarrowed(x->GetDataType())) return RefuseTiling(kOp, "x must be float32 or bfloat16");
  const bool by_columns = AttributeOr(*attributes, kByColumns, false);
  const int64_t pad_to = AttributeOr(*attributes, kPadTo, int64_t{1});
  if (pad_to != 1 && pad_to != kGroupLanes) return RefuseTiling(kOp, "pad_to must be 1 or 16");
  const gert::Shape& shape = x_shapes->GetStorageShape();
  if (!IsMatrices(shape)) return RefuseTiling(kOp, "x must have three known axes, none empty");
  const gert::Shape y = PaddedMatrices(shape, pad_to);
  if (y_shapes->GetStorageShape() != y ||
      units_shapes->GetStorageShape() != LinesOfMatrices(shape, by_columns)) {
    return RefuseTiling(kOp, "y must have x's shape with its padding, and units one for each line");
  }

  *tiling = NarrowTiling();
  MatrixPlan& plan = tiling->matrices = PlanOfMatrices(shape);
  plan.cuts_columns = by_columns;
  if (!PlanSide(shifts_shapes->GetStorageShape(), plan.batches,
                by_columns ? plan.rows : plan.columns, &tiling->shifts) ||
      !PlanSide(least_shapes->GetStorageShape(), plan.batches,
                by_columns ? plan.columns : plan.rows, &tiling->least)) {
    return RefuseTiling(kOp,
                        "shifts must broadcast to [batches, length], least to [batches, lines]");
  }
  const auto y_columns = static_cast<uint64_t>(y.GetDim(2));
  const uint64_t padding_rows = static_cast<uint64_t>(y.GetDim(1)) - plan.rows;
  if (!by_columns && padding_rows == 0) StackMatrices(&plan, &tiling->least, tiling->shifts);
  tiling->padded = pad_to != 1;
  tiling->zero_lanes =
      static_cast<uint32_t>(padding_rows * std::min<uint64_t>(y_columns, kPaddingColumns));

  const BufferNeeds needs =
      NeedsOf(*tiling, x->GetDataType() == static_cast<ge::DataType>(DType::kFloat32));
  const MatrixTiler tiler(platform_ascendc::PlatformAscendC(context->GetPlatformInfo()), needs);
  if (!tiler.CanRun()) {
    return RefuseTiling(kOp, "the platform reports no vector core or too small a unified buffer");
  }
  tiler.Share(&plan, QuantumOf(plan, plan.rows + padding_rows, y_columns));
  const uint64_t pitch = (by_columns ? ShapeTileOfColumns : ShapeTileOfRows)(tiler, tiling);
  tiling->tile_lanes = static_cast<uint32_t>(BufferNeeds::Lanes(plan.tile_rows, pitch));
  tiling->buffer_bytes = static_cast<uint32_t>(needs.Bytes(plan.tile_rows, pitch));
  if (SetLaunch(kOp, context, plan.cores) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  return context->SetTilingKey(by_columns ? MS_CAST_V3_KEY_BY_COLUMNS : MS_CAST_V3_KEY_BY_ROWS);
}

}  // namespace ms_cast_v3
