// The entries of NarrowOperand and WidenProduct, whose kernels take three dense axes.
#include "../../../op_proto/shapes.h"
#include "../checks.h"
#include "../entry.h"
#include "../plan.h"
#include "aclnn_protected_product.h"
#include "narrow.h"

namespace ms_cast_v3::product {
namespace {

// A tensor that is read in order as `batch` matrices of these sides.
struct Matrices {
  op::Shape Flat() const { return op::Shape({batch.GetShapeSize(), rows, columns}); }

  // The batch axes, then one of this length.
  op::Shape Lines(int64_t length) const {
    op::Shape shape = batch;
    shape.AppendDim(length);
    return shape;
  }

  op::Shape batch;
  int64_t rows, columns;
};

// `tensor` as matrices with the batch axes of `like`.
Matrices AsMatrices(const aclTensor* tensor, const char* name, const aclTensor* like) {
  const op::Shape &shape = tensor->GetViewShape(), &model = like->GetViewShape();
  if (model.GetDimNum() < 2 || shape.GetDimNum() < model.GetDimNum()) {
    Refuse(std::string(name) + " has shape " + Describe(shape) + ", which is not matrices with " +
           "the batch axes of " + Describe(model));
  }
  Matrices matrices{{}, 1, LengthFromEnd(shape, 0)};
  for (size_t axis = 0; axis + 1 < shape.GetDimNum(); ++axis) {
    if (axis + 2 < model.GetDimNum()) {
      matrices.batch.AppendDim(shape.GetDim(axis));
    } else {
      matrices.rows *= shape.GetDim(axis);
    }
  }
  return matrices;
}

void RequireOneOf(const aclTensor* tensor, const char* name, DType first, DType second) {
  RequireNotNull(tensor, name);
  RequireReadable(tensor, name);
  if (TypeOf(tensor).type == first || TypeOf(tensor).type == second) return;
  Refuse(std::string(name) + " is " + TypeOf(tensor).name + ", not " + InfoOf(first).name +
         (first == second ? "" : std::string(" or ") + InfoOf(second).name));
}

void RequireOutput(const aclTensor* tensor, const char* name, const op::Shape& shape) {
  RequireWritable(tensor, name, tensor, name);
  if (tensor->GetViewShape() == shape) return;
  Refuse(std::string(name) + " has shape " + Describe(tensor->GetViewShape()) + ", not " +
         Describe(shape));
}

op::Shape Padded(const Matrices& matrices, int64_t pad_to) {
  op::Shape shape = matrices.Lines(RoundUp(matrices.rows, pad_to));
  shape.AppendDim(RoundUp(matrices.columns, pad_to));
  return shape;
}

// Exponents that broadcast to `length` for each matrix, as [matrices or 1, length or 1].
const aclTensor* Exponents(Plan& plan, const aclTensor* given, const char* name,
                           const Matrices& matrices, int64_t length, int32_t absent = 0) {
  if (given == nullptr) return plan.Constant(absent, DType::kInt32);
  RequireOneOf(given, name, DType::kInt32, DType::kInt32);
  const op::Shape& shape = given->GetViewShape();
  if (!BroadcastsTo(shape, matrices.Lines(length))) {
    Refuse(std::string(name) + " has shape " + Describe(shape) + ", which does not broadcast to " +
           Describe(matrices.Lines(length)));
  }
  const int64_t last = LengthFromEnd(shape, 0);
  const aclTensor* dense = plan.Read(given);
  if (shape.GetShapeSize() != last) dense = plan.Broadcast(dense, matrices.Lines(last));
  return plan.Reshaped(dense, op::Shape({dense->GetViewShape().GetShapeSize() / last, last}));
}

const aclTensor* Bias(Plan& plan, const aclTensor* given, const Matrices& matrices) {
  if (given == nullptr) return plan.Constant(0, DType::kFloat32);
  RequireReadable(given, "bias");
  const op::Shape& shape = given->GetViewShape();
  const int64_t rows = LengthFromEnd(shape, 1), columns = LengthFromEnd(shape, 0);
  const bool by_rows = rows == matrices.rows && columns == 1;
  const bool by_columns = rows == 1 && (columns == 1 || columns == matrices.columns);
  if (TypeOf(given).kind != Kind::kFloat || shape.GetShapeSize() != rows * columns ||
      !(by_rows || by_columns)) {
    Refuse(std::string("bias is ") + TypeOf(given).name + " " + Describe(shape) +
           ", but must hold one float, or one for each row or for each column");
  }
  const aclTensor* wide = plan.Converted(plan.Read(given), DType::kFloat32);
  return plan.Reshaped(wide, op::Shape({rows, columns}));
}

void PlanNarrow(Plan& plan, const aclTensor* x, const aclTensor* shifts, const aclTensor* least,
                bool by_columns, int64_t pad_to, const aclTensor* y, const aclTensor* units) {
  RequireOneOf(x, "x", DType::kFloat32, DType::kBfloat16);
  RequireOneOf(y, "y", DType::kFloat16, DType::kFloat16);
  RequireOneOf(units, "units", DType::kInt32, DType::kInt32);
  if (pad_to != 1 && pad_to != kFractal) Refuse("padTo must be 1 or 16");
  const Matrices matrices = AsMatrices(x, "x", y);
  const int64_t lines = by_columns ? matrices.columns : matrices.rows;
  const int64_t length = by_columns ? matrices.rows : matrices.columns;
  RequireOutput(y, "y", Padded(matrices, pad_to));
  RequireOutput(units, "units", matrices.Lines(lines));
  if (x->IsEmpty()) return;
  const aclTensor* input = plan.Reshaped(plan.Read(x), matrices.Flat());
  shifts = Exponents(plan, shifts, "shifts", matrices, length);
  least = Exponents(plan, least, "least", matrices, lines, kLeastUnit);
  plan.Write(y, [&](const aclTensor* values) {
    plan.Write(units, [&](const aclTensor* found) {
      plan.Narrow(input, shifts, least, by_columns, pad_to,
                  plan.Reshaped(values, AsMatrices(y, "y", y).Flat()),
                  plan.Reshaped(found, op::Shape({matrices.batch.GetShapeSize(), lines})));
    });
  });
}

void PlanWiden(Plan& plan, const aclTensor* product, const aclTensor* row_units,
               const aclTensor* column_units, const aclTensor* bias, const aclTensor* y) {
  RequireOneOf(product, "product", DType::kFloat32, DType::kFloat16);
  RequireOneOf(y, "y", DType::kFloat32, DType::kBfloat16);
  RequireWritable(y, "y", y, "y");
  const Matrices matrices = AsMatrices(y, "y", product);
  const Matrices stored = AsMatrices(product, "product", product);
  if (stored.batch != matrices.batch || stored.rows < matrices.rows ||
      (stored.columns != matrices.columns &&
       stored.columns != RoundUp(matrices.columns, kFractal))) {
    Refuse("product has shape " + Describe(product->GetViewShape()) + ", which is not y's " +
           Describe(y->GetViewShape()) + " with or without padding");
  }
  if (y->IsEmpty()) return;
  const aclTensor* input = plan.Reshaped(plan.Read(product), stored.Flat());
  row_units = Exponents(plan, row_units, "rowUnits", matrices, matrices.rows);
  column_units = Exponents(plan, column_units, "columnUnits", matrices, matrices.columns);
  bias = Bias(plan, bias, matrices);
  plan.Write(y, [&](const aclTensor* dense) {
    plan.Widen(input, row_units, column_units, bias, plan.Reshaped(dense, matrices.Flat()));
  });
}

}  // namespace
}  // namespace ms_cast_v3::product

