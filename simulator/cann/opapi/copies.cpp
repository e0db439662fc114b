// Stand-ins for CANN's built-in copies and casts.
#include <algorithm>
#include <map>
#include <utility>

#include "call.h"
#include "opdev/tensor_view_utils.h"
#include "operators.h"
#include "simulator/cann/runtime/device.h"

using namespace ms_cast_v3::sim;

namespace {

// The 38 pairs of the 310P's built-in Cast, from CANN 8.1's aic-ascend310p-ops-info.json.
bool HasCastOn310P(op::DataType from, op::DataType to) {
  using namespace ge;
  static const std::map<DataType, std::vector<DataType>> kTargets = {
      {DT_FLOAT, {DT_FLOAT16, DT_INT64, DT_INT32, DT_INT16, DT_INT8, DT_UINT8, DT_BOOL}},
      {DT_FLOAT16, {DT_FLOAT, DT_INT32, DT_INT8, DT_UINT8, DT_BOOL}},
      {DT_INT64, {DT_FLOAT, DT_FLOAT16, DT_INT32, DT_UINT8, DT_BOOL}},
      {DT_INT32, {DT_FLOAT, DT_FLOAT16, DT_INT64, DT_INT8, DT_UINT8, DT_BOOL}},
      {DT_INT16, {DT_FLOAT}},
      {DT_INT8, {DT_FLOAT, DT_FLOAT16, DT_INT32, DT_BOOL}},
      {DT_UINT8, {DT_FLOAT, DT_FLOAT16, DT_INT64, DT_INT32}},
      {DT_BOOL, {DT_FLOAT, DT_FLOAT16, DT_INT64, DT_INT32, DT_INT8, DT_UINT8}},
  };
  const auto row = kTargets.find(from);
  return row != kTargets.end() && std::count(row->second.begin(), row->second.end(), to) > 0;
}

// CANN does these on the AI CPU, on both chips.
bool InvolvesFloat64(op::DataType from, op::DataType to) {
  return from == ge::DT_DOUBLE || to == ge::DT_DOUBLE;
}

// CANN copies such a view with Transpose, which has no bfloat16 kernel on the 310P.
bool IsTransposed(const aclTensor* view) {
  int64_t outer = INT64_MAX;
  for (size_t axis = 0; axis < view->GetViewShape().GetDimNum(); ++axis) {
    const int64_t stride = view->GetViewStrides()[axis];
    if (stride == 0 || view->GetViewShape().GetDim(axis) == 1) continue;
    if (std::exchange(outer, stride) < stride) return true;
  }
  return false;
}

Work Expand(const aclTensor* from, const aclTensor* to) {
  return {{from, to}, [=] { CopyBits(from, to); }};
}

Work Convert(const aclTensor* from, const aclTensor* to) {
  const op::DataType source = from->GetDataType();
  const op::DataType target = to->GetDataType();
  if (source == target) {
    return {{from, to}, [=] { CopyBits(from, to); }, !IsTransposed(from) && !IsTransposed(to)};
  }
  if (!ThisChip().every_cast && !HasCastOn310P(source, target) &&
      !InvolvesFloat64(source, target)) {
    throw Unsupported{"this chip has no cast from type " + std::to_string(source) + " to type " +
                      std::to_string(target)};
  }
  return (InvolvesFloat64(source, target) ? Selection : Elementwise)({from}, to, FORMULA(x[0]));
}

Work Permute(const aclTensor* self, const std::vector<int64_t>& axes, const aclTensor* out) {
  aclTensor view = *self;
  op::Strides strides;
  for (int64_t axis : axes) {
    strides.push_back(self->GetViewStrides()[axis < 0 ? axis + axes.size() : axis]);
  }
  view.SetViewShape(out->GetViewShape());
  view.SetViewStrides(strides);
  return {{self, out}, [=] { CopyBits(&view, out); }};
}

// The cache keeps such work after the caller has destroyed its tensors.
Work ConvertCopies(const aclTensor* from, const aclTensor* to) {
  const auto copies = std::make_shared<std::pair<aclTensor, aclTensor>>(*from, *to);
  Work work = Convert(&copies->first, &copies->second);
  work.run = [copies, run = work.run] { run(); };
  return work;
}

aclnnStatus PlanConversion(const char* name, const aclTensor* from, const aclTensor* to,
                           uint64_t* workspace_size, aclOpExecutor** executor) {
  if (from == nullptr || to == nullptr) {
    OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "%s: a tensor is null.", name);
    return ACLNN_ERR_PARAM_NULLPTR;
  }
  return PlanBuiltIn(name, [&] { return ConvertCopies(from, to); }, workspace_size, executor);
}

using StridesAndLengths = std::vector<std::pair<int64_t, int64_t>>;  // innermost first

// How many axes do not begin where the one inside them ends.
int CountGaps(const StridesAndLengths& axes) {
  int gaps = 0;
  int64_t end = 1;
  for (const auto& [stride, length] : axes) {
    gaps += stride != end;
    end = stride * length;
  }
  return gaps;
}

