// Gradients that add terms up by index. A 310P lacks an embedding's, and leaves a cross-entropy's
// to its AI CPU, but its AI Core has IndexAdd.
#include "row.h"

namespace ms_cast_v3::bfloat16 {
namespace {

using nested::Cann;
using nested::Float;

// Dense float32 for sums that end in `out`, which serves itself if it can.
View SumsFor(Pass& pass, const View& out) {
  return out.type == ACL_FLOAT && out.IsDense() ? out : pass.Temporary(out.dims, ACL_FLOAT);
}

void Store(Pass& pass, const View& sums, const View& out) {
  if (!(sums.base == out.base)) pass.Cast(sums, out);
}

// CANN's kernel adds in place, whatever its output is.
void AddRows(Pass& pass, const View& sums, const View& rows, const View& terms) {
  pass.Call(Cann("aclnnIndexAdd"), sums, 0, rows, terms, Float(1), sums);
}

void EmbeddingGradient(Pass& pass, const View& dy, const View& indices, uint64_t /*rows*/,
                       uint64_t padding_row, bool by_frequency, const Result& table) {
  const int64_t count = indices.Count();
  if (table.Rank() != 2 || dy.Count() != count * table.dims[1]) {
    Refuse("the gradient must have one row of the table's width for each index");
  }
  if (table.Count() == 0) return;
  const View sums = SumsFor(pass, table);
  pass.Call(Cann("aclnnInplaceZero"), sums);
  if (count > 0) {
    const View rows = pass.Dense(indices, indices.type).Reshaped({count});
    AddRows(pass, sums, rows, pass.Dense(dy, ACL_FLOAT).Reshaped({count, table.dims[1]}));
    if (by_frequency) {
      const View uses = pass.Temporary({table.dims[0], 1}, ACL_FLOAT);
      const View ones = pass.Temporary({count, 1}, ACL_FLOAT);
      pass.Call(Cann("aclnnInplaceZero"), uses);
      pass.Call(Cann("aclnnInplaceOne"), ones);
      AddRows(pass, uses, rows, ones);
      pass.Call(Cann("aclnnClampMin"), uses, Float(1), uses);
      pass.Call(Cann("aclnnInplaceDiv"), sums, uses);
    }
  }
  // "None" comes as -1, which is beyond any table here.
  if (padding_row < static_cast<uint64_t>(table.dims[0])) {
    pass.Call(Cann("aclnnInplaceZero"), sums.Sliced(0, padding_row, 1));
  }
  Store(pass, sums, table);
}

// One term for each line along the last axis, as in the gradient of a loss that picks its label.
bool HasOneTermALine(const View& self, int64_t axis, const View& indices, const View& terms) {
  if (self.Rank() == 0 || self.Count() == 0 || self.Count() > INT32_MAX) return false;
  Dims lines = self.dims;
  lines.back() = 1;
  return (axis == -1 || axis == static_cast<int64_t>(self.Rank()) - 1) && indices.dims == lines &&
         terms.dims == lines;
}

void ScatterAdd(Pass& pass, const View& self, int64_t axis, const View& indices, const View& terms,
                const Result& out) {
  const View sums = SumsFor(pass, out), wide_terms = pass.Dense(terms, ACL_FLOAT);
  if (HasOneTermALine(self, axis, indices, terms)) {
    const auto whole = [](int64_t value) { return Scalar(value, ACL_INT64); };
    const int64_t lines = indices.Count();
    const View columns = pass.Dense(indices, ACL_INT32).Reshaped({lines});
    const View places = pass.Temporary({lines}, ACL_INT32),
               wraps = pass.Temporary({lines}, ACL_INT32);
    pass.Call(Cann("aclnnArange"), whole(0), whole(lines), whole(1), places);
    // A negative index counts back from its line's end, which is the start of the next line.
    pass.Call(Cann("aclnnClamp"), columns, whole(-1), whole(0), wraps);
    pass.Call(Cann("aclnnInplaceSub"), places, wraps, whole(1));
    pass.Call(Cann("aclnnInplaceMuls"), places, whole(self.dims.back()));
    pass.Call(Cann("aclnnInplaceAdd"), places, columns, whole(1));
    pass.Cast(self, sums);
    AddRows(pass, sums.Reshaped({sums.Count()}), places, wide_terms.Reshaped({lines}));
  } else {
    pass.Call(nested::Next("aclnnScatterAdd"), pass.Converted(self, ACL_FLOAT), axis, indices,
              wide_terms, sums);
  }
  Store(pass, sums, out);
}

}  // namespace

MS_CAST_V3_RECIPE_ROW(EmbeddingDenseBackward, kEvery, EmbeddingGradient)
MS_CAST_V3_RECIPE_ROW(ScatterAdd, kWide, ScatterAdd)

}  // namespace ms_cast_v3::bfloat16
