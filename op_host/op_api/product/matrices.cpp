#include "matrices.h"

#include "../aclnn_scaled_cast.h"
#include "../checks.h"
#include "../plan.h"
#include "float32_sums.h"

namespace ms_cast_v3::product {
namespace {

int64_t FromEnd(const View& view, size_t axis) { return view.dims[view.Rank() - axis]; }

Dims Leading(const Dims& dims, size_t count, const Dims& then = {}) {
  Dims joined(dims.begin(), dims.begin() + count);
  joined.insert(joined.end(), then.begin(), then.end());
  return joined;
}

View WithRank(View view, size_t rank) {
  while (view.Rank() < rank) view = view.WithAxis(0);
  return view;
}

View Used(const Operand& operand) {
  return operand.transposed ? operand.stored.Transposed() : operand.stored;
}

void RequireFit(const Operand& left, const Operand& right, const View& y) {
  const size_t rank = y.Rank();
  bool fits = left.stored.Rank() == rank && right.stored.Rank() == rank && rank >= 2;
  if (fits) {
    const View a = Used(left), b = Used(right);
    const int64_t pad_to = right.units ? kFractal : 1;
    fits = FromEnd(a, 2) == FromEnd(y, 2) && FromEnd(b, 2) == RoundUp(FromEnd(a, 1), pad_to) &&
           FromEnd(b, 1) == RoundUp(FromEnd(y, 1), pad_to);
    for (size_t axis = 0; axis + 2 < rank; ++axis) {
      const int64_t i = a.dims[axis], j = b.dims[axis];
      fits = fits && (i == j || i == 1 || j == 1) && y.dims[axis] == (i == 1 ? j : i);
    }
    const int64_t rows = FromEnd(right.transposed ? y : a, 1);
    fits = fits && (!right.units || right.units->dims == Leading(b.dims, rank - 2, {rows}));
  }
  if (!fits) Refuse("the shapes of the operands and the result do not make a matrix product");
}

// Each matrix once, where the batch axes only repeat it.
View WithoutRepeats(View view) {
  for (size_t axis = 0; axis + 2 < view.Rank(); ++axis) {
    if (view.strides[axis] == 0) view = view.Sliced(axis, 0, 1);
  }
  return view;
}

// The result keeps `batch_axes` of the operand's batch axes. Any more are merged into its rows.
Narrow NarrowMatrices(Pass& pass, const Operand& operand, size_t batch_axes, bool by_columns,
                      const Optional& shifts) {
  const Dims& dims = operand.stored.dims;
  const int64_t rows = nested::CountOf(Dims(dims.begin() + batch_axes, dims.end() - 1));
  const Dims sides = {RoundUp(rows, kFractal), RoundUp(dims.back(), kFractal)};
  const int64_t lines = by_columns ? dims.back() : rows;
  const Narrow narrow =
      operand.keep.value_or(Narrow{pass.Temporary(Leading(dims, batch_axes, sides), ACL_FLOAT16),
                                   pass.Temporary(Leading(dims, batch_axes, {lines}), ACL_INT32)});
  NarrowInto(pass, operand.stored, shifts, {}, by_columns, kFractal, narrow);
  return narrow;
}

// CANN's product of dense operands, with as few batch axes as they allow: it takes four at most.
void SumInFloat32(Pass& pass, Operand left, Operand right, View sums) {
  View* const views[] = {&left.stored, &right.stored, &sums};
  for (size_t axis = sums.Rank() - 2; axis-- > 0;) {
    const bool is_last = axis + 3 == sums.Rank();
    const auto spans_alike = [&](const View& view) {
      return (view.dims[axis] == 1) == (view.dims[axis + 1] == 1);
    };
    if (sums.dims[axis] != 1 &&
        (is_last || !spans_alike(left.stored) || !spans_alike(right.stored))) {
      continue;
    }
    for (View* view : views) {
      Dims dims = view->dims;
      dims[axis + 1] *= dims[axis];
      dims.erase(dims.begin() + axis);
      *view = view->Reshaped(dims);
    }
  }
  RequireFloat32Sums();
  pass.Call(Cann("aclnnMatmul"), Used(left), Used(right), sums, kMayNarrow);
}

// With nothing to sum there is no need to narrow, and positions times frequencies stay exact.
void MultiplyOuter(Pass& pass, const View& left, const View& right, const View& y) {
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnScaledCast),
            pass.Converted(right, ACL_FLOAT).BroadcastTo(y.dims), left.Compact(), kOwnType, 1, 1,
            y.type, false, y);
}

