// What MindSpore's ops.Custom calls. PyNative passes nothing but tensors, so each set of options
// has an entry of its own, which takes dstType from y:
//   aclnnCastV3_<default|mode|FP8 format>[_saturate](x, y)
//   aclnnScaledCast_<default|FP8 format>[_saturate](x, scale, block, y)
// `block` is never read; its shape is [0, rows, columns]. ms_cast_v3/_core/entries.py writes the
// headers.
#include <cstdint>
#include <vector>

#include "../../op_kernel/op_table.h"
#include "casts.h"
#include "checks.h"
#include "entry.h"

// MindSpore asks <entry>InferShape for the output's shape, which is the first input's. A graph
// asks before Python has checked the call, with null lists if no argument was a tensor.
#define MS_CAST_V3_SHAPE_HOOK(entry)                                            \
  std::vector<int64_t> entry##InferShape(int* ranks, int64_t** shapes, void*) { \
    if (ranks == nullptr || shapes == nullptr) return {};                       \
    return std::vector<int64_t>(shapes[0], shapes[0] + ranks[0]);               \
  }

#define MS_CAST_V3_CAST_ENTRY(entry, mode, saturate, src_type)                                   \
  aclnnStatus entry##GetWorkspaceSize(const aclTensor* x, aclTensor* y, uint64_t* workspaceSize, \
                                      aclOpExecutor** executor) {                                \
    MS_CAST_V3_FIRST_PHASE(entry, y, x);                                                         \
    return CastToOutputType(x, {AsInt64(mode), saturate, AsInt64(src_type)}, y, workspaceSize,   \
                            executor);                                                           \
  }                                                                                              \
  MS_CAST_V3_SECOND_PHASE(entry)                                                                 \
  MS_CAST_V3_SHAPE_HOOK(entry)

#define MS_CAST_V3_SCALED_ENTRY(entry, saturate, src_type)                                   \
  aclnnStatus entry##GetWorkspaceSize(const aclTensor* x, const aclTensor* scale,            \
                                      const aclTensor* block, aclTensor* y,                  \
                                      uint64_t* workspaceSize, aclOpExecutor** executor) {   \
    MS_CAST_V3_FIRST_PHASE(entry, y, x, scale, block);                                       \
    return ScaleToOutputType(x, scale, block, AsInt64(src_type), saturate, y, workspaceSize, \
                             executor);                                                      \
  }                                                                                          \
  MS_CAST_V3_SECOND_PHASE(entry)                                                             \
  MS_CAST_V3_SHAPE_HOOK(entry)

#define MS_CAST_V3_MODE_ENTRIES(mode, name, token, rule)                      \
  MS_CAST_V3_CAST_ENTRY(aclnnCastV3_##token, Rounding::mode, false, kOwnType) \
  MS_CAST_V3_CAST_ENTRY(aclnnCastV3_##token##_saturate, Rounding::mode, true, kOwnType)

#define MS_CAST_V3_FORMAT_ENTRIES(type, name, token, carrier)                                  \
  MS_CAST_V3_CAST_ENTRY(aclnnCastV3_##token, Rounding::kDefault, false, DType::type)           \
  MS_CAST_V3_CAST_ENTRY(aclnnCastV3_##token##_saturate, Rounding::kDefault, true, DType::type) \
  MS_CAST_V3_SCALED_ENTRY(aclnnScaledCast_##token, false, DType::type)                         \
  MS_CAST_V3_SCALED_ENTRY(aclnnScaledCast_##token##_saturate, true, DType::type)

namespace ms_cast_v3 {
namespace {

template <typename Enumeration>
constexpr int64_t AsInt64(Enumeration value) {
  return static_cast<int64_t>(value);
}

aclnnStatus CastToOutputType(const aclTensor* x, const CastAttributes& options, const aclTensor* y,
                             uint64_t* workspace_size, aclOpExecutor** executor) {
  return FirstPhase("CastV3", workspace_size, executor, [&](Plan& plan) {
    RequireNotNull(y, "y");
    PlanCast(plan, x, y->GetDataType(), options, y);
  });
}

aclnnStatus ScaleToOutputType(const aclTensor* x, const aclTensor* scale, const aclTensor* block,
                              int64_t src_type, bool saturate, const aclTensor* y,
                              uint64_t* workspace_size, aclOpExecutor** executor) {
  return FirstPhase("ScaledCast", workspace_size, executor, [&](Plan& plan) {
    RequireNotNull(block, "block");
    RequireNotNull(y, "y");
    const op::Shape& sides = block->GetViewShape();
    if (sides.GetDimNum() != 3)
      Refuse("block has shape " + Describe(sides) + ", not [0, rows, columns]");
    PlanScaledCast(plan, x, scale, y->GetDataType(),
                   {src_type, sides.GetDim(1), sides.GetDim(2), saturate}, y);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

MS_CAST_V3_MODE_ENTRIES(kDefault, "default", default, kDefault)
MS_CAST_V3_ROUND_MODES(MS_CAST_V3_MODE_ENTRIES)
MS_CAST_V3_SCALED_ENTRY(aclnnScaledCast_default, false, kOwnType)
MS_CAST_V3_SCALED_ENTRY(aclnnScaledCast_default_saturate, true, kOwnType)
MS_CAST_V3_CARRIED_TYPES(MS_CAST_V3_FORMAT_ENTRIES)
MS_CAST_V3_SHAPE_HOOK(aclnnModV3Tensor)

// For fmod's promotion: any type to float64, or float64 to any float.
aclnnStatus aclnnCastV3_float64GetWorkspaceSize(const aclTensor* x, aclTensor* y,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnCastV3_float64, y, x);
  if (y == nullptr || y->GetDataType() != op::DataType::DT_DOUBLE) {
    return CastToOutputType(x, {}, y, workspaceSize, executor);
  }
  return FirstPhase("CastV3", workspaceSize, executor, [&](Plan& plan) {
    RequireNotNull(x, "x");
    RequireReadable(x, "x");
    RequireWritable(y, "y", x, "x");
    if (x->IsEmpty()) return;
    const aclTensor* source = plan.Read(x);
    plan.Write(y, [&](const aclTensor* dense) { plan.Cast(source, dense); });
  });
}

MS_CAST_V3_SECOND_PHASE(aclnnCastV3_float64)
MS_CAST_V3_SHAPE_HOOK(aclnnCastV3_float64)
}
#pragma GCC visibility pop

}  // namespace ms_cast_v3
