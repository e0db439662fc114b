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

// MindSpore asks <entry>InferShape for the output's shape, which is the first input's. A graph
// asks before Python has checked the call, with null lists if no argument was a tensor.
#define MS_CAST_V3_SHAPE_HOOK(entry)                                            \
  std::vector<int64_t> entry##InferShape(int* ranks, int64_t** shapes, void*) { \
    if (ranks == nullptr || shapes == nullptr) return {};                       \
    return std::vector<int64_t>(shapes[0], shapes[0] + ranks[0]);               \
  }

#define MS_CAST_V3_CAST_ENTRY(entry, mode, saturate)                                               \
  aclnnStatus entry##GetWorkspaceSize(const aclTensor* x, aclTensor* y, uint64_t* size,            \
                                      aclOpExecutor** executor) {                                  \
    return CastToOutputType(x, Rounding::mode, saturate, y, size, executor);                       \
  }                                                                                                \
  aclnnStatus entry(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) { \
    return aclnnCastV3WithOptions(workspace, size, executor, stream);                              \
  }                                                                                                \
  MS_CAST_V3_SHAPE_HOOK(entry)

#define MS_CAST_V3_CAST_ENTRIES(mode, name, token, rule)  \
  MS_CAST_V3_CAST_ENTRY(aclnnCastV3_##token, mode, false) \
  MS_CAST_V3_CAST_ENTRY(aclnnCastV3_##token##_saturate, mode, true)

namespace ms_cast_v3 {
namespace {

aclnnStatus CastToOutputType(const aclTensor* x, Rounding mode, bool saturate, const aclTensor* y,
                             uint64_t* workspace_size, aclOpExecutor** executor) {
  const int64_t dst_type = y == nullptr ? op::DataType::DT_UNDEFINED : y->GetDataType();
  return aclnnCastV3WithOptionsGetWorkspaceSize(x, dst_type, static_cast<int64_t>(mode), saturate,
                                                y, workspace_size, executor);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

MS_CAST_V3_CAST_ENTRIES(kDefault, "default", default, kDefault)
MS_CAST_V3_ROUND_MODES(MS_CAST_V3_CAST_ENTRIES)
MS_CAST_V3_SHAPE_HOOK(aclnnModV3Tensor)
MS_CAST_V3_SHAPE_HOOK(aclnnCastV3_float64)

// For fmod's promotion: any type to float64, or float64 to any float.
aclnnStatus aclnnCastV3_float64GetWorkspaceSize(const aclTensor* x, aclTensor* y,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
  MS_CAST_V3_FIRST_PHASE(aclnnCastV3_float64, y, x);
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
