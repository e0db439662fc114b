// Tiling of ModV3: checks the call, tells the divisor's forms apart, and splits the dividend.
#include "../op_kernel/mod/plan.h"
#include "../op_proto/type_queries.h"
#include "tiling.h"
#include "tiling_common.h"

namespace ms_cast_v3 {
namespace {

constexpr char kOp[] = "ModV3";
constexpr uint64_t kLeastElementsPerCore = 1024;

// For each lane; 0 for a type that ModV3 does not take.
uint32_t ScratchBytes(int64_t type) {
#define MS_CAST_V3_ROW(name) \
  if (type == static_cast<int64_t>(DType::name)) return ModPlan<DType::name>::kScratchBytes;
  MS_CAST_V3_MOD_TYPES(MS_CAST_V3_ROW)
#undef MS_CAST_V3_ROW
  return 0;
}

// Shapes are aligned at their last axes, and count as 1 before their first.
int64_t LengthFromEnd(const gert::Shape& shape, size_t from_end) {
  return from_end < shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - 1 - from_end) : 1;
}

bool BroadcastsTo(const gert::Shape& divisor, const gert::Shape& dividend) {
  for (size_t from_end = 0; from_end < divisor.GetDimNum(); ++from_end) {
    const int64_t length = LengthFromEnd(divisor, from_end);
    if (length != 1 && length != LengthFromEnd(dividend, from_end)) return false;
  }
  return true;
}

void MergeAxes(const gert::Shape& dividend, const gert::Shape& divisor, BroadcastLayout* layout) {
  layout->elements = 1;
  for (size_t from_end = 0; from_end < dividend.GetDimNum(); ++from_end) {
    const auto length = static_cast<uint64_t>(LengthFromEnd(dividend, from_end));
    if (length == 1) continue;
    const bool broadcast = LengthFromEnd(divisor, from_end) == 1;
    if (layout->rank == 0 || broadcast != (layout->strides[layout->rank - 1] == 0)) {
      layout->shape[layout->rank] = 1;
      layout->strides[layout->rank++] = broadcast ? 0 : layout->elements;
    }
    layout->shape[layout->rank - 1] *= length;
    if (!broadcast) layout->elements *= length;
  }
  std::reverse(layout->shape, layout->shape + layout->rank);
  std::reverse(layout->strides, layout->strides + layout->rank);
}

// Chooses the rows, and the staging buffer that suits tiles of up to `tile` elements.
void PlanStaging(uint64_t tile, uint32_t element_bytes, BroadcastLayout* layout) {
  uint64_t row_elements = 1;
  uint64_t divisors_per_row = 1;
  uint32_t axis = layout->rank - 1;
  for (; axis > 0 && row_elements * layout->shape[axis] < tile; --axis) {
    row_elements *= layout->shape[axis];
    if (layout->strides[axis] != 0) divisors_per_row *= layout->shape[axis];
  }
  layout->row_axis = axis;

  // A tile may begin and end within a row. Along a broadcast axis, a slab's rows are all alike.
  const uint64_t distinct_rows = layout->strides[axis] == 0 ? 2 : tile / row_elements + 2;
  const uint64_t block = kBlockBytes / element_bytes;
  const uint64_t two_padded_runs = distinct_rows * divisors_per_row + 2 * block;
  const uint64_t staged = std::min(two_padded_runs, layout->elements);
  layout->staging_elements = static_cast<uint32_t>((staged + block - 1) / block * block);
  const uint64_t most_repeats = tile * sizeof(int32_t) / kRepeatBytes;
  layout->table_slack = static_cast<uint32_t>(kRepeatBytes + most_repeats * kBlockBytes);
}

// The staging buffer is sized for the largest tile that could fit without it.
ge::graphStatus PlanBroadcast(gert::TilingContext* context, Workload work, ModTiling* tiling) {
  work.buffer_bytes_per_lane += sizeof(float);  // Each lane's number.
  if (PlanTiles(kOp, context, work, &tiling->tiles) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  BroadcastLayout* layout = &tiling->broadcast;
  PlanStaging(tiling->tiles.tile_elements, work.input_bytes, layout);
  const uint32_t buffers = layout->elements <= layout->staging_elements ? 1 : kQueueBuffers;
  const uint32_t widened_bytes = work.input_bytes == 1 ? 2 : 0;  // Bytes are gathered as half.
  work.fixed_buffer_bytes +=
      layout->staging_elements * (buffers * work.input_bytes + widened_bytes) + layout->table_slack;
  return PlanTiles(kOp, context, work, &tiling->tiles);
}

}  // namespace

ge::graphStatus TileModV3(gert::TilingContext* context) {
  if (context == nullptr) return RefuseTiling(kOp, "no context");
  const auto* x1 = context->GetInputDesc(0);
  const auto* x2 = context->GetInputDesc(1);
  const auto* y = context->GetOutputDesc(0);
  const auto* x1_shape = context->GetInputShape(0);
  const auto* x2_shape = context->GetInputShape(1);
  const auto* y_shape = context->GetOutputShape(0);
  auto* tiling = context->GetTilingData<ModTiling>();
  if (!x1 || !x2 || !y || !x1_shape || !x2_shape || !y_shape || !tiling) {
    return RefuseTiling(kOp, "the context lacks a tensor or room for tiling data");
  }

  const ge::DataType type = x1->GetDataType();
  if (ScratchBytes(type) == 0 || x2->GetDataType() != type || y->GetDataType() != type) {
    return RefuseTiling(kOp, "x1, x2 and y must all have one type that ModV3 takes");
  }
  const gert::Shape& dividend = x1_shape->GetStorageShape();
  const gert::Shape& divisor = x2_shape->GetStorageShape();
  const int64_t elements = dividend.GetShapeSize();
  if (elements < 0 || elements != y_shape->GetStorageShape().GetShapeSize()) {
    return RefuseTiling(kOp, "x1 and y must have the same, known number of elements");
  }
  if (dividend.GetDimNum() > kMostAxes) return RefuseTiling(kOp, "x1 has more than 8 axes");
  if (!BroadcastsTo(divisor, dividend)) {
    return RefuseTiling(kOp, "x2 must broadcast to the shape of x1");
  }

  // The result replaces x1. Only a divisor of the same shape is double-buffered beside it.
  const bool same_shape = elements == 0 || divisor.GetShapeSize() == elements;
  const uint32_t vectors = kQueueBuffers + (same_shape ? kQueueBuffers : 1);
  Workload work = {};
  work.elements = static_cast<uint64_t>(elements);
  work.input_bytes = work.output_bytes = static_cast<uint32_t>(FindType(type)->bytes);
  work.buffer_bytes_per_lane = vectors * work.input_bytes + ScratchBytes(type);
  work.fixed_buffer_bytes = kMaskBytes;
  work.least_elements_per_core = kLeastElementsPerCore;

  *tiling = ModTiling();
  if (same_shape || divisor.GetShapeSize() == 1) {
    if (PlanTiles(kOp, context, work, &tiling->tiles) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
    return context->SetTilingKey(same_shape ? MS_CAST_V3_KEY_SAME_SHAPE_DIVISOR
                                            : MS_CAST_V3_KEY_SCALAR_DIVISOR);
  }
  MergeAxes(dividend, divisor, &tiling->broadcast);
  if (PlanBroadcast(context, work, tiling) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  return context->SetTilingKey(MS_CAST_V3_KEY_BROADCAST_DIVISOR);
}

}  // namespace ms_cast_v3
