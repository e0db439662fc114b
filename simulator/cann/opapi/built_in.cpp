#include "built_in.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "simulator/cann/runtime/device.h"
#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

constexpr Number kLargestFloat16 = 65504;

// In bytes, one for each axis of `shape`.
std::vector<int64_t> BroadcastStrides(const aclTensor* tensor, const op::Shape& shape) {
  const op::Shape& own = tensor->GetViewShape();
  std::vector<int64_t> strides(shape.GetDimNum(), 0);
  for (size_t back = 1; back <= own.GetDimNum(); ++back) {
    const size_t axis = own.GetDimNum() - back;
    if (own.GetDim(axis) == 1) continue;
    if (back > strides.size() || own.GetDim(axis) != shape.GetDim(strides.size() - back)) {
      throw Violation("the shapes do not broadcast");
    }
    strides[strides.size() - back] = tensor->GetViewStrides()[axis] * SizeOf(tensor->GetDataType());
  }
  return strides;
}

void RefuseBfloat16(const Work& work) {
  for (In tensor : work.tensors) {
    if (tensor->GetDataType() == ge::DT_BF16 && !ThisChip().bfloat16 && !work.moves_bits_only) {
      throw Unsupported{"bfloat16 is not supported on this chip"};
    }
  }
}

}  // namespace

void ForEachElement(const op::Shape& shape, const Tensors& tensors,
                    const std::function<void(char* const*)>& visit) {
  std::vector<char*> addresses;
  std::vector<std::vector<int64_t>> strides;
  for (const aclTensor* tensor : tensors) {
    addresses.push_back(static_cast<char*>(tensor->GetData()));
    strides.push_back(BroadcastStrides(tensor, shape));
  }
  std::vector<int64_t> index(shape.GetDimNum(), 0);
  for (int64_t left = shape.GetShapeSize(); left > 0; --left) {
    visit(addresses.data());
    for (size_t axis = index.size(); axis-- > 0;) {
      const bool wraps = index[axis] + 1 == shape.GetDim(axis);
      const int64_t move = wraps ? -index[axis] : 1;
      index[axis] += move;
      for (size_t i = 0; i < tensors.size(); ++i) addresses[i] += move * strides[i][axis];
      if (!wraps) break;
    }
  }
}

void StoreResult(Number value, void* address, op::DataType type) {
  if (type == ge::DT_FLOAT16 && ThisChip().float16_saturates) {
    value = std::isnan(value) ? 0 : std::clamp(value, -kLargestFloat16, kLargestFloat16);
  }
  StoreElement(value, address, type);
}

void CopyBits(const aclTensor* from, const aclTensor* to) {
  const size_t bytes = SizeOf(to->GetDataType());
  ForEachElement(to->GetViewShape(), {from, to},
                 [bytes](char* const* at) { std::memmove(at[1], at[0], bytes); });
}

Work Elementwise(const Tensors& inputs, const aclTensor* out,
                 const std::function<Number(const Number*)>& formula) {
  Tensors tensors = inputs;
  tensors.push_back(out);
  return {tensors, [=] {
            std::vector<Number> values(inputs.size());
            ForEachElement(out->GetViewShape(), tensors, [&](char* const* at) {
              for (size_t i = 0; i < inputs.size(); ++i) {
                values[i] = LoadElement(at[i], inputs[i]->GetDataType());
              }
              StoreResult(formula(values.data()), at[inputs.size()], out->GetDataType());
            });
          }};
}

Work Taking(Types types, Work work) {
  RefuseBfloat16(work);
  const op::DataType type = work.tensors.at(0)->GetDataType();
  if ((types & Only(type == ge::DT_BF16 ? ge::DT_FLOAT : type)) == 0) {
    throw Unsupported{"type " + std::to_string(type) + " is not supported on this chip"};
  }
  return work;
}

aclnnStatus PlanBuiltIn(const char* name, const std::function<Work()>& describe,
                        uint64_t* workspace_size, aclOpExecutor** executor) {
  try {
    const Work work = describe();
    RefuseBfloat16(work);
    UniqueExecutor owner(name);
    for (In tensor : work.tensors) owner->declared.push_back(tensor->storage.get());
    owner->steps.push_back({name, work.tensors, work.run, work.count});
    *workspace_size = 0;
    owner.ReleaseTo(executor);
    return ACLNN_SUCCESS;
  } catch (const Unsupported& unsupported) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "%s: %s.", name, unsupported.reason.c_str());
    return ACLNN_ERR_PARAM_INVALID;
  }
}

}  // namespace ms_cast_v3::sim
