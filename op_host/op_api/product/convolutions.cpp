#include "convolutions.h"

#include <algorithm>

#include "../checks.h"
#include "float32_sums.h"

namespace ms_cast_v3::product {
namespace {

// Units live on a grid of these axes. Each tensor lacks one, which has length 1 there, and which
// is summed over to compute that tensor.
enum GridAxis : size_t { kSample, kGroup, kFilter, kChannel };
constexpr GridAxis kLacks[] = {kFilter, kSample, kChannel};

int64_t GroupsOf(const Tensors& tensors) {
  const Dims &x = tensors[kInput].dims, &w = tensors[kWeight].dims, &y = tensors[kOutput].dims;
  const bool fits = x.size() >= 3 && w.size() == x.size() && y.size() == x.size() && w[1] > 0 &&
                    x[0] == y[0] && y[1] == w[0] && x[1] >= w[1] && x[1] % w[1] == 0 &&
                    w[0] % (x[1] / w[1]) == 0;
  if (!fits) Refuse("the shapes of the input, the weight and the output do not make a convolution");
  return x[1] / w[1];
}

// An operand, and the units that it takes from a contraction.
struct Side {
  Side(Pass& pass, const Tensors& tensors, Role role) : wide(Wide(pass, tensors[role])) {
    wide = pass.Dense(wide, wide.type);
    const int64_t groups = GroupsOf(tensors);
    const Dims& w = tensors[kWeight].dims;
    grid = {tensors[kInput].dims[0], groups, w[0] / groups, w[1]};
    grid[kLacks[role]] = 1;
    needed = NarrowRuns(pass, wide, grid).units;
  }

  // A run's unit is its share of the result's, and of those along the summed axis.
  View Values(Pass& pass) const {
    const View units = gives ? Plus(pass, kept, moved) : Minus(pass, kept, moved);
    return NarrowRuns(pass, wide, grid, units).values;
  }