// The AI Core writes evenly spaced runs, and transpositions of dense tensors. CANN has a few more
// cases for long runs, which the stand-in leaves to the AI CPU with the rest.
bool AiCoreCanWrite(const aclTensor* view) {
  StridesAndLengths axes;
  for (size_t axis = view->GetViewShape().GetDimNum(); axis-- > 0;) {
    const int64_t length = view->GetViewShape().GetDim(axis);
    if (length != 1) axes.emplace_back(view->GetViewStrides()[axis], length);
  }
  if (CountGaps(axes) <= 1) return true;
  std::sort(axes.begin(), axes.end());
  return CountGaps(axes) == 0;
}

bool ReachesOutsideStorage(const aclTensor* view) {
  int64_t last = view->GetViewOffset();
  for (size_t axis = 0; axis < view->GetViewShape().GetDimNum(); ++axis) {
    last += view->GetViewStrides()[axis] * (view->GetViewShape().GetDim(axis) - 1);
  }
  return last >= view->GetStorageShape().GetShapeSize();
}

// Whether a strided copy may be added. CANN's AI Core copies lack bfloat16 on the 310P.
bool AddCopy(const char* name, const aclTensor* from, const aclTensor* to,
             aclOpExecutor* executor) {
  if (from->GetDataType() != to->GetDataType() || from->GetViewShape() != to->GetViewShape() ||
      (!ThisChip().bfloat16 && to->GetDataType() == ge::DT_BF16) || ReachesOutsideStorage(from)) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "%s: unsupported type or shape.", name);
    return false;
  }
  // CANN hands these to AsStrided unchecked, though its prototype forbids them.
  for (const aclTensor* tensor : {from, to}) {
    const op::Strides& strides = tensor->GetViewStrides();
    if (std::any_of(strides.begin(), strides.end(), [](int64_t stride) { return stride < 0; })) {
      RecordViolation(std::string(name) + ": a stride is negative");
      return false;
    }
  }
  executor->steps.push_back({name, {from, to}, [=] { CopyBits(from, to); }});
  return true;
}

}  // namespace

Work ms_cast_v3::sim::Concatenate(const Tensors& parts, int64_t axis, const aclTensor* out) {
  if (axis < 0) axis += out->GetViewShape().GetDimNum();
  Tensors tensors = parts;
  tensors.push_back(out);
  return {tensors, [=] {
            aclTensor window = *out;
            for (const aclTensor* part : parts) {
              if (part->IsEmpty()) continue;
              window.SetViewShape(part->GetViewShape());
              window.SetViewStrides(out->GetViewStrides());
              CopyBits(part, &window);
              const int64_t length = part->GetViewShape().GetDim(axis);
              window.SetViewOffset(window.GetViewOffset() + length * out->GetViewStrides()[axis]);
            }
          }};
}

#pragma GCC visibility push(default)
namespace l0op {

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor) {
  if (op::IsContiguous(x)) return executor->CreateView(x, x->GetViewShape(), x->GetViewOffset());
  // BroadcastTo has no int16 on the AI Core.
  const op::Strides& strides = x->GetViewStrides();
  if (x->GetDataType() == ge::DT_INT16 && std::count(strides.begin(), strides.end(), 0) > 0) {
    executor->mode = aclOpExecutor::Mode::kNeverRepeatable;
  }
  const aclTensor* dense = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
  return AddCopy("built-in Contiguous", x, dense, executor) ? dense : nullptr;
}

const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor) {
  if (y->storage->owner == aclStorage::Owner::kWorkspace) return nullptr;
  if (!AiCoreCanWrite(y)) executor->mode = aclOpExecutor::Mode::kNeverRepeatable;
  return AddCopy("built-in ViewCopy", x, y, executor) ? y : nullptr;
}

}  // namespace l0op

// Spelled out, as these two take part in the cache: a package may put its own entries before them.
extern "C" {

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor* self, aclDataType type, aclTensor* out,
                                      uint64_t* workspaceSize, aclOpExecutor** executor) {
  L2_DFX_PHASE_1(aclnnCast, DFX_IN(self, type), DFX_OUT(out));
  if (type == ACL_BF16 && !ThisChip().bfloat16) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "built-in Cast: bfloat16 is not supported on this chip.");
    return ACLNN_ERR_PARAM_INVALID;
  }
  return PlanConversion("built-in Cast", self, out, workspaceSize, executor);
}

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor* self, const aclTensor* source,
                                             uint64_t* workspaceSize, aclOpExecutor** executor) {
  L2_DFX_PHASE_1(aclnnInplaceCopy, DFX_IN(self, source), DFX_OUT());
  return PlanConversion("built-in InplaceCopy", source, self, workspaceSize, executor);
}

aclnnStatus aclnnCast(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) {
  return CommonOpExecutorRun(workspace, size, executor, stream);
}

aclnnStatus aclnnInplaceCopy(void* workspace, uint64_t size, aclOpExecutor* executor,
                             aclrtStream stream) {
  return CommonOpExecutorRun(workspace, size, executor, stream);
}
}
#pragma GCC visibility pop

OPERATOR(Expand, kFloats | kBytes | kInt32 | kInt64 | kBool, Expand(self, out),
         const aclTensor* self, const aclIntArray*, aclTensor* out)
BUILT_IN(Permute, Permute(self, axes->values, out), const aclTensor* self, const aclIntArray* axes,
         aclTensor* out)
BUILT_IN(Cat, Concatenate(parts->tensors, axis, out), const aclTensorList* parts, int64_t axis,
         aclTensor* out)

SINGLE_OPERATORS({"Cast", {kEveryType, DO(Convert(call.in.at(0), call.out.at(0)))}})