aclnnStatus aclnnNarrowOperandGetWorkspaceSize(const aclTensor* x, const aclTensor* shifts,
                                               const aclTensor* least, bool byColumns,
                                               int64_t padTo, const aclTensor* y,
                                               const aclTensor* units, uint64_t* workspaceSize,
                                               aclOpExecutor** executor) {
  // A null tensor leaves no trace in CANN's key, so the key says which ones are there.
  const int64_t given = (shifts != nullptr) + 2 * (least != nullptr);
  MS_CAST_V3_FIRST_PHASE(aclnnNarrowOperand, y, x, shifts, least, given, byColumns, padTo, units);
  return ms_cast_v3::FirstPhase("NarrowOperand", workspaceSize, executor, [&](auto& plan) {
    ms_cast_v3::product::PlanNarrow(plan, x, shifts, least, byColumns, padTo, y, units);
  });
}

MS_CAST_V3_SECOND_PHASE(aclnnNarrowOperand)

aclnnStatus aclnnWidenProductGetWorkspaceSize(const aclTensor* product, const aclTensor* rowUnits,
                                              const aclTensor* columnUnits, const aclTensor* bias,
                                              const aclTensor* y, uint64_t* workspaceSize,
                                              aclOpExecutor** executor) {
  const int64_t given = (rowUnits != nullptr) + 2 * (columnUnits != nullptr);
  MS_CAST_V3_FIRST_PHASE(aclnnWidenProduct, y, product, rowUnits, columnUnits, given, bias);
  return ms_cast_v3::FirstPhase("WidenProduct", workspaceSize, executor, [&](auto& plan) {
    ms_cast_v3::product::PlanWiden(plan, product, rowUnits, columnUnits, bias, y);
  });
}

MS_CAST_V3_SECOND_PHASE(aclnnWidenProduct)
