// Stand-ins for CANN's padding and upsampling, and their gradients.
#include <algorithm>
#include <cmath>

#include "picking.h"

using namespace ms_cast_v3::sim;

namespace {

enum Padding { kConstant, kReflect, kReplicate };

// x is the positions, the widths before and after each axis from the last, and the kind.
Array Padded(const Array* x) {
  Array picks = x[0];
  const Dims widths = x[1].Integers();
  for (size_t pair = 0; pair < widths.size() / 2; ++pair) {
    const size_t axis = picks.dims.size() - 1 - pair;
    const int64_t last = picks.dims.at(axis) - 1;
    Dims order = Range(-widths[2 * pair], last + 1 + widths[2 * pair + 1]);
    for (int64_t& pick : order) {
      const int64_t edge = std::max<int64_t>(std::min(pick, last), 0);
      if (pick < 0 || pick > last)
        pick = x[2].Value() == kConstant ? -1 : x[2].Value() == kReflect ? 2 * edge - pick : edge;
    }
    picks = Along(picks, axis, order);
  }
  return picks;
}

// A single operator's widths, which are in pairs from the first axis or in two runs.
Dims WidthsOf(const Call& call) {
  const Dims given = IntegersIn(call.in.at(1));
  const bool paired = call.Attribute("paddings_contiguous", 1) != 0;
  Dims widths;
  for (size_t count = given.size() / 2, axis = count; axis-- > 0;) {
    widths.insert(widths.end(),
                  {given[paired ? 2 * axis : axis], given[paired ? 2 * axis + 1 : count + axis]});
  }
  return widths;
}

int PaddingOf(const Call& call) {
  const auto mode = call.attributes.texts.find("mode");
  if (mode == call.attributes.texts.end() || mode->second == "constant") return kConstant;
  if (mode->second == "reflect" || mode->second == "REFLECT") return kReflect;
  if (mode->second != "edge") NoStandIn();
  return kReplicate;
}

void Pad(const Call& call) {
  const Number fill = call.in.size() > 2 ? Array(call.in[2]).Value() : 0;
  Picked({call.in[0], WidthsOf(call), PaddingOf(call)}, Padded, call.out[0], fill).run();
}

// How many of the input's elements an element of the output spans. A scale of 0 is none.
double Span(int64_t from, int64_t to, double scale, bool corners) {
  if (corners) return to > 1 ? (from - 1.0) / (to - 1) : 0;
  return scale > 0 ? 1 / scale : 1.0 * from / to;
}

// x is the positions, the output's shape, and the scales of the axes from the third.
Array Nearest(const Array* x) {
  Array picks = x[0];
  for (size_t axis = 2; axis < picks.dims.size(); ++axis) {
    const int64_t from = picks.dims[axis], to = x[1].values.at(axis);
    const float span = Span(from, to, x[axis].Value(), false);
    Dims order = Range(0, to);
    for (int64_t& pick : order) pick = std::min<int64_t>(pick * span, from - 1);
    picks = Along(picks, axis, order);
  }
  return picks;
}

double Cubic(double distance) {
  const double d = std::fabs(distance), a = -0.75;
  return d <= 1 ? ((a + 2) * d - a - 3) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
}

enum Resampling { kLinear, kCubic, kLinearBackward, kCubicBackward };

// x is the input, the output's shape, the scales of three axes from the third, whether the corners
// align, and the kind.
Arrays Resampled(const Array* x) {
  const bool corners = x[5].Value() != 0, backward = x[6].Value() >= kLinearBackward;
  const bool cubic = x[6].Value() == kCubic || x[6].Value() == kCubicBackward;
  Array now = x[0];
  for (size_t axis = 2; axis < now.dims.size(); ++axis) {
    Dims dims = now.dims;
    dims[axis] = x[1].values.at(axis);
    Array next(dims);
    const int64_t from = (backward ? dims : now.dims)[axis],
                  to = (backward ? now.dims : dims)[axis];
    const double span = Span(from, to, x[axis].Value(), corners);
    const int64_t step = CountOf({dims.begin() + axis + 1, dims.end()});
    for (int64_t i = 0; i < CountOf(backward ? now.dims : dims); ++i) {
      const double centre = corners ? i / step % to * span : (i / step % to + 0.5) * span - 0.5;
      for (int64_t tap = std::floor(centre) - cubic; tap <= std::floor(centre) + 1 + cubic; ++tap) {
        const double weight = cubic ? Cubic(centre - tap) : 1 - std::fabs(centre - tap);
        const int64_t at =
            (i / step / to * from + std::clamp<int64_t>(tap, 0, from - 1)) * step + i % step;
        next.values[backward ? at : i] += weight * now.values[backward ? i : at];
      }
    }
    now = next;
  }
  return {now};
}

Work Resample(In self, In out, Resampling kind, bool corners, double first, double second = 0,
              double third = 0) {
  return Computed({self, DimsOf(out), first, second, third, corners, int{kind}}, {out}, Resampled);
}

void RequirePlainNearest(const Call& call) {
  if (call.Attribute("align_corners") != 0 || call.Attribute("half_pixel_centers", 0) != 0)
    NoStandIn();
}

}  // namespace

