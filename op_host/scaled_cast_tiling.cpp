// Tiling of ScaledCast: checks the call, tells the scale's forms apart, and splits x.
#include "../op_kernel/scaled_cast/plan.h"
#include "../op_proto/type_queries.h"
#include "operand_tiling.h"
#include "tiling.h"

namespace ms_cast_v3 {
namespace {

constexpr char kOp[] = "ScaledCast";
constexpr uint64_t kLeastElementsPerCore = 1024;
constexpr uint64_t kShortestRun = 32;  // Gather is cheaper than a walk over shorter ones.

enum AttributeIndex : size_t { kDstType, kSrcType, kBlockRows, kBlockColumns, kSaturate };

struct PairPlan {
  DType src;
  DType stored;
  DType dst;
  uint32_t scratch_bytes;
};

// Null if there is no kernel for these CANN type numbers.
const PairPlan* FindPlan(int64_t src, int64_t stored, int64_t dst) {
#define MS_CAST_V3_ROW(from, to)                        \
  {DType::from, Carrier<DType::from>::kType, DType::to, \
   ScaledCastPlan<DType::from, DType::to>::kScratchBytes},
  static const PairPlan kRows[] = {MS_CAST_V3_SCALED_CASTS(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
  for (const PairPlan& row : kRows) {
    if (static_cast<int64_t>(row.src) == src && static_cast<int64_t>(row.stored) == stored &&
        static_cast<int64_t>(row.dst) == dst) {
      return &row;
    }
  }
  return nullptr;
}

RunLayout RunsOfBroadcast(const MergedAxes& merged) {
  RunLayout layout = {};
  layout.rank = merged.rank;
  layout.scales = merged.operand_elements;
  for (uint32_t i = 0; i < merged.rank; ++i) {
    const MergedAxes::Axis& axis = merged.axes[i];
    layout.axes[i] = {axis.length, axis.stride == 0 ? axis.length : 1, axis.stride};
  }
  return layout;
}

RunLayout RunsOfBlocks(const gert::Shape& scale, const gert::Shape& x, BlockShape block) {
  RunLayout layout = {};
  layout.rank = static_cast<uint32_t>(x.GetDimNum());
  layout.scales = 1;
  for (uint32_t i = 0; i < layout.rank; ++i) {
    const auto length = static_cast<uint64_t>(LengthFromEnd(x, i));
    const auto scales = static_cast<uint64_t>(LengthFromEnd(scale, i));
    const auto span = static_cast<uint64_t>(i == 0 ? block.columns : i == 1 ? block.rows : 1);
    layout.axes[i] = {length, std::min(span, length), scales == 1 ? 0 : layout.scales};
    layout.scales *= scales;
  }
  return layout;
}

// Only the kernel knows whether y's address lets every repeat have one scale, so it gets a tile
// size for each case. It needs a compact vector, and one of kFineLanes copies of that.
ge::graphStatus PlanRuns(gert::TilingContext* context, Workload work, ScaledCastTiling* tiling) {
  RunLayout& layout = tiling->runs;
  const uint64_t ends = layout.axes[0].length | layout.axes[0].block | kCoarseLanes;
  layout.granule = static_cast<uint32_t>(ends & ~(ends - 1));
  work.fixed_buffer_bytes += kRunFixedBytes + kMostScaledLanes / kFineLanes * sizeof(float);
  work.least_block_elements = kCoarseLanes;
  work.buffer_bytes_per_lane += sizeof(float) * kFineLanes / kCoarseLanes;
  if (PlanTiles(kOp, context, work, &tiling->tiles) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  layout.coarse_tile_elements = tiling->tiles.tile_elements;
  work.buffer_bytes_per_lane += sizeof(float) - sizeof(float) * kFineLanes / kCoarseLanes;
  return PlanTiles(kOp, context, work, &tiling->tiles);
}

// Returns the tiling key, or 0.
uint64_t PlanScale(gert::TilingContext* context, Workload work, const gert::Shape& scale,
                   const gert::Shape& x, BlockShape block, ScaledCastTiling* tiling) {
  const auto key_if = [](ge::graphStatus status, uint64_t key) {
    return status == ge::GRAPH_SUCCESS ? key : 0;
  };
  if (work.elements == 0 || scale.GetShapeSize() == x.GetShapeSize()) {
    work.buffer_bytes_per_lane += kQueueBuffers * sizeof(float);
    return key_if(PlanTiles(kOp, context, work, &tiling->tiles), MS_CAST_V3_KEY_SAME_SHAPE_SCALE);
  }
  if (block.IsUsed()) {
    tiling->runs = RunsOfBlocks(scale, x, block);
  } else {
    const MergedAxes merged = MergeAxes(scale, x);
    if (merged.rank > 1 && (merged.axes[0].stride != 0 || merged.axes[0].length < kShortestRun)) {
      work.buffer_bytes_per_lane += sizeof(float);
      return key_if(PlanBroadcast(kOp, context, work, merged, sizeof(float), &tiling->tiles,
                                  &tiling->broadcast),
                    MS_CAST_V3_KEY_BROADCAST_SCALE);
    }
    tiling->runs = RunsOfBroadcast(merged);
  }
  return key_if(PlanRuns(context, work, tiling), MS_CAST_V3_KEY_SCALE_IN_RUNS);
}

}  // namespace

ge::graphStatus TileScaledCast(gert::TilingContext* context) {
  if (context == nullptr) return RefuseTiling(kOp, "no context");
  const auto* x = context->GetInputDesc(0);
  const auto* scale = context->GetInputDesc(1);
  const auto* y = context->GetOutputDesc(0);
  const auto* x_shapes = context->GetInputShape(0);
  const auto* scale_shapes = context->GetInputShape(1);
  const auto* y_shapes = context->GetOutputShape(0);
  const auto* attributes = context->GetAttrs();
  auto* tiling = context->GetTilingData<ScaledCastTiling>();
  if (!x || !scale || !y || !x_shapes || !scale_shapes || !y_shapes || !attributes || !tiling) {
    return RefuseTiling(kOp, "the context lacks a tensor, the attributes or room for tiling data");
  }

  const int64_t src_type = AttributeOr(*attributes, kSrcType, int64_t{-1});
  const int64_t stored = x->GetDataType();
  const int64_t dst_type = y->GetDataType();
  const PairPlan* plan = FindPlan(src_type == -1 ? stored : src_type, stored, dst_type);
  if (plan == nullptr || scale->GetDataType() != static_cast<ge::DataType>(DType::kFloat32)) {
    return RefuseTiling(kOp, "x, src_type, scale or y has a type that ScaledCast does not take");
  }
  if (AttributeOr(*attributes, kDstType, dst_type) != dst_type) {
    return RefuseTiling(kOp, "dst_type is not the type of y");
  }
  const gert::Shape& x_shape = x_shapes->GetStorageShape();
  const gert::Shape& scale_shape = scale_shapes->GetStorageShape();
  const int64_t elements = x_shape.GetShapeSize();
  if (elements < 0 || elements != y_shapes->GetStorageShape().GetShapeSize()) {
    return RefuseTiling(kOp, "x and y must have the same, known number of elements");
  }
  if (x_shape.GetDimNum() > kMaxRank) return RefuseTiling(kOp, "x has more than 8 axes");
  const BlockShape block = {AttributeOr(*attributes, kBlockRows, int64_t{1}),
                            AttributeOr(*attributes, kBlockColumns, int64_t{1})};
  // CANN gives a tensor of rank 0 one axis, so a single scale fits whatever its rank.
  const bool single = !block.IsUsed() && scale_shape.GetShapeSize() == 1;
  if (!single && !ScaleFits(scale_shape, x_shape, block)) {
    return RefuseTiling(kOp, "scale must broadcast to x, or hold one value for each block of it");
  }

  Workload work = {};
  work.elements = static_cast<uint64_t>(elements);
  work.input_bytes = static_cast<uint32_t>(InfoOf(plan->src).bytes);
  work.output_bytes = static_cast<uint32_t>(InfoOf(plan->dst).bytes);
  work.buffer_bytes_per_lane =
      kQueueBuffers * (work.input_bytes + work.output_bytes) + plan->scratch_bytes;
  work.fixed_buffer_bytes = kScaledMaskBytes + kScratchSlackBytes;
  work.least_elements_per_core = kLeastElementsPerCore;
  work.most_tile_elements = kMostScaledLanes;

  *tiling = ScaledCastTiling();
  tiling->src_type = static_cast<int32_t>(plan->src);
  tiling->saturate = AttributeOr(*attributes, kSaturate, false);
  const uint64_t key = PlanScale(context, work, scale_shape, x_shape, block, tiling);
  if (key == 0) return ge::GRAPH_FAILED;
  if (tiling->tiles.tile_elements < kGeneralPieces * kLaneQuantum) {
    return RefuseTiling(kOp, "the platform reports too small a unified buffer");
  }
  return context->SetTilingKey(key);
}

}  // namespace ms_cast_v3
