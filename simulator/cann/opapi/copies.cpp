// Stand-ins for CANN's built-in copies and casts.
#include <algorithm>
#include <map>

#include "built_in.h"
#include "opdev/tensor_view_utils.h"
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

Work Convert(const aclTensor* from, const aclTensor* to) {
  const op::DataType source = from->GetDataType();
  const op::DataType target = to->GetDataType();
  if (source == target) return {{from, to}, [=] { CopyBits(from, to); }, true};
  if (!ThisChip().every_cast && !HasCastOn310P(source, target) &&
      !InvolvesFloat64(source, target)) {
    throw Unsupported{"this chip has no cast from type " + std::to_string(source) + " to type " +
                      std::to_string(target)};
  }
  return Elementwise({from}, to, [](const Number* x) { return x[0]; });
}

Work Permute(const aclTensor* self, const std::vector<int64_t>& axes, const aclTensor* out) {
  aclTensor view = *self;
  op::Strides strides;
  for (int64_t axis : axes) {
    strides.push_back(self->GetViewStrides()[axis < 0 ? axis + axes.size() : axis]);
  }
  view.SetViewShape(out->GetViewShape());
  view.SetViewStrides(strides);
  return {{self, out}, [=] { CopyBits(&view, out); }, true};
}

Work Concatenate(const Tensors& parts, int64_t axis, const aclTensor* out) {
  if (axis < 0) axis += out->GetViewShape().GetDimNum();
  Tensors tensors = parts;
  tensors.push_back(out);
  return {tensors, [=] {
            aclTensor window = *out;
            for (const aclTensor* part : parts) {
              window.SetViewShape(part->GetViewShape());
              window.SetViewStrides(out->GetViewStrides());
              CopyBits(part, &window);
              const int64_t length = part->GetViewShape().GetDim(axis);
              window.SetViewOffset(window.GetViewOffset() + length * out->GetViewStrides()[axis]);
            }
          }};
}

// Whether a strided copy may be added. CANN's AI Core copies lack bfloat16 on the 310P.
bool AddCopy(const char* name, const aclTensor* from, const aclTensor* to,
             aclOpExecutor* executor) {
  if (from->GetDataType() != to->GetDataType() || from->GetViewShape() != to->GetViewShape() ||
      (!ThisChip().bfloat16 && to->GetDataType() == ge::DT_BF16)) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "%s: unsupported type or shape.", name);
    return false;
  }
  executor->steps.push_back({name, {from, to}, [=] { CopyBits(from, to); }});
  return true;
}

}  // namespace

#pragma GCC visibility push(default)
namespace l0op {

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor) {
  if (op::IsContiguous(x)) return executor->CreateView(x, x->GetViewShape(), x->GetViewOffset());
  // BroadcastTo has no int16 on the AI Core, and an executor with an AI CPU step cannot repeat.
  const op::Strides& strides = x->GetViewStrides();
  if (x->GetDataType() == ge::DT_INT16 && std::count(strides.begin(), strides.end(), 0) > 0) {
    executor->mode = aclOpExecutor::Mode::kNeverRepeatable;
  }
  const aclTensor* dense = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
  return AddCopy("built-in Contiguous", x, dense, executor) ? dense : nullptr;
}

const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor) {
  return AddCopy("built-in ViewCopy", x, y, executor) ? y : nullptr;
}

// Our entries need it for float64 alone, so the stand-in has nothing else.
const aclTensor* Cast(const aclTensor* x, op::DataType type, aclOpExecutor* executor) {
  if (!InvolvesFloat64(x->GetDataType(), type) || x->GetDataType() == ge::DT_BF16 ||
      type == ge::DT_BF16 || !op::IsContiguous(x)) {
    return nullptr;
  }
  const aclTensor* y = executor->AllocTensor(x->GetViewShape(), type);
  executor->mode = aclOpExecutor::Mode::kNeverRepeatable;
  executor->steps.push_back({"built-in Cast", {x, y}, Convert(x, y).run});
  return y;
}

}  // namespace l0op
#pragma GCC visibility pop

BUILT_IN(Cast, Convert(self, out), const aclTensor* self, aclDataType, aclTensor* out)
BUILT_IN(InplaceCopy, Convert(source, self), aclTensor* self, const aclTensor* source)
BUILT_IN(Expand, Convert(self, out), const aclTensor* self, const aclIntArray*, aclTensor* out)
BUILT_IN(Permute, Permute(self, axes->values, out), const aclTensor* self, const aclIntArray* axes,
         aclTensor* out)
BUILT_IN(Cat, Concatenate(parts->tensors, axis, out), const aclTensorList* parts, int64_t axis,
         aclTensor* out)