OPERATOR(ConstantPadNd, OnCore(kFloats | kInt32),
         Picked({self, widths, int{kConstant}}, Padded, out, value), In self, Integers widths,
         Scalar value, Out out)

#define PADDING(name, types, kind)                                                                \
  OPERATOR(name, types, Picked({self, widths, int{kind}}, Padded, out), In self, Integers widths, \
           Out out)                                                                               \
  OPERATOR(name##Backward, kReals, Spread({dx, widths, int{kind}}, Padded, dy), In dy, In,        \
           Integers widths, Out dx)

PADDING(ReflectionPad1d, OnCore(kFloats | kInt16 | kInt32 | kInt64), kReflect)
PADDING(ReflectionPad2d, OnCore(kFloats | kInt16 | kInt32 | kInt64), kReflect)
PADDING(ReflectionPad3d, OnCore(kFloats | kInt16 | kInt32 | kInt64), kReflect)
PADDING(ReplicationPad1d, OnCore(kFloats, kNumbers), kReplicate)
PADDING(ReplicationPad2d, OnCore(kFloats, kNumbers), kReplicate)
PADDING(ReplicationPad3d, OnCore(kFloats, kNumbers), kReplicate)

OPERATOR(UpsampleNearest1d, kFloats, Picked({self, DimsOf(out), 0}, Nearest, out), In self,
         Integers, Out out)
OPERATOR(UpsampleNearest2d, kFloats, Picked({self, DimsOf(out), 0, 0}, Nearest, out), In self,
         Integers, Out out)
OPERATOR(UpsampleNearest3d, kFloats, Picked({self, DimsOf(out), d, h, w}, Nearest, out), In self,
         Integers, double d, double h, double w, Out out)
OPERATOR(UpsampleNearest1dBackward, kFloats, Spread({dx, DimsOf(dy), w}, Nearest, dy), In dy,
         Integers, Integers, double w, Out dx)
OPERATOR(UpsampleNearest2dBackward, kFloats, Spread({dx, DimsOf(dy), h, w}, Nearest, dy), In dy,
         Integers, Integers, double h, double w, Out dx)
OPERATOR(UpsampleNearest3dBackward, OnCore(0, kFloats),
         Spread({dx, DimsOf(dy), d, h, w}, Nearest, dy), In dy, Integers, Integers, double d,
         double h, double w, Out dx)

OPERATOR(UpsampleLinear1d, kFloats, Resample(self, out, kLinear, corners, w), In self, Integers,
         bool corners, double w, Out out)
OPERATOR(UpsampleBilinear2d, kFloats, Resample(self, out, kLinear, corners, h, w), In self,
         Integers, bool corners, double h, double w, Out out)
OPERATOR(UpsampleBicubic2d, kFloats, Resample(self, out, kCubic, corners, h, w), In self, Integers,
         bool corners, double h, double w, Out out)
OPERATOR(UpsampleTrilinear3d, kFloats, Resample(self, out, kLinear, corners, d, h, w), In self,
         Integers, bool corners, double d, double h, double w, Out out)
OPERATOR(UpsampleLinear1dBackward, OnCore(0, kFloats),
         Resample(dy, dx, kLinearBackward, corners, w), In dy, Integers, Integers, bool corners,
         double w, Out dx)
OPERATOR(UpsampleBicubic2dBackward, OnCore(0, kFloats),
         Resample(dy, dx, kCubicBackward, corners, h, w), In dy, Integers, Integers, bool corners,
         double h, double w, Out dx)
OPERATOR(UpsampleBilinear2dBackwardV2, kFloats, Resample(dy, dx, kLinearBackward, corners, h, w),
         In dy, Integers, Integers, bool corners, double h, double w, Out dx)
OPERATOR(UpsampleTrilinear3dBackward, OnCore(0, kFloats),
         Resample(dy, dx, kLinearBackward, corners, d, h, w), In dy, Integers, Integers,
         bool corners, double d, double h, double w, Out dx)

SINGLE_OPERATORS(
    {"Pad", {OnCore(kFloats | kInt16 | kInt32 | kInt64), Pad}},
    {"MirrorPad", {OnCore(kFloats | kInt16 | kInt32 | kInt64), Pad}},
    {"PadV3", {OnCore(kFloats | kInt32), Pad}},
    {"PadV3Grad",
     {kFloats, DO(Spread({call.out[0], WidthsOf(call), PaddingOf(call)}, Padded, call.in[0]))}},
    {"ResizeNearestNeighborV2",
     {kFloats, DO(RequirePlainNearest(call),
                  Picked({call.in[0], DimsOf(call.out[0]), 0, 0}, Nearest, call.out[0]))}},
    {"ResizeNearestNeighborV2Grad",
     {kFloats, DO(RequirePlainNearest(call),
                  Spread({call.out[0], DimsOf(call.in[0]), 0, 0}, Nearest, call.in[0]))}})
