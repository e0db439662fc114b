#include "built_in.h"

#include <algorithm>
#include <cfloat>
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

void RefuseBfloat16(op::DataType type) {
  if (type == ge::DT_BF16 && !ThisChip().bfloat16) {
    throw Unsupported{"bfloat16 is not supported on this chip"};
  }
}

void RefuseBfloat16(const Work& work) {
  if (work.moves_bits_only) return;
  for (In tensor : work.tensors) RefuseBfloat16(tensor->GetDataType());
}

Work EachElement(Operands operands, In out, Formula formula, bool selects) {
  std::vector<Number> numbers;
  std::vector<size_t> places;  // of the tensors, among the operands
  for (const Operand& operand : operands) {
    if (operand.tensor != nullptr) places.push_back(numbers.size());
    numbers.push_back(operand.number);
  }
  const Tensors tensors = TensorsIn(operands, {out});
  const auto seen = [selects](Number value, In tensor) {
    const op::DataType type = tensor->GetDataType();
    return selects && type == ge::DT_FLOAT ? value : Saturated(value, type);
  };
  return {tensors, [=] {
            std::vector<Number> x = numbers;
            // A number becomes a tensor of the first one's type. Float16's range is not held to it.
            if (!selects && tensors[0]->GetDataType() != ge::DT_DOUBLE) {
              for (Number& number : x) number = Saturated(number, ge::DT_FLOAT);
            }
            ForEachElement(out->GetViewShape(), tensors, [&](char* const* at) {
              for (size_t i = 0; i < places.size(); ++i) {
                const Number value = LoadElement(at[i], tensors[i]->GetDataType());
                x[places[i]] = selects ? value : seen(value, tensors[i]);
              }
              StoreElement(seen(formula(x.data()), out), at[places.size()], out->GetDataType());
            });
          }};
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

Number Saturated(Number value, op::DataType type) {
  static const bool saturates = ThisChip().saturates;
  if (!saturates || (type != ge::DT_FLOAT16 && type != ge::DT_FLOAT)) return value;
  const Number largest = type == ge::DT_FLOAT16 ? kLargestFloat16 : FLT_MAX;
  return std::isnan(value) ? 0 : std::clamp(value, -largest, largest);
}

void StoreResult(Number value, void* address, op::DataType type) {
  StoreElement(Saturated(value, type), address, type);
}

void CopyBits(const aclTensor* from, const aclTensor* to) {
  if (from->GetDataType() != to->GetDataType()) return Elementwise({from}, to, FORMULA(x[0])).run();
  const size_t bytes = SizeOf(to->GetDataType());
  ForEachElement(to->GetViewShape(), {from, to},
                 [bytes](char* const* at) { std::memmove(at[1], at[0], bytes); });
}

Operand::Operand(Scalar given) : is_number(given != nullptr), number(given ? given->value : 0) {
  if (given != nullptr) RefuseBfloat16(given->type);
}

Tensors TensorsIn(Operands operands, const Tensors& results) {
  Tensors tensors;
  for (const Operand& operand : operands) tensors.push_back(operand.tensor);
  tensors.insert(tensors.end(), results.begin(), results.end());
  tensors.erase(std::remove(tensors.begin(), tensors.end(), nullptr), tensors.end());
  return tensors;
}

Work Elementwise(Operands operands, In out, Formula formula) {
  return EachElement(operands, out, formula, false);
}

Work Selection(Operands operands, In out, Formula formula) {
  return EachElement(operands, out, formula, true);
}

Work Taking(Types types, Work work) {
  RefuseBfloat16(work);
  const op::DataType type = work.tensors.at(0)->GetDataType();
  const Types bit = type < 32 ? Only(type == ge::DT_BF16 ? ge::DT_FLOAT : type) : 0;
  if (((types | types >> 32) & bit) == 0) {
    throw Unsupported{"type " + std::to_string(type) + " is not supported on this chip"};
  }
  work.on_ai_cpu |= (types & bit) == 0;
  return work;
}

void RequireEveryKernel() {
  if (!ThisChip().every_kernel)
    throw Unsupported{"CANN lacks this operator on a 310P, in every type"};
}

Work NotOn310P(Work work) {
  RequireEveryKernel();
  return work;
}

void NoStandIn() {
  throw Unsupported{"the simulator has no stand-in for this operator yet, though CANN may have it"};
}

std::string TraceLine(const std::string& name, const Work& work) {
  return work.on_ai_cpu && !ThisChip().every_kernel ? name + " on the AI CPU" : name;
}

aclnnStatus PlanBuiltIn(const char* name, Work (*describe)(const void*), const void* context,
                        uint64_t* workspace_size, aclOpExecutor** executor) {
  try {
    const Work work = describe(context);
    RefuseBfloat16(work);
    UniqueExecutor owner(name);
    for (In tensor : work.tensors) owner->declared.push_back(tensor->storage.get());
    owner->steps.push_back({TraceLine(name, work), work.tensors, work.run, work.count});
    *workspace_size = 0;
    owner.ReleaseTo(executor);
    return ACLNN_SUCCESS;
  } catch (const Unsupported& unsupported) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "%s: %s.", name, unsupported.reason.c_str());
  } catch (const Violation& wrong) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "%s: %s.", name, wrong.what());
  }
  return ACLNN_ERR_PARAM_INVALID;
}

}  // namespace ms_cast_v3::sim
