// Tiling of CastV3: checks the call, then picks the core split and the tile size.
#include "../op_kernel/cast_plan.h"
#include "../op_proto/type_queries.h"
#include "tiling.h"
#include "tiling_common.h"

namespace ms_cast_v3 {
namespace {

constexpr char kOp[] = "CastV3";

enum AttributeIndex : size_t { kDstType, kRoundMode, kSaturate };

struct PairPlan {
  CastCombination pair;
  uint32_t scratch_bytes;
  uint32_t nearest_scratch_bytes;
};

// Null if there is no binary for these CANN type numbers.
const PairPlan* FindPlan(int64_t src, int64_t dst) {
#define MS_CAST_V3_ROW(from, to, modes)             \
  {{DType::from, DType::to, modes},                 \
   CastPlan<DType::from, DType::to>::kScratchBytes, \
   CastPlan<DType::from, DType::to>::kNearestScratchBytes},
  static const PairPlan kRows[] = {MS_CAST_V3_CAST_BINARIES(MS_CAST_V3_ROW)};
#undef MS_CAST_V3_ROW
  for (const PairPlan& row : kRows) {
    if (row.pair.Is(src, dst)) return &row;
  }
  return nullptr;
}

// A core with a single tile copies in, computes and copies out in turn. Two tiles overlap those,
// and pay for it with twice the calls, of which the paths from a 16-bit float make the most.
void PreferTwoTiles(const CastCombination& pair, TilePlan* plan) {
  const bool many_calls = InfoOf(pair.src).kind == Kind::kFloat && InfoOf(pair.src).bytes == 2;
  const uint64_t least_half = many_calls ? 8192 : 4096;
  const uint64_t half = plan->elements / plan->cores / 2;
  if (half < least_half || half >= plan->tile_elements) return;
  // Shares differ by a few blocks, which must not make a third tile.
  const uint64_t roomy =
      (half + 2 * plan->block_elements) / kLaneQuantum * kLaneQuantum + kLaneQuantum;
  plan->tile_elements = static_cast<uint32_t>(std::min<uint64_t>(plan->tile_elements, roomy));
}

}  // namespace

ge::graphStatus TileCastV3(gert::TilingContext* context) {
  if (context == nullptr) return RefuseTiling(kOp, "no context");
  const auto* x = context->GetInputDesc(0);
  const auto* y = context->GetOutputDesc(0);
  const auto* x_shape = context->GetInputShape(0);
  const auto* y_shape = context->GetOutputShape(0);
  const auto* attributes = context->GetAttrs();
  auto* tiling = context->GetTilingData<CastTiling>();
  if (!x || !y || !x_shape || !y_shape || !attributes || !tiling) {
    return RefuseTiling(kOp, "the context lacks a tensor, the attributes or room for tiling data");
  }

  const PairPlan* plan = FindPlan(x->GetDataType(), y->GetDataType());
  if (plan == nullptr) return RefuseTiling(kOp, "x or y has a type that CastV3 does not take");
  const CastCombination& pair = plan->pair;
  const auto dst_type = static_cast<int64_t>(pair.dst);
  if (AttributeOr(*attributes, kDstType, dst_type) != dst_type) {
    return RefuseTiling(kOp, "dst_type is not the type of y");
  }
  const int64_t mode =
      AttributeOr(*attributes, kRoundMode, static_cast<int64_t>(Rounding::kDefault));
  if (!pair.Takes(mode)) {
    return RefuseTiling(kOp, ("round_mode must be -1 or one of " + pair.ListModes()).c_str());
  }
  const int64_t elements = x_shape->GetStorageShape().GetShapeSize();
  if (elements < 0 || elements != y_shape->GetStorageShape().GetShapeSize()) {
    return RefuseTiling(kOp, "x and y must have the same, known number of elements");
  }

  const CastSpec options = pair.Resolve(mode, AttributeOr(*attributes, kSaturate, false));
  *tiling = CastTiling();
  tiling->round_mode = static_cast<int32_t>(options.mode);
  tiling->saturate = options.saturate;
  tiling->scratch_bytes =
      options.mode == Rounding::kRint ? plan->nearest_scratch_bytes : plan->scratch_bytes;

  Workload work = {};
  work.elements = static_cast<uint64_t>(elements);
  work.input_bytes = static_cast<uint32_t>(InfoOf(pair.src).bytes);
  work.output_bytes = static_cast<uint32_t>(InfoOf(pair.dst).bytes);
  work.buffer_bytes_per_lane =
      kQueueBuffers * (work.input_bytes + work.output_bytes) + tiling->scratch_bytes;
  work.fixed_buffer_bytes = kScratchSlackBytes;
  if (PlanTiles(kOp, context, work, &tiling->tiles) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  PreferTwoTiles(pair, &tiling->tiles);
  return context->SetTilingKey(MS_CAST_V3_KEY_CAST);
}

}  // namespace ms_cast_v3