void MultiplyNarrowed(Pass& pass, Operand left, Operand right, const Optional& bias,
                      const View& y) {
  const size_t rank = y.Rank();
  if (!right.units) right = Narrowed(pass, right);
  // The left operand is narrowed once for all its repeats, unless each meets other units.
  left.stored = WithoutRepeats(left.stored);
  Dims dims = left.stored.dims;
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    if (!right.transposed || right.stored.dims[axis] == 1) dims[axis] = y.dims[axis];
  }
  left.stored = left.stored.BroadcastTo(dims);
  // Batches that share a right operand become rows, so that they share their padding too.
  size_t batch_axes = rank - 2;
  right.stored = pass.Dense(right.stored, ACL_FLOAT16);
  for (; batch_axes > 0 && !left.transposed && right.stored.dims[batch_axes - 1] == 1;
       --batch_axes) {
    right.stored = right.stored.WithoutAxis(batch_axes - 1);
    right.units = right.units->WithoutAxis(batch_axes - 1);
  }
  const Narrow narrow = NarrowMatrices(pass, left, batch_axes, left.transposed,
                                       right.transposed ? Optional() : right.units);
  left.stored = narrow.values;
  const Dims sides = {FromEnd(Used(left), 2), FromEnd(Used(right), 1)};
  const View sums = pass.Temporary(Leading(y.dims, batch_axes, sides), ACL_FLOAT);
  SumInFloat32(pass, left, right, sums);
  Widen(pass, sums, narrow.units, right.transposed ? right.units : Optional(), bias, y);
}

}  // namespace

Operand Operand::Of(const View& matrices) {
  const bool transposed = FromEnd(matrices, 1) > 1 && FromEnd(matrices, 2) > 1 &&
                          matrices.strides.back() > 1 && matrices.strides.end()[-2] == 1;
  return {transposed ? matrices.Transposed() : matrices, transposed};
}

Operand Narrowed(Pass& pass, Operand right) {
  right.stored = WithoutRepeats(right.stored);
  const Narrow narrow = NarrowMatrices(pass, right, right.stored.Rank() - 2, false, {});
  return {narrow.values, right.transposed, narrow.units};
}

void Multiply(Pass& pass, Operand left, Operand right, const Optional& bias, const View& y) {
  left.stored = WithRank(left.stored.Labelled(ACL_FORMAT_ND), y.Rank());
  right.stored = WithRank(right.stored.Labelled(ACL_FORMAT_ND), y.Rank());
  if (right.units) right.units = WithRank(*right.units, y.Rank() - 1);
  RequireFit(left, right, y);
  if (y.Count() == 0) return;
  const int64_t depth = FromEnd(Used(left), 1);
  if (depth > 1 || (depth == 1 && (right.units || right.keep))) {
    return MultiplyNarrowed(pass, left, right, bias, y);
  }
  const View product = bias ? pass.Temporary(y.dims, ACL_FLOAT) : y;
  depth == 0 ? Zero(pass, product) : MultiplyOuter(pass, Used(left), Used(right), product);
  if (bias) Widen(pass, product, {}, {}, bias, y);
}

void Matmul(Pass& pass, View left, View right, View y) {
  if (left.Rank() == 0 || right.Rank() == 0) Refuse("a matrix product takes no scalar");
  if (left.Rank() == 1 && right.Rank() == 1 && y.dims == Dims{1}) y = y.WithoutAxis(0);
  const bool is_vector = right.Rank() == 1;
  if (is_vector) y = y.WithAxis(y.Rank());
  if (left.Rank() == 1) {
    if (y.Rank() == 0) Refuse("the result of the matrix product lacks an axis");
    left = left.WithAxis(0);
    y = y.WithAxis(y.Rank() - 1);
  }
  Multiply(pass, Operand::Of(left),
           is_vector ? Operand{right.WithAxis(0), true} : Operand::Of(right), {}, y);
}

void MultiplyAndAdd(Pass& pass, const View& left, const View& right, const View& term, double alpha,
                    double beta, const View& y) {
  if (y.Count() == 0) return;
  const bool sums_batches = right.Rank() > 1 && y.Rank() < left.Rank();
  const View addend = term.BroadcastTo(y.dims).Compact();
  if (alpha == 1 && !sums_batches && beta == 0) return Matmul(pass, left, right, y);
  if (alpha == 1 && !sums_batches && beta == 1 && right.Rank() > 1 &&
      addend.Count() == addend.dims.back() && !(term.base == y.base)) {
    return Multiply(pass, Operand::Of(left), Operand::Of(right), addend, y);
  }
  Dims dims = y.dims;
  if (sums_batches) dims.insert(dims.begin(), left.dims[0]);
  View result = pass.Temporary(dims, ACL_FLOAT);
  Matmul(pass, left, right, result);
  const auto then = [&](const char* entry, const auto&... arguments) {
    const View next = pass.Temporary(y.dims, ACL_FLOAT);
    pass.Call(Cann(entry), result, arguments..., next);
    result = next;
  };
  if (sums_batches) then("aclnnReduceSum", Dims{0}, false, ACL_FLOAT);
  if (alpha != 1) then("aclnnMuls", nested::Float(alpha));
  if (beta != 0) then("aclnnAdd", pass.Converted(addend, ACL_FLOAT), nested::Float(beta));
  pass.Cast(result, y);
}

}  // namespace ms_cast_v3::product
