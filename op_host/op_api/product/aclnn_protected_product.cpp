#include "aclnn_protected_product.h"

#include "../../../op_proto/product_call.h"
#include "../../../op_proto/shapes.h"
#include "../checks.h"
#include "../entry.h"
#include "../nested/token.h"
#include "matrices.h"

namespace ms_cast_v3::product {
namespace {

View Checked(const aclTensor* tensor, const char* name, std::initializer_list<aclDataType> types) {
  RequireNotNull(tensor, name);
  RequireReadable(tensor, name);
  const View view = View::Of(tensor);
  for (aclDataType type : types) {
    if (view.type == type) return view;
  }
  Refuse(std::string(name) + " cannot be " + TypeOf(tensor).name + " here");
}

View CheckedWide(const aclTensor* tensor, const char* name) {
  return Checked(tensor, name, {ACL_FLOAT, ACL_BF16});
}

// A view that is transposed already is read where it lies.
Operand WideOperand(const aclTensor* tensor, const char* name, bool transposed) {
  const View view = CheckedWide(tensor, name);
  if (view.Rank() < 2) Refuse(std::string(name) + " must have two axes or more");
  Operand operand = Operand::Of(view);
  operand.transposed ^= transposed;
  return operand;
}

Optional CheckedBias(const aclTensor* bias, const aclTensor* y) {
  if (bias == nullptr) return {};
  const View view = Checked(bias, "bias", {ACL_FLOAT, ACL_BF16, ACL_FLOAT16});
  if (view.dims != Dims{LengthFromEnd(y->GetViewShape(), 0)}) {
    Refuse("bias must hold a value for each column of y");
  }
  return view;
}

// MindSpore passes an empty tensor for one that is absent.
const aclTensor* UnlessEmpty(const aclTensor* tensor) {
  return tensor == nullptr || tensor->IsEmpty() ? nullptr : tensor;
}

}  // namespace
}  // namespace ms_cast_v3::product

using namespace ms_cast_v3::product;
using ms_cast_v3::ProductOptions;

#define MS_CAST_V3_RUN_AS(name, run)                                                 \
  aclnnStatus name(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, \
                   aclrtStream stream) {                                             \
    return run(workspace, workspaceSize, executor, stream);                          \
  }

aclnnStatus aclnnProtectedProductGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                  const aclTensor* bUnits, const aclTensor* bias,
                                                  bool transposeA, bool transposeB,
                                                  const aclTensor* y, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor) {
  return ms_cast_v3::nested::PlanRecipe(
      "aclnnProtectedProduct", workspaceSize, executor, [&](Pass& pass) {
        const Operand right = bUnits == nullptr
                                  ? WideOperand(b, "b", transposeB)
                                  : Operand{Checked(b, "b", {ACL_FLOAT16}), transposeB,
                                            Checked(bUnits, "bUnits", {ACL_INT32})};
        const View result = CheckedWide(y, "y");
        Multiply(pass, WideOperand(a, "a", transposeA), right, CheckedBias(bias, y), result);
      });
}

MS_CAST_V3_RUN_AS(aclnnProtectedProduct, ms_cast_v3::nested::RunRecipe)

// What MindSpore's ops.Custom calls. Exported MindIR files hold these names: never change one.
#pragma GCC visibility push(default)
extern "C" {

aclnnStatus aclnnProtectedProduct_defaultGetWorkspaceSize(
    const aclTensor* a, const aclTensor* b, const aclTensor* b_units, const aclTensor* bias,
    const aclTensor* options, aclTensor* y, uint64_t* workspaceSize, aclOpExecutor** executor) {
  if (options == nullptr || options->GetViewShape().GetDimNum() != ProductOptions::kRank) {
    return ACLNN_ERR_PARAM_INVALID;
  }
  const ProductOptions how(View::Of(options).dims.data());
  return aclnnProtectedProductGetWorkspaceSize(a, b, how.is_narrow ? b_units : nullptr,
                                               UnlessEmpty(bias), how.transpose_a, how.transpose_b,
                                               y, workspaceSize, executor);
}

MS_CAST_V3_RUN_AS(aclnnProtectedProduct_default, aclnnProtectedProduct)

Dims aclnnProtectedProduct_defaultInferShape(int* ranks, int64_t** shapes, void*) {
  return ms_cast_v3::ProductShape(ranks, shapes);
}

// y = x @ w.T + bias, and the narrow copies with which the two gradients are computed.
aclnnStatus aclnnProtectedProduct_keepingGetWorkspaceSize(const aclTensor* x, const aclTensor* w,
                                                          const aclTensor* bias, aclTensor* y,
                                                          aclTensor* x_values, aclTensor* x_units,
                                                          aclTensor* w_values, aclTensor* w_units,
                                                          uint64_t* workspaceSize,
                                                          aclOpExecutor** executor) {
  return ms_cast_v3::nested::PlanRecipe(
      "aclnnProtectedProduct", workspaceSize, executor, [&](Pass& pass) {
        const auto kept = [](const aclTensor* values, const aclTensor* units) {
          return Narrow{Checked(values, "values", {ACL_FLOAT16}),
                        Checked(units, "units", {ACL_INT32})};
        };
        const View result = CheckedWide(y, "y");
        if (result.Rank() != 2) ms_cast_v3::Refuse("y must be a matrix");
        Multiply(pass, {CheckedWide(x, "x"), false, {}, kept(x_values, x_units)},
                 {CheckedWide(w, "w"), true, {}, kept(w_values, w_units)},
                 CheckedBias(UnlessEmpty(bias), y), result);
      });
}

MS_CAST_V3_RUN_AS(aclnnProtectedProduct_keeping, aclnnProtectedProduct)

aclnnStatus aclnnNarrowOperand_defaultGetWorkspaceSize(const aclTensor* x, aclTensor* y,
                                                       aclTensor* units, uint64_t* workspaceSize,
                                                       aclOpExecutor** executor) {
  return aclnnNarrowOperandGetWorkspaceSize(x, nullptr, nullptr, false, kFractal, y, units,
                                            workspaceSize, executor);
}

MS_CAST_V3_RUN_AS(aclnnNarrowOperand_default, aclnnNarrowOperand)

// `options` has the shape [0, columns].
aclnnStatus aclnnWidenProduct_defaultGetWorkspaceSize(const aclTensor* values,
                                                      const aclTensor* units,
                                                      const aclTensor* /*options*/, aclTensor* y,
                                                      uint64_t* workspaceSize,
                                                      aclOpExecutor** executor) {
  return aclnnWidenProductGetWorkspaceSize(values, units, nullptr, nullptr, y, workspaceSize,
                                           executor);
}

MS_CAST_V3_RUN_AS(aclnnWidenProduct_default, aclnnWidenProduct)

Dims aclnnWidenProduct_defaultInferShape(int* ranks, int64_t** shapes, void*) {
  return ms_cast_v3::WidenedShape(ranks, shapes);
}
}
#pragma GCC visibility pop
