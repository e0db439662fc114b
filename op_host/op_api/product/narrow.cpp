#include "narrow.h"

#include <algorithm>

#include "aclnn_protected_product.h"

namespace ms_cast_v3::product {
namespace {

nested::Scalar Integer(int32_t value) { return {value, ACL_INT32}; }

View Combined(Pass& pass, const char* entry, const View& a, const View& b) {
  Dims dims = a.dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = std::max(dims[axis], b.dims[axis]);
  const View result = pass.Temporary(dims, ACL_INT32);
  pass.Call(Cann(entry), a, b, Integer(1), result);
  return result;
}

bool IsWide(const View& x) { return x.type == ACL_FLOAT || x.type == ACL_BF16; }

}  // namespace

View Wide(Pass& pass, const View& x) {
  // CANN would repeat 16-bit elements on the AI CPU.
  const bool repeats = x.Compact().dims != x.dims;
  return IsWide(x) && !repeats ? x : pass.Converted(x, ACL_FLOAT);
}

void NarrowInto(Pass& pass, const View& x, const Optional& shifts, const Optional& least,
                bool by_columns, int64_t pad_to, const Narrow& into) {
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnNarrowOperand), Wide(pass, x), shifts, least, by_columns,
            pad_to, into.values, into.units);
}

Narrow NarrowRuns(Pass& pass, const View& x, const Dims& grid, const Optional& least) {
  const int64_t runs = nested::CountOf(grid);
  const Dims rows = {runs, x.Count() / runs};
  const Narrow narrow{pass.Temporary(x.dims, ACL_FLOAT16, x.format),
                      pass.Temporary(grid, ACL_INT32)};
  const View dense = pass.Dense(x, IsWide(x) ? x.type : ACL_FLOAT);
  Optional floor;
  if (least) floor = pass.Dense(least->BroadcastTo(grid), ACL_INT32).Reshaped({runs});
  NarrowInto(pass, dense.Labelled(ACL_FORMAT_ND).Reshaped(rows), {}, floor, false, 1,
             {narrow.values.Labelled(ACL_FORMAT_ND).Reshaped(rows), narrow.units.Reshaped({runs})});
  return narrow;
}

void Widen(Pass& pass, const View& product, const Optional& row_units, const Optional& column_units,
           const Optional& bias, const View& y) {
  const View wide = IsWide(y) ? y : pass.Temporary(y.dims, ACL_FLOAT);
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnWidenProduct), product, row_units, column_units, bias, wide);
  if (!IsWide(y)) pass.Cast(wide, y);
}

void WidenRuns(Pass& pass, const Narrow& narrow, const Optional& bias, const View& y) {
  const int64_t runs = narrow.units.Count(), channels = bias ? bias->Count() : runs;
  const Dims dims = {runs / channels, channels, y.Count() / runs};
  const View dense = y.IsDense() ? y : pass.Temporary(y.dims, y.type);
  Widen(pass, narrow.values.Labelled(ACL_FORMAT_ND).Reshaped(dims),
        narrow.units.Reshaped({dims[0], dims[1]}), {},
        bias ? Optional(bias->WithAxis(1)) : Optional(),
        dense.Labelled(ACL_FORMAT_ND).Reshaped(dims));
  if (!y.IsDense()) pass.Cast(dense, y);
}

View Plus(Pass& pass, const View& a, const View& b) { return Combined(pass, "aclnnAdd", a, b); }

View Minus(Pass& pass, const View& a, const View& b) { return Combined(pass, "aclnnSub", a, b); }

View Plus(Pass& pass, const View& a, int32_t b) {
  const View sum = pass.Temporary(a.dims, ACL_INT32);
  pass.Call(Cann("aclnnAdds"), a, Integer(b), Integer(1), sum);
  return sum;
}

View Largest(Pass& pass, const View& a, size_t axis) {
  if (a.dims[axis] == 1) return a;
  Dims dims = a.dims;
  dims[axis] = 1;
  const View largest = pass.Temporary(dims, a.type);
  pass.Call(Cann("aclnnAmax"), a, Dims{static_cast<int64_t>(axis)}, true, largest);
  return largest;
}

void Zero(Pass& pass, const View& y) {
  if (y.Count() == 0) return;
  const View zeros = y.type == ACL_BF16 ? pass.Temporary(y.dims, ACL_FLOAT) : y;
  pass.Call(Cann("aclnnInplaceZero"), zeros);
  if (y.type == ACL_BF16) pass.Cast(zeros, y);
}

}  // namespace ms_cast_v3::product
