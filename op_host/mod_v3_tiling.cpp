// Tiling of ModV3: checks the call, tells the divisor's forms apart, and splits the dividend.
#include "../op_kernel/mod/plan.h"
#include "../op_proto/type_queries.h"
#include "operand_tiling.h"
#include "tiling.h"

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
  if (dividend.GetDimNum() > kMaxRank) return RefuseTiling(kOp, "x1 has more than 8 axes");
  // CANN gives a tensor of rank 0 one axis, so a single divisor fits whatever its rank.
  if (divisor.GetShapeSize() != 1 && !BroadcastsTo(divisor, dividend)) {
    return RefuseTiling(kOp, "x2 must broadcast to the shape of x1");
  }

  // The result replaces x1. Only a divisor of the same shape is double-buffered beside it.
  const bool same_shape = elements == 0 || divisor.GetShapeSize() == elements;
  const uint32_t vectors = kQueueBuffers + (same_shape ? kQueueBuffers : 1);
  Workload work = {};
  work.elements = static_cast<uint64_t>(elements);
  work.input_bytes = work.output_bytes = static_cast<uint32_t>(FindType(type)->bytes);
  work.buffer_bytes_per_lane = vectors * work.input_bytes + ScratchBytes(type);
  work.fixed_buffer_bytes = kMaskBytes + kScratchSlackBytes;
  work.least_elements_per_core = kLeastElementsPerCore;

  *tiling = ModTiling();
  if (same_shape || divisor.GetShapeSize() == 1) {
    if (PlanTiles(kOp, context, work, &tiling->tiles) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
    return context->SetTilingKey(same_shape ? MS_CAST_V3_KEY_SAME_SHAPE_DIVISOR
                                            : MS_CAST_V3_KEY_SCALAR_DIVISOR);
  }
  if (PlanBroadcast(kOp, context, work, MergeAxes(divisor, dividend), work.input_bytes,
                    &tiling->tiles, &tiling->broadcast) != ge::GRAPH_SUCCESS) {
    return ge::GRAPH_FAILED;
  }
  return context->SetTilingKey(MS_CAST_V3_KEY_BROADCAST_DIVISOR);
}

}  // namespace ms_cast_v3
