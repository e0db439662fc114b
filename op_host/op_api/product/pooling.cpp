#include "pooling.h"

#include <algorithm>
#include <cfloat>

#include "../aclnn_cast_v3.h"
#include "../aclnn_scaled_cast.h"
#include "../checks.h"
#include "../plan.h"

namespace ms_cast_v3::product {
namespace {

// The largest bfloat16 over this has the pattern of a finite float16.
constexpr float kOrderScale = 256;

void Scale(Pass& pass, const View& from, float factor, const View& to) {
  const View scale = pass.Temporary({1}, ACL_FLOAT);
  pass.Call(Cann("aclnnInplaceFillScalar"), scale, nested::Float(factor));
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnScaledCast), from, scale, kOwnType, 1, 1, to.type, false, to);
}

}  // namespace

void PoolSums(Pass& pass, const View& from, const View& to, size_t axes, int64_t terms,
              const Pooler& pooler) {
  if (from.Rank() < axes || to.Rank() != from.Rank()) Refuse("the input lacks an axis to pool");
  if (from.Count() == 0 || to.Count() == 0) return Zero(pass, to);
  const Dims grid = {nested::CountOf(Dims(from.dims.begin(), from.dims.end() - axes))};
  const View wide = Wide(pass, from), dense = pass.Dense(wide, wide.type);
  Narrow narrow = NarrowRuns(pass, dense, grid);
  if (terms > 1) narrow = NarrowRuns(pass, dense, grid, Plus(pass, narrow.units, BitsFor(terms)));
  const View pooled = pass.Temporary(to.dims, ACL_FLOAT16, to.format);
  pooler(narrow.values, pooled);
  WidenRuns(pass, {pooled, narrow.units}, {}, to);
}

int64_t Overlap(const Dims& sizes, const Dims& strides) {
  int64_t windows = 1;
  for (size_t axis = 0; axis < std::min(sizes.size(), strides.size()); ++axis) {
    const int64_t stride = std::max<int64_t>(strides[axis], 1);
    windows *= RoundUp(sizes[axis], stride) / stride;
  }
  return windows;
}

View InOrder(Pass& pass, const View& x) {
  const View finite = pass.Temporary(x.dims, ACL_BF16, x.format);
  const View scaled = pass.Temporary(x.dims, ACL_BF16, x.format);
  pass.Call(MS_CAST_V3_OWN_ENTRY(aclnnCastV3WithOptions), x, ACL_BF16, Rounding::kDefault, true,
            finite);
  Scale(pass, finite, 1 / kOrderScale, scaled);
  return scaled.As(ACL_FLOAT16);
}

void PoolMaxima(Pass& pass, const View& from, const View& to, const Pooler& pooler) {
  const View pooled = pass.Temporary(to.dims, ACL_FLOAT16, to.format);
  pooler(InOrder(pass, from), pooled);
  Scale(pass, pooled.As(ACL_BF16), kOrderScale, to);
}

void GradientOfMaxima(Pass& pass, const Geometry& at, const Dims& sizes, const View& x,
                      const View& dy, const View& dx) {
  for (const Dims* each : {&sizes, &at.strides, &at.pads, &at.dilations}) {
    if (each->size() != 2) Refuse("a window has a size, stride, padding and dilation for two axes");
  }
  if (x.Rank() < 2 || dy.Rank() != x.Rank() || std::min(at.strides[0], at.strides[1]) < 1) {
    Refuse("the input, the gradient and the strides do not fit");
  }
  const auto plain = [&](const View& like) { return pass.Temporary(like.dims, ACL_FLOAT); };
  const View inputs = pass.Converted(x.Labelled(ACL_FORMAT_ND), ACL_FLOAT);
  const View maxima = plain(dy), unspent = plain(dy), sums = plain(x);
  // `visit` gets functions that give a tap's part of an input and of an output.
  const auto for_each_tap = [&](const auto& visit) {
    for (int64_t index = 0; index < sizes[0] * sizes[1]; ++index) {
      const Tap row(at, 0, index / sizes[1], x, dy), column(at, 1, index % sizes[1], x, dy);
      if (row.IsEmpty() || column.IsEmpty()) continue;
      visit([&](const View& whole) { return column.Inputs(row.Inputs(whole)); },
            [&](const View& whole) { return column.Outputs(row.Outputs(whole)); });
    }
  };
  pass.Call(Cann("aclnnInplaceFillScalar"), maxima, nested::Float(-FLT_MAX));
  for_each_tap([&](const auto& in, const auto& out) {
    const View larger = plain(out(maxima));
    pass.Call(Cann("aclnnMaximum"), out(maxima), in(inputs), larger);
    pass.Cast(larger, out(maxima));
  });
  pass.Cast(dy, unspent);
  Zero(pass, sums);
  for_each_tap([&](const auto& in, const auto& out) {
    const View share = plain(out(maxima)), wins = pass.Temporary(share.dims, ACL_BOOL);
    pass.Call(Cann("aclnnEqTensor"), in(inputs), out(maxima), wins);
    pass.Call(Cann("aclnnMul"), out(unspent), pass.Converted(wins, ACL_FLOAT), share);
    pass.Call(Cann("aclnnInplaceAdd"), in(sums), share, nested::Float(1));
    pass.Call(Cann("aclnnInplaceAdd"), out(unspent), share, nested::Float(-1));
  });
  pass.Cast(sums, dx);
}

}  // namespace ms_cast_v3::product
