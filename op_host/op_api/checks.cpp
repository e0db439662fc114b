#include "checks.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "../../op_proto/shapes.h"
#include "entry.h"
#include "opdev/format_utils.h"
#include "opdev/tensor_view_utils.h"

namespace ms_cast_v3 {
namespace {

// Frameworks label plain row-major tensors NCL, NCHW or NCDHW by rank alone, so only the blocked
// layouts, such as FRACTAL_NZ, count as not being ND.
void RequirePlainLayout(const aclTensor* tensor, const std::string& name) {
  if (op::IsPrivateFormat(tensor->GetStorageFormat())) {
    Refuse(name + " has format " + std::to_string(tensor->GetStorageFormat()) +
           "; only ND is supported");
  }
}

void RequireValidShape(const op::Shape& shape, const std::string& name) {
  if (shape.GetDimNum() > kMaxRank) {
    Refuse(name + " has rank " + std::to_string(shape.GetDimNum()) + "; the limit is " +
           std::to_string(kMaxRank));
  }
  bool valid = shape.GetShapeSize() >= 0;  // negative on overflow
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) valid &= shape.GetDim(axis) >= 0;
  if (!valid) Refuse(name + " has the impossible shape " + Describe(shape));
}

// CANN's AsStrided, which would read the view, forbids negative strides.
void RequireValidStrides(const aclTensor* tensor, const std::string& name) {
  const op::Shape& shape = tensor->GetViewShape();
  int64_t last = tensor->GetViewOffset();
  bool outside = last < 0;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
    const int64_t stride = tensor->GetViewStrides()[axis];
    int64_t reach = 0;
    outside |= __builtin_mul_overflow(stride, shape.GetDim(axis) - 1, &reach);
    outside |= __builtin_add_overflow(last, reach, &last);
    if (stride < 0 && shape.GetDim(axis) > 1) {
      Refuse(name + " has the negative stride " + std::to_string(stride) +
             ", which CANN's copies do not take; flip the tensor instead");
    }
  }
  if (outside || last >= tensor->GetStorageShape().GetShapeSize()) {
    Refuse(name + "'s strides and offset reach outside its storage " +
           Describe(tensor->GetStorageShape()));
  }
}

// True when each stride steps over everything that the smaller strides reach.
bool HasDistinctAddresses(const aclTensor* tensor) {
  const op::Shape& shape = tensor->GetViewShape();
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
    const int64_t length = shape.GetDim(axis);
    if (length > 1) axes.emplace_back(tensor->GetViewStrides()[axis], length);
  }
  std::sort(axes.begin(), axes.end());
  int64_t reach = 0;
  for (const auto& [stride, length] : axes) {
    if (stride <= reach) return false;
    reach += stride * (length - 1);
  }
  return true;
}

}  // namespace

void Refuse(const std::string& reason) { throw Failure(ACLNN_ERR_PARAM_INVALID, reason); }

void RequireNotNull(const void* argument, const char* name) {
  if (argument == nullptr) throw Failure(ACLNN_ERR_PARAM_NULLPTR, std::string(name) + " is null");
}

void RequireReadable(const aclTensor* tensor, const char* name) {
  if (FindType(tensor->GetDataType()) == nullptr) {
    Refuse(std::string(name) + " has the unsupported " + DescribeType(tensor->GetDataType()));
  }
  RequirePlainLayout(tensor, name);
  RequireValidShape(tensor->GetViewShape(), name);
  if (!op::IsContiguous(tensor)) RequireValidStrides(tensor, name);
}

void RequireWritable(const aclTensor* tensor, const char* name, const aclTensor* like,
                     const char* like_name) {
  RequireReadable(tensor, name);
  if (tensor->GetViewShape() != like->GetViewShape()) {
    Refuse(std::string(name) + " has shape " + Describe(tensor->GetViewShape()) + ", but " +
           like_name + " has " + Describe(like->GetViewShape()));
  }
  if (!op::IsContiguous(tensor) && !HasDistinctAddresses(tensor)) {
    Refuse(std::string(name) + " is written, so its strides must be positive and must not overlap");
  }
}

void RequireBroadcast(const aclTensor* operand, const char* name, const aclTensor* to,
                      const char* to_name) {
  if (BroadcastsTo(operand->GetViewShape(), to->GetViewShape())) return;
  Refuse(std::string(name) + "'s shape " + Describe(operand->GetViewShape()) +
         " does not broadcast to " + to_name + "'s " + Describe(to->GetViewShape()));
}

std::string Describe(const op::Shape& shape) {
  std::string text;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
    text += (axis == 0 ? "" : ", ") + std::to_string(shape.GetDim(axis));
  }
  return "[" + text + "]";
}

std::string DescribeType(int64_t number) {
  const TypeInfo* type = FindType(number);
  const std::string digits = std::to_string(number);
  return type == nullptr ? "type " + digits : std::string(type->name) + " (" + digits + ")";
}

}  // namespace ms_cast_v3
