// Tiling of WidenProduct: checks the call, and cuts y by rows or, if it has few, by columns.
#include "../op_kernel/product/plan.h"
#include "../op_proto/type_queries.h"
#include "matrix_tiling.h"
#include "tiling.h"

namespace ms_cast_v3 {
namespace {

constexpr char kOp[] = "WidenProduct";
// A wider tile takes more calls, unless it has few rows.
constexpr uint64_t kUsualStrip = 256;
constexpr uint64_t kFewRows = 16;

enum AttributeIndex : size_t { kDstType, kRows, kColumns };

BufferNeeds NeedsOf(const WidenTiling& tiling, uint64_t slot_bytes) {
  const auto side = [](uint64_t length) { return length == 1 ? 0 : kSideBytes; };
  BufferNeeds needs = {};
  needs.fixed_bytes = kProductSlackBytes + kAppenderBytes;
  needs.lane_bits = 8 * (kQueueBuffers * slot_bytes + kWidenScratchBytes) + kWidenMasks;
  needs.row_bytes = kWidenLineBytes + kWidenRowBytes + side(tiling.row_units.length);
  needs.column_bytes = kWidenLineBytes + side(tiling.column_units.length);
  if (tiling.bias_by_rows != 0) {
    needs.row_bytes += kWidenRowBytes + side(tiling.bias_length);
  } else {
    needs.column_bytes += kSideBytes;
  }
  needs.most_lanes = kMostStride * kRepeatBytes / sizeof(float);
  return needs;
}

// No 64 bytes of y may have two writers.
void ShareOut(const MatrixTiler& tiler, uint64_t element_bytes, MatrixPlan* plan) {
  const uint64_t rows_for_lines = TimesForLines(plan->columns * element_bytes);
  const bool is_one_row = plan->batches * plan->rows == 1;
  plan->cuts_columns = plan->batches == 1 && (rows_for_lines == 1 || is_one_row) &&
                       plan->columns > plan->rows && plan->columns >= 2 * kUsualStrip;
  if (plan->cuts_columns != 0) return tiler.Share(plan, kLineBytes / sizeof(int16_t), kGroupLanes);
  tiler.Share(plan, rows_for_lines);
}

void ShapeTile(const MatrixTiler& tiler, MatrixPlan* plan) {
  const uint64_t rows = MatrixTiler::RowsOfCore(*plan), columns = MatrixTiler::ColumnsOfCore(*plan);
  const uint64_t widest = std::min(
      std::max(rows <= kFewRows ? tiler.MostColumns(rows) : 0, kUsualStrip), tiler.MostColumns(1));
  plan->tile_columns = MatrixTiler::EvenPiece(columns, widest, kGroupLanes);
  plan->tile_rows = MatrixTiler::EvenPiece(rows, tiler.MostRows(plan->tile_columns), 1);
}

}  // namespace

ge::graphStatus TileWidenProduct(gert::TilingContext* context) {
  if (context == nullptr) return RefuseTiling(kOp, "no context");
  const auto* product = context->GetInputDesc(0);
  const auto* y = context->GetOutputDesc(0);
  const auto* product_shapes = context->GetInputShape(0);
  const auto* row_shapes = context->GetInputShape(1);
  const auto* column_shapes = context->GetInputShape(2);
  const auto* bias_shapes = context->GetInputShape(3);
  const auto* y_shapes = context->GetOutputShape(0);
  const auto* attributes = context->GetAttrs();
  auto* tiling = context->GetTilingData<WidenTiling>();
  if (!product || !y || !product_shapes || !row_shapes || !column_shapes || !bias_shapes ||
      !y_shapes || !attributes || !tiling || !context->GetPlatformInfo()) {
    return RefuseTiling(kOp, "the context lacks a tensor, the attributes, the platform or room");
  }
  const int64_t dst_type = y->GetDataType();
  if (!IsWidened(product->GetDataType(), dst_type)) {
    return RefuseTiling(kOp, "product must be float32 or float16, and y float32 or bfloat16");
  }
  const gert::Shape &stored = product_shapes->GetStorageShape(),
                    &shape = y_shapes->GetStorageShape();
  if (!IsMatrices(stored) || !IsMatrices(shape) || stored.GetDim(0) != shape.GetDim(0) ||
      stored.GetDim(1) < shape.GetDim(1) || stored.GetDim(2) < shape.GetDim(2)) {
    return RefuseTiling(kOp, "y must be the first rows and columns of product's three axes");
  }
  if (AttributeOr(*attributes, kDstType, dst_type) != dst_type ||
      AttributeOr(*attributes, kRows, shape.GetDim(1)) != shape.GetDim(1) ||
      AttributeOr(*attributes, kColumns, shape.GetDim(2)) != shape.GetDim(2)) {
    return RefuseTiling(kOp, "dst_type, rows and columns must be those of y");
  }

  *tiling = WidenTiling();
  MatrixPlan& plan = tiling->matrices = PlanOfMatrices(shape);
  if (!PlanSide(row_shapes->GetStorageShape(), plan.batches, plan.rows, &tiling->row_units) ||
      !PlanSide(column_shapes->GetStorageShape(), plan.batches, plan.columns,
                &tiling->column_units)) {
    return RefuseTiling(kOp, "the units must broadcast to [batches, rows] and [batches, columns]");
  }
  SidePlan bias = {};
  if (!PlanSide(bias_shapes->GetStorageShape(), plan.rows, plan.columns, &bias) ||
      bias.batch_stride > 1) {
    return RefuseTiling(kOp, "bias must be [1, columns], [rows, 1] or one element");
  }
  tiling->bias_by_rows = bias.length == 1;
  tiling->bias_length = bias.batch_stride == 0 ? bias.length : plan.rows;
  const uint64_t padding_rows = static_cast<uint64_t>(stored.GetDim(1)) - plan.rows;
  if (padding_rows == 0 && bias.batch_stride == 0) {
    StackMatrices(&plan, &tiling->row_units, tiling->column_units);
  }
  tiling->product_rows = plan.rows + padding_rows;
  tiling->product_columns = static_cast<uint64_t>(stored.GetDim(2));

  const auto y_bytes = static_cast<uint64_t>(FindType(dst_type)->bytes);
  const BufferNeeds needs =
      NeedsOf(*tiling, std::max<uint64_t>(FindType(product->GetDataType())->bytes, y_bytes));
  const MatrixTiler tiler(platform_ascendc::PlatformAscendC(context->GetPlatformInfo()), needs);
  if (!tiler.CanRun()) {
    return RefuseTiling(kOp, "the platform reports no vector core or too small a unified buffer");
  }
  ShareOut(tiler, y_bytes, &plan);
  ShapeTile(tiler, &plan);
  tiling->tile_lanes = static_cast<uint32_t>(BufferNeeds::Lanes(plan.tile_rows, plan.tile_columns));
  tiling->buffer_bytes = static_cast<uint32_t>(needs.Bytes(plan.tile_rows, plan.tile_columns));
  return SetLaunch(kOp, context, plan.cores);
}

}  // namespace ms_cast_v3
