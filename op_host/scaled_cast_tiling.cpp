// Tiling of ScaledCast: checks the call, tells the scale's forms apart, and splits x.
#include "../op_kernel/scaled_cast/plan.h"
#include "../op_proto/type_queries.h"
#include "operand_tiling.h"
#include "tiling.h"

namespace ms_cast_v3 {
namespace {

constexpr char kOp[] = "ScaledCast";
constexpr uint64_t kLeastElementsPerCore = 1024;
// Where runs have no step, gathering each lane's scale is cheaper than a walk over shorter ones.
constexpr uint64_t kShortestRun = 256;
// A walk over fewer steps is done before Gather would be set up.
constexpr uint64_t kFewestGatheredSteps = 128;
constexpr uint64_t kLanesPerBatchedStep = 12;  // So a batch takes under a tenth of the buffer.
constexpr uint64_t kLongestStride = 16;        // The kernel skips tiles one at a time.
constexpr uint32_t kMarkBytes = 2 * sizeof(int16_t);  // A lane's sign and zero mark.
constexpr uint32_t kMarkSlackBytes = kRepeatBytes;
constexpr uint32_t kBankCycleBytes = 2 * kRepeatBytes;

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

uint64_t CeilDiv(uint64_t value, uint64_t divisor) { return (value + divisor - 1) / divisor; }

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

// The longest step that divides every run, or 0. A ragged end would put lanes out of step.
uint32_t StepOf(const RunLayout& layout, uint64_t elements) {
  if (layout.scales == 1) return kLongestStep;
  const uint64_t ends = layout.axes[0].length | layout.axes[0].block | kLongestStep;
  const auto step = static_cast<uint32_t>(ends & ~(ends - 1));
  return step >= kShortestStep && elements % kBlockBytes == 0 ? step : 0;
}

// Sees the steps as a tensor to which the scale broadcasts: an axis of blocks becomes two, of which
// the scale runs along the outer. Fails if a partial block lies anywhere but at the very end.
bool StepsAsBroadcast(const RunLayout& layout, uint64_t elements, MergedAxes* merged) {
  int64_t steps[kMaxRank];
  int64_t scales[kMaxRank];
  size_t first = kMaxRank;
  uint64_t spanned = 1;
  for (uint32_t i = 0; i < layout.rank; ++i) {
    const RunLayout::Axis& axis = layout.axes[i];
    const uint64_t shared = axis.stride == 0 ? axis.length : axis.block;
    spanned *= axis.length;
    if (axis.length % shared != 0 && spanned != elements) return false;
    const uint64_t lengths[] = {i == 0 ? shared / layout.step : shared,
                                CeilDiv(axis.length, shared)};
    for (int outer = 0; outer < 2; ++outer) {
      if (lengths[outer] == 1) continue;
      if (first == 0) return false;
      steps[--first] = static_cast<int64_t>(lengths[outer]);
      scales[first] = outer ? steps[first] : 1;
    }
  }
  *merged = MergeAxes(ShapeView{scales + first, kMaxRank - first},
                      ShapeView{steps + first, kMaxRank - first});
  return true;
}

uint64_t LargestShare(const TilePlan& plan) {
  return (plan.blocks_per_core + 2) * plan.block_elements;
}

// The walk's window, and its scale for every so many lanes, in whole repeats.
uint32_t WalkBytes(uint32_t tile, uint32_t step) {
  return kScaleWindow * sizeof(float) + tile / step * sizeof(float) + kRepeatBytes;
}

// The tile where each step has one scale, and the batches in which those are gathered.
ge::graphStatus PlanSteps(gert::TilingContext* context, Workload work, ScaledCastTiling* tiling) {
  RunLayout& layout = tiling->runs;
  const uint32_t step = layout.step;
  const uint32_t row_bytes = std::max(step / kShortestStep, kLeastStepBlocks) * kBlockBytes;
  work.buffer_bytes_per_lane += row_bytes / step;
  work.fixed_buffer_bytes += kSpreadSteps * row_bytes;
  TilePlan plan;
  if (PlanTiles(kOp, context, work, &plan) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;

  const uint64_t steps_per_core = LargestShare(plan) / step;
  MergedAxes merged;
  uint32_t quantum = kLaneQuantum;
  if (layout.scales > 1 && steps_per_core >= kFewestGatheredSteps &&
      StepsAsBroadcast(layout, work.elements, &merged)) {
    const uint64_t wanted = std::min(plan.tile_elements / kLanesPerBatchedStep, steps_per_core);
    const auto batch = static_cast<uint32_t>(CeilDiv(wanted, kLaneQuantum) * kLaneQuantum);
    tiling->operand.tiles.elements = work.elements / step;
    tiling->operand.tiles.tile_elements = batch;
    // A step has its scale, its number and two marks of 32 bits.
    work.fixed_buffer_bytes +=
        batch * 4 * sizeof(int32_t) +
        PlanStaging(merged, batch, sizeof(float), &tiling->operand.broadcast);
    // Each tile's scales start a block of the batch.
    quantum = std::max<uint32_t>(quantum, step * kBlockBytes / sizeof(float));
  } else {
    work.fixed_buffer_bytes += 3 * WalkBytes(plan.tile_elements, step);  // With the two marks.
  }
  if (PlanTiles(kOp, context, work, &plan) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  layout.stepped_tile_elements = plan.tile_elements / quantum * quantum;
  return ge::GRAPH_SUCCESS;
}

// Only the kernel knows whether y's address keeps the cores' cuts in step, so it also gets a tile
// with a scale for each lane.
ge::graphStatus PlanRuns(gert::TilingContext* context, Workload work, ScaledCastTiling* tiling) {
  tiling->runs.step = StepOf(tiling->runs, work.elements);
  work.least_block_elements = kLongestStep;
  if (tiling->runs.step != 0 && PlanSteps(context, work, tiling) != ge::GRAPH_SUCCESS) {
    return ge::GRAPH_FAILED;
  }
  work.buffer_bytes_per_lane += sizeof(float) + kMarkBytes;
  work.fixed_buffer_bytes += WalkBytes(kMostScaledLanes, kShortestStep);
  return PlanTiles(kOp, context, work, &tiling->tiles);
}

uint64_t GreatestCommonDivisor(uint64_t a, uint64_t b) {
  return b == 0 ? a : GreatestCommonDivisor(b, a % b);
}

// The tile that leaves a core the least work, where gathering its scales costs as much as two
// tiles.
Recurrence PlanRecurrence(const TilePlan& plan, uint64_t period) {
  Recurrence best = {};
  uint64_t least_work = 3 * CeilDiv(LargestShare(plan), plan.tile_elements);
  for (uint32_t tile = plan.tile_elements; tile > plan.tile_elements / 3; tile -= kBlockBytes) {
    const uint64_t stride = period / GreatestCommonDivisor(period, tile);
    const uint64_t work = CeilDiv(LargestShare(plan), tile) + 2 * stride;
    if (stride <= kLongestStride && work < least_work) {
      best = {period, tile, static_cast<uint32_t>(stride)};
      least_work = work;
    }
  }
  return best;
}

ge::graphStatus PlanGathered(gert::TilingContext* context, Workload work, const MergedAxes& merged,
                             ScaledCastTiling* tiling) {
  BroadcastLayout& layout = tiling->operand.broadcast;
  work.buffer_bytes_per_lane += sizeof(float) + kMarkBytes + kOperandScratchBytes -
                                std::min(kOperandScratchBytes, tiling->scratch_bytes);
  tiling->scratch_bytes = std::max(kOperandScratchBytes, tiling->scratch_bytes);
  work.fixed_buffer_bytes += kBankCycleBytes;
  if (PlanBroadcast(kOp, context, work, merged, sizeof(float), &tiling->tiles, &layout) !=
      ge::GRAPH_SUCCESS) {
    return ge::GRAPH_FAILED;
  }
  // The gathered scales follow the staging buffer, which must not move them to other banks.
  const uint32_t staging_bytes = StagingBytes(layout, sizeof(float));
  layout.table_slack += (kBankCycleBytes - staging_bytes % kBankCycleBytes) % kBankCycleBytes;
  tiling->operand.tiles = tiling->tiles;
  const MergedAxes::Axis& outermost = merged.axes[merged.rank - 1];
  if (outermost.stride == 0) {
    tiling->recurrence = PlanRecurrence(tiling->tiles, work.elements / outermost.length);
  }
  return ge::GRAPH_SUCCESS;
}

// Returns the tiling key, or 0.
uint64_t PlanScale(gert::TilingContext* context, Workload work, const gert::Shape& scale,
                   const gert::Shape& x, BlockShape block, ScaledCastTiling* tiling) {
  const auto key_if = [](ge::graphStatus status, uint64_t key) {
    return status == ge::GRAPH_SUCCESS ? key : 0;
  };
  if (work.elements == 0 || scale.GetShapeSize() == x.GetShapeSize()) {
    work.buffer_bytes_per_lane += kQueueBuffers * sizeof(float) + kMarkBytes;
    const ge::graphStatus status = PlanTiles(kOp, context, work, &tiling->tiles);
    tiling->operand.tiles = tiling->tiles;
    return key_if(status, MS_CAST_V3_KEY_SAME_SHAPE_SCALE);
  }
  if (block.IsUsed()) {
    tiling->runs = RunsOfBlocks(scale, x, block);
  } else {
    const MergedAxes merged = MergeAxes(scale, x);
    const RunLayout runs = RunsOfBroadcast(merged);
    if (runs.axes[0].block < kShortestRun && StepOf(runs, work.elements) == 0) {
      return key_if(PlanGathered(context, work, merged, tiling), MS_CAST_V3_KEY_BROADCAST_SCALE);
    }
    tiling->runs = runs;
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
  work.fixed_buffer_bytes = kScaledMaskBytes + kScratchSlackBytes + kMarkSlackBytes;
  work.least_elements_per_core = kLeastElementsPerCore;
  work.most_tile_elements = kMostScaledLanes;

  *tiling = ScaledCastTiling();
  tiling->scratch_bytes = plan->scratch_bytes;
  tiling->src_type = static_cast<int32_t>(plan->src);
  tiling->saturate = AttributeOr(*attributes, kSaturate, false);
  const uint64_t key = PlanScale(context, work, scale_shape, x_shape, block, tiling);
  if (key == 0) return ge::GRAPH_FAILED;
  const uint32_t stepped_tile = tiling->runs.step != 0 ? tiling->runs.stepped_tile_elements : ~0U;
  if (std::min(tiling->tiles.tile_elements, stepped_tile) < kGeneralPieces * kLaneQuantum) {
    return RefuseTiling(kOp, "the platform reports too small a unified buffer");
  }
  return context->SetTilingKey(key);
}

}  // namespace ms_cast_v3
