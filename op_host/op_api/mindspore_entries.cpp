// What MindSpore's ops.Custom calls. PyNative passes nothing but tensors, so each set of options
// has an entry of its own, aclnnCastV3_<default|mode>[_saturate](x, y), which takes dstType from y.
// ms_cast_v3/_core/entries.py writes their headers.
#include <cstdint>
#include <vector>

#include "../../op_kernel/op_table.h"
#include "aclnn_cast_v3.h"
#include "checks.h"
#include "entry.h"
#include "plan.h"

// The table spells modes as strings, which cannot be pasted into a name but can make a label.
#define MS_CAST_V3_EXPORT(result, function, symbol, parameters)                      \
  __attribute__((visibility("default"))) result function parameters __asm__(symbol); \
  result function parameters

// MindSpore asks <entry>InferShape for the output's shape, which is the first input's. A graph
// asks before Python has checked the call, with null lists if no argument was a tensor.
#define MS_CAST_V3_SHAPE_HOOK(id, entry)                                      \
  MS_CAST_V3_EXPORT(std::vector<int64_t>, id##InferShape, entry "InferShape", \
                    (int* ranks, int64_t** shapes, void*)) {                  \
    if (ranks == nullptr || shapes == nullptr) return {};                     \
    return std::vector<int64_t>(shapes[0], shapes[0] + ranks[0]);             \
  }

#define MS_CAST_V3_CAST_ENTRY(id, entry, mode, saturate)                               \
  MS_CAST_V3_EXPORT(                                                                   \
      aclnnStatus, id##First, entry "GetWorkspaceSize",                                \
      (const aclTensor* x, aclTensor* y, uint64_t* size, aclOpExecutor** executor)) {  \
    return CastToOutputType(x, Rounding::mode, saturate, y, size, executor);           \
  }                                                                                    \
  MS_CAST_V3_EXPORT(                                                                   \
      aclnnStatus, id##Second, entry,                                                  \
      (void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream)) { \
    return aclnnCastV3WithOptions(workspace, size, executor, stream);                  \
  }                                                                                    \
  MS_CAST_V3_SHAPE_HOOK(id, entry)

#define MS_CAST_V3_CAST_ENTRIES(mode, name, token, rule)               \
  MS_CAST_V3_CAST_ENTRY(mode##Plain, "aclnnCastV3_" name, mode, false) \
  MS_CAST_V3_CAST_ENTRY(mode##Saturate, "aclnnCastV3_" name "_saturate", mode, true)

namespace ms_cast_v3 {
namespace {

aclnnStatus CastToOutputType(const aclTensor* x, Rounding mode, bool saturate, const aclTensor* y,
                             uint64_t* workspace_size, aclOpExecutor** executor) {
  const int64_t dst_type = y == nullptr ? op::DataType::DT_UNDEFINED : y->GetDataType();
  return aclnnCastV3WithOptionsGetWorkspaceSize(x, dst_type, static_cast<int64_t>(mode), saturate,
                                                y, workspace_size, executor);
}

}  // namespace

MS_CAST_V3_CAST_ENTRIES(kDefault, "default", default, kDefault)
MS_CAST_V3_ROUND_MODES(MS_CAST_V3_CAST_ENTRIES)
MS_CAST_V3_SHAPE_HOOK(Mod, "aclnnModV3Tensor")
MS_CAST_V3_SHAPE_HOOK(Float64, "aclnnCastV3_float64")

// For fmod's promotion: any type to float64, or float64 to any float.
#pragma GCC visibility push(default)
extern "C" {

aclnnStatus aclnnCastV3_float64GetWorkspaceSize(const aclTensor* x, aclTensor* y,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
  L2_DFX_PHASE_1(aclnnCastV3_float64, DFX_IN(x), DFX_OUT(y));
  return FirstPhase("CastV3", workspaceSize, executor, [&](Plan& plan) {
    RequireNotNull(x, "x");
    RequireNotNull(y, "y");
    RequireReadable(x, "x");
    RequireWritable(y, "y", x, "x");
    if (TypeOf(y).kind != Kind::kFloat) Refuse("y must have a float type");
    if (x->IsEmpty()) return;
    const aclTensor* source = plan.Read(x);
    plan.Write(y, [&](const aclTensor* dense) { plan.Cast(source, dense); });
  });
}

MS_CAST_V3_SECOND_PHASE(aclnnCastV3_float64)
}
#pragma GCC visibility pop

}  // namespace ms_cast_v3
