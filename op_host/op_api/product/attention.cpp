#include "attention.h"

#include <algorithm>

#include "../checks.h"
#include "matrices.h"

namespace ms_cast_v3::product {
namespace {

// Every tensor is viewed with these axes. Heads that share their keys make a group.
enum Axis : size_t { kBatch, kKeyHead, kHead, kPosition, kFeature };

constexpr int64_t kMostScores = 1 << 24;
constexpr float kLeftOut = -1e38f;

View Split(const View& x, size_t axis, int64_t outer) {
  if (outer < 1 || x.dims[axis] % outer != 0) Refuse("the heads do not divide an operand");
  View split = x.WithAxis(axis);
  split.dims[axis] = outer;
  split.dims[axis + 1] /= outer;
  split.strides[axis] = split.strides[axis + 1] * split.dims[axis + 1];
  return split;
}

// As [batch, head, position, feature]. `features` tells the heads apart in a hidden axis.
View ByHeads(const View& given, const std::string& layout, int64_t features) {
  const View x = given.Labelled(ACL_FORMAT_ND);
  if (x.Rank() == layout.size()) {
    if (layout == "BNSD") return x;
    if (layout == "BSND") return x.Permuted({0, 2, 1, 3});
    if (layout == "BSH") return Split(x, 2, x.dims[2] / features).Permuted({0, 2, 1, 3});
    if (layout == "SBH") return Split(x, 2, x.dims[2] / features).Permuted({1, 2, 0, 3});
  }
  Refuse("on a 310P the layout must be BNSD, BSND, BSH or SBH, with an axis for each letter");
}

// The queries from `first` on, along one axis. A tensor that only broadcasts there stays whole.
Attention Part(Attention all, Axis axis, int64_t first, int64_t most) {
  const int64_t length = std::min(most, all.query.dims[axis] - first);
  std::vector<View*> views = {&all.query, &all.softmax_max, &all.softmax_sum, &all.result};
  if (all.mask) views.push_back(&*all.mask);
  if (axis < kHead) views.insert(views.end(), {&all.key, &all.value});
  for (View* view : views) *view = view->Sliced(axis, first, length);
  return all;
}

void AttendAtOnce(Pass& pass, const Attention& part, const Operand& keys, const Operand& values) {
  Dims dims = part.query.dims;
  const View scaled = pass.Temporary(dims, ACL_FLOAT);
  pass.Call(Cann("aclnnMuls"), pass.Dense(part.query, ACL_FLOAT), nested::Float(part.scale),
            scaled);
  dims[kFeature] = part.key.dims[kPosition];
  const View scores = pass.Temporary(dims, ACL_FLOAT), weights = pass.Temporary(dims, ACL_FLOAT);
  Multiply(pass, {scaled, false}, keys, {}, scores);
  if (part.mask) {
    pass.Call(Cann("aclnnInplaceMaskedFillScalar"), scores,
              pass.Converted(part.mask->Compact(), ACL_BOOL), nested::Float(kLeftOut));
  }
  pass.Call(Cann("aclnnSoftmax"), scores, kFeature, weights);
  Multiply(pass, {weights, false}, values, {}, part.result);

  // The largest weight is one over the sum of the exponentials.
  const View sums = pass.Temporary(Dims{dims[0], dims[1], dims[2], dims[3], 1}, ACL_FLOAT);
  pass.Call(Cann("aclnnReciprocal"), Largest(pass, weights, kFeature), sums);
  pass.Cast(sums, part.softmax_sum);
  pass.Cast(Largest(pass, scores, kFeature), part.softmax_max);
}

// How much of an axis fits in one part.
int64_t Fitting(const Attention& all, Axis axis) {
  const Dims& dims = all.query.dims;
  const int64_t each = nested::CountOf(Dims(dims.begin() + axis + 1, dims.begin() + kFeature));
  return std::max<int64_t>(kMostScores / (each * all.key.dims[kPosition]), 1);
}

template <typename Visit>
void ForEachPart(const Attention& all, Axis axis, const Visit& visit) {
  const int64_t fitting = Fitting(all, axis);
  const int64_t most =
      axis == kPosition ? std::max(fitting / kFractal, int64_t{1}) * kFractal : fitting;
  const int64_t step = fitting >= all.query.dims[axis] ? fitting : most;
  for (int64_t first = 0; first < all.query.dims[axis]; first += step) {
    visit(Part(all, axis, first, step));
  }
}

}  // namespace

void Attend(Pass& pass, Attention all) {
  if (all.query.Count() == 0 || all.key.Count() == 0) return Zero(pass, all.result);
  if (all.heads < 1) Refuse("headNum must be positive");
  const int64_t features = std::max<int64_t>(all.query.dims.back() / all.heads, 1);
  for (View* view : {&all.query, &all.key, &all.value, &all.result}) {
    *view = ByHeads(*view, all.layout, features);
  }
  const Dims &q = all.query.dims, &k = all.key.dims, queries = {q[0], q[1], q[2]};
  for (View* view : {&all.softmax_max, &all.softmax_sum}) {
    if (view->Rank() != 4 || !std::equal(queries.begin(), queries.end(), view->dims.begin())) {
      Refuse("softmaxMaxOut and softmaxSumOut must have the shape [batch, heads, queries, 8]");
    }
  }
  if (q[0] != k[0] || q[1] != all.heads ||
      !std::equal(k.begin(), k.end() - 1, all.value.dims.begin())) {
    Refuse("the shapes of the query, the key and the value do not fit each other or headNum");
  }
  const int64_t groups = k[1];
  if (all.mask) all.mask = Split(all.mask->BroadcastTo({q[0], q[1], q[2], k[2]}), 1, groups);
  for (View* view :
       {&all.query, &all.key, &all.value, &all.result, &all.softmax_max, &all.softmax_sum}) {
    *view = Split(view->Labelled(ACL_FORMAT_ND), 1, groups);
  }
  ForEachPart(all, kBatch, [&](const Attention& samples) {
    ForEachPart(samples, kKeyHead, [&](const Attention& shared) {
      const Operand keys = Narrowed(pass, {shared.key, true});
      const Operand values = Narrowed(pass, {shared.value, false});
      ForEachPart(shared, kHead, [&](const Attention& heads) {
        ForEachPart(heads, kPosition,
                    [&](const Attention& part) { AttendAtOnce(pass, part, keys, values); });
      });
    });
  });
}

}  // namespace ms_cast_v3::product
