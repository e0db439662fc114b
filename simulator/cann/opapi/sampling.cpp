// Stand-ins for CANN's sampling on a grid and unfolding of windows, and their gradients.
#include <algorithm>
#include <cmath>

#include "picking.h"

using namespace ms_cast_v3::sim;

namespace {

enum Interpolation { kLinear, kNearest, kCubic };
enum Padding { kZeros, kBorder, kReflection };

// Where a grid's coordinate lies among the pixels of an axis, and how fast it moves there.
struct Place {
  Place(double coordinate, int64_t length, double padding, bool corners)
      : slope((length - corners) / 2.0), at(coordinate * slope + (length - 1) / 2.0) {
    if (padding == kReflection && slope > 0) {
      const double edge = corners ? 0 : -0.5, offset = std::remainder(at - edge, 4 * slope);
      at = edge + std::fabs(offset);
      slope = std::copysign(slope, offset);
    }
    if (padding == kZeros || (at > 0 && at < length - 1)) return;
    at = std::clamp(at, 0.0, length - 1.0);
    slope = 0;
  }

  double slope, at;
};

// x is the images, the grid, the interpolation, the padding, whether the corners align, and the
// gradient. The results are the samples, and the gradients of the images and of the grid.
Arrays Sampled(const Array* x) {
  const Dims& dims = x[0].dims;
  const int64_t axes = dims.size() - 2, channels = dims[1];
  const int64_t points = CountOf(x[1].dims) / axes / dims[0];
  const int64_t plane = CountOf({dims.begin() + 2, dims.end()});
  const bool nearest = x[2].Value() == kNearest;
  Array y(Dims{dims[0], channels, points}), dx(dims), dgrid(x[1].dims);
  const Array dy = x[5].dims.empty() ? y : x[5];
  for (int64_t point = 0; point < dims[0] * points; ++point) {
    for (int corner = 0; corner < (nearest ? 1 : 1 << axes); ++corner) {
      int64_t pixel = 0;
      double weight = 1;
      std::vector<double> slopes(axes, !nearest);
      // The grid's first coordinate is along the last axis.
      for (int64_t axis = axes; axis-- > 0;) {
        const int64_t length = dims[dims.size() - 1 - axis], up = corner >> axis & 1;
        const Place place(x[1].values[point * axes + axis], length, x[3].Value(), x[4].Value());
        const double tap = nearest ? std::rint(place.at) : std::floor(place.at) + up;
        const double share = nearest ? 1 : 1 - std::fabs(place.at - tap);
        const bool inside = tap >= 0 && tap < length;
        pixel = pixel * length + (inside ? tap : 0);
        weight *= inside * share;
        for (int64_t each = 0; each < axes; ++each) {
          slopes[each] *= inside * (each == axis ? (2 * up - 1) * place.slope : share);
        }
      }
      for (int64_t i = point / points * channels, end = i + channels; i < end; ++i) {
        const int64_t from = i * plane + pixel, to = i * points + point % points;
        y.values[to] += weight * x[0].values[from];
        dx.values[from] += weight * dy.values.at(to);
        for (int64_t each = 0; each < axes; ++each) {
          dgrid.values[point * axes + each] += slopes[each] * x[0].values[from] * dy.values[to];
        }
      }
    }
  }
  return {y, dx, dgrid};
}

Work Sample(In self, In grid, int64_t interpolation, int64_t padding, bool corners, Operand dy,
            const Tensors& outs) {
  if (interpolation == kCubic) NoStandIn();
  return Computed({self, grid, interpolation, padding, corners, dy}, outs, Sampled);
}

// x is the positions, and the window's size, dilation, padding and stride.
Array Unfolded(const Array* x) {
  const size_t rank = x[0].dims.size();
  Array picks = x[0];
  Dims size = x[1].Integers(), count(2);
  for (size_t i = 0; i < 2; ++i) {
    const int64_t length = picks.dims.at(rank - 2 + i), dilation = x[2].values.at(i);
    const int64_t padding = x[3].values.at(i), stride = x[4].values.at(i);
    count[i] = (length + 2 * padding - dilation * (size.at(i) - 1) - 1) / stride + 1;
    Dims order = Range(0, size[i] * count[i]);
    for (int64_t& pick : order) {
      pick = pick / count[i] * dilation + pick % count[i] * stride - padding;
      if (pick < 0 || pick >= length) pick = -1;
    }
    picks = Along(picks, rank - 2 + i, order);
  }
  // From [tap, window] along each axis to [tap, tap, window, window].
  Dims order = Range(0, count[0] * size[1]);
  for (int64_t& pick : order) pick = pick % count[0] * size[1] + pick / count[0];
  const int64_t inner = order.size() * count[1];
  return Along(picks.Shaped({CountOf(picks.dims) / inner, count[0] * size[1], count[1]}), 1, order);
}

}  // namespace

#define GRID_SAMPLER(name, types)                                                                 \
  OPERATOR(name, types, Sample(self, grid, interpolation, padding, corners, 0, {out}), In self,   \
           In grid, int64_t interpolation, int64_t padding, bool corners, Out out)                \
  OPERATOR(                                                                                       \
      name##Backward, OnCore(0, kReals),                                                          \
      Sample(self, grid, interpolation, padding, corners, dy,                                     \
             {nullptr, mask->values.at(0) ? dx : nullptr, mask->values.at(1) ? dgrid : nullptr}), \
      In dy, In self, In grid, int64_t interpolation, int64_t padding, bool corners,              \
      const aclBoolArray* mask, Out dx, Out dgrid)

GRID_SAMPLER(GridSampler2D, OnCore(kFloats, kReals))
GRID_SAMPLER(GridSampler3D, OnCore(Only(ge::DT_FLOAT), kReals))

OPERATOR(Im2col, kFloats, Picked({self, size, dilation, padding, stride}, Unfolded, out), In self,
         Integers size, Integers dilation, Integers padding, Integers stride, Out out)
OPERATOR(Im2colBackward, kFloats, Spread({dx, size, dilation, padding, stride}, Unfolded, dy),
         In dy, Integers, Integers size, Integers dilation, Integers padding, Integers stride,
         Out dx)