  View wide;
  Dims grid;
  View needed;         // The unit that each run needs alone.
  View kept;           // The part of it that the result gets.
  View moved;          // The part that varies along the summed axis.
  bool gives = false;  // Whether this side gives `moved` to the other operand, or takes it.
};

enum class Norm { kSum, kEuclidean };

// Raises the kept units until the values behind each have a norm under 2^top.
void Bound(Pass& pass, Side& side, GridAxis summed, Norm norm, int top) {
  Dims runs = side.grid;
  runs.push_back(side.wide.Count() / nested::CountOf(side.grid));
  const View values = side.Values(pass).Labelled(ACL_FORMAT_ND).Reshaped(runs);
  const View wide = pass.Converted(values, ACL_FLOAT), terms = pass.Temporary(runs, ACL_FLOAT);
  View total = pass.Temporary(side.kept.dims, ACL_FLOAT);
  norm == Norm::kSum ? pass.Call(Cann("aclnnAbs"), wide, terms)
                     : pass.Call(Cann("aclnnMul"), wide, wide, terms);
  pass.Call(Cann("aclnnReduceSum"), terms, Dims{static_cast<int64_t>(summed), 4}, true, ACL_FLOAT,
            total.WithAxis(4));
  if (norm == Norm::kEuclidean) {
    const View root = pass.Temporary(total.dims, ACL_FLOAT);
    pass.Call(Cann("aclnnSqrt"), total, root);
    total = root;
  }
  const View excess = NarrowRuns(pass, total, total.dims).units;
  side.kept = Plus(pass, side.kept, Plus(pass, excess, kTop - top));
}

// A 310P's entries have no 3-D gradients, so each step of the kernel's depth is a 2-D convolution
// whose samples are the planes that it meets.
void ConvolveByDepth(Pass& pass, const Geometry& geometry, Role wanted, const Tensors& tensors,
                     const Optional& bias) {
  const auto planar = [](const Dims& all) { return Dims(all.begin() + all.size() / 3, all.end()); };
  const Geometry flat{planar(geometry.strides), planar(geometry.pads), planar(geometry.dilations)};
  Tensors wide;
  for (Role role : {kInput, kWeight, kOutput}) {
    const View& given = tensors[role];
    wide[role] = role == wanted ? pass.Temporary(given.dims, ACL_FLOAT) : given;
  }
  Zero(pass, wide[wanted]);
  for (int64_t index = 0; index < tensors[kWeight].dims[2]; ++index) {
    const Tap tap(geometry, 0, index, tensors[kInput], tensors[kOutput]);
    if (tap.IsEmpty()) continue;
    Tensors parts = {tap.Inputs(wide[kInput]), wide[kWeight].Sliced(2, index, 1),
                     tap.Outputs(wide[kOutput])};
    Tensors planes;
    for (Role role : {kInput, kWeight, kOutput}) {
      const View& part = parts[role] =
          parts[role].Labelled(ACL_FORMAT_ND).Permuted({0, 2, 1, 3, 4});
      const View dense =
          role == wanted ? pass.Temporary(part.dims, ACL_FLOAT) : pass.Dense(part, part.type);
      planes[role] =
          dense.Reshaped({part.dims[0] * part.dims[1], part.dims[2], part.dims[3], part.dims[4]});
    }
    Convolve(pass, flat, wanted, planes);
    pass.Call(Cann("aclnnInplaceAdd"), parts[wanted], planes[wanted].Reshaped(parts[wanted].dims),
              nested::Float(1));
  }
  const View& y = tensors[wanted];
  const Dims rows = {y.dims[0], y.dims[1], y.Count() / (y.dims[0] * y.dims[1])};
  const View result = bias ? pass.Temporary(y.dims, ACL_FLOAT) : wide[wanted];
  if (bias)
    Widen(pass, wide[wanted].Reshaped(rows), {}, {}, bias->WithAxis(1), result.Reshaped(rows));
  pass.Cast(result, y);
}

// One value for each axis, if both its ends have the same. More of CANN's kernels take that form.
Dims ShortPads(const Geometry& geometry) {
  if (geometry.pads.size() == geometry.strides.size()) return geometry.pads;
  Dims pads;
  for (size_t end = 0; end + 1 < geometry.pads.size(); end += 2) {
    if (geometry.pads[end] != geometry.pads[end + 1]) return geometry.pads;
    pads.push_back(geometry.pads[end]);
  }
  return pads;
}

}  // namespace

void Convolve(Pass& pass, Role wanted, const Tensors& tensors, const Optional& bias,
              bool float32_weight, const Contract& contract) {
  const View& y = tensors[wanted];
  if (tensors[kInput].Count() == 0 || tensors[kOutput].Count() == 0) return Zero(pass, y);
  const Role right_role = wanted == kWeight ? kInput : kWeight;
  const Role left_role = wanted == kOutput ? kInput : kOutput;
  const GridAxis summed = kLacks[wanted];
  Side right(pass, tensors, right_role), left(pass, tensors, left_role);

  // A filter of zeros must not make every channel look as large as its own largest.
  const View largest = Largest(pass, right.needed, summed);
  right.kept = pass.Temporary(largest.dims, ACL_INT32);
  pass.Call(Cann("aclnnClampMin"), largest, nested::Scalar(kLeastUnit / 2, ACL_INT32), right.kept);
  right.moved = left.moved =
      Largest(pass, Minus(pass, right.needed, right.kept), kLacks[left_role]);
  right.gives = true;
  left.kept = Largest(pass, Plus(pass, left.needed, left.moved), summed);

  const bool is_wide = wanted == kWeight && float32_weight && GroupsOf(tensors) == 1;
  if (wanted != kWeight) {
    // No sum passes the weights' sum of magnitudes times the other side's largest. The more
    // weights there are, the more of float16's range each needs.
    const int top = std::clamp(BitsFor(right.wide.Count() / right.kept.Count()) - 6, 6, 11);
    Bound(pass, right, summed, Norm::kSum, top);
    left.kept = Plus(pass, left.kept, top);
  } else if (!is_wide) {
    // Over millions of terms that bound would leave each too little, so this is Cauchy-Schwarz.
    Bound(pass, left, summed, Norm::kEuclidean, kTop - kTop / 2);
    Bound(pass, right, summed, Norm::kEuclidean, kTop / 2);
  }

  Tensors narrow;
  narrow[right_role] = right.Values(pass);
  narrow[left_role] = left.Values(pass);
  narrow[wanted] = pass.Temporary(y.dims, is_wide ? ACL_FLOAT : ACL_FLOAT16, y.format);
  contract(narrow);
  WidenRuns(pass, {narrow[wanted], Plus(pass, left.kept, right.kept)}, bias, y);
}

void Convolve(Pass& pass, const Geometry& geometry, Role wanted, const Tensors& tensors,
              const Optional& bias) {
  const size_t axes = tensors[kInput].Rank() - 2;
  if (axes < 1 || axes > 3 || geometry.strides.size() != axes ||
      geometry.dilations.size() != axes ||
      (geometry.pads.size() != axes && geometry.pads.size() != 2 * axes) ||
      *std::min_element(geometry.strides.begin(), geometry.strides.end()) < 1) {
    Refuse("a convolution has one to three axes, each with its stride, padding and dilation");
  }
  if (axes == 3 && wanted != kOutput && tensors[kInput].Count() != 0) {
    GroupsOf(tensors);
    return ConvolveByDepth(pass, geometry, wanted, tensors, bias);
  }
  Convolve(pass, wanted, tensors, bias, wanted == kWeight && GivesFloat32WeightGradient(),
           [&](const Tensors& narrow) { ConvolveInCann(pass, geometry, wanted, narrow); });
}

void ConvolveInCann(Pass& pass, const Geometry& geometry, Role wanted, Tensors tensors) {
  constexpr aclFormat kFormats[] = {ACL_FORMAT_NCL, ACL_FORMAT_NCHW, ACL_FORMAT_NCDHW};
  const size_t axes = geometry.strides.size();
  for (View& tensor : tensors) tensor = tensor.Labelled(kFormats[axes - 1]);
  const auto& [x, w, y] = tensors;
  const Dims no_extra(axes, 0), filters = {w.dims[0]}, pads = ShortPads(geometry);
  if (wanted == kOutput) {
    return pass.Call(Cann("aclnnConvolution"), x, w, nullptr, geometry.strides, pads,
                     geometry.dilations, false, no_extra, GroupsOf(tensors), y, kMayNarrow);
  }
  // The wanted tensor also stands in as an input, for its shape and its type. The mask keeps CANN
  // from writing the others.
  pass.Call(Cann("aclnnConvolutionBackward"), y, x, w, filters, geometry.strides, pads,
            geometry.dilations, false, no_extra, GroupsOf(tensors),
            nested::Flags{wanted == kInput, wanted == kWeight, false}, kMayNarrow, x, w,
            pass.Temporary(filters, y.type));
}

}  // namespace ms_cast_v3::product
