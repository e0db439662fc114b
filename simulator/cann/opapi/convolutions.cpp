// Stand-ins for CANN's convolutions, on tensors with channels first. The entries' types and copies
// follow ops-nn's aclnn_convolution.cpp and aclnn_convolution_backward.cpp.
#include <algorithm>

#include "call.h"
#include "cube.h"
#include "simulator/cann/runtime/counting.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

// A convolution relates three tensors, and any two of them give the third.
enum Role { kInput, kWeight, kOutput };

struct Geometry {
  Dims strides, pads, dilations;  // for each spatial axis; `pads` holds each one's two ends
  int64_t groups;
};

// Calls visit(x, w, y) with the positions of the three elements in each term.
template <typename Visit>
void ForEachTerm(Geometry at, Dims x, Dims w, Dims y, Visit visit) {
  if (x[0] != y[0] || x[1] != w[1] * at.groups || y[1] != w[0] || w[0] % at.groups != 0) {
    throw Violation("the channels of a convolution do not fit");
  }
  while (x.size() < 5) {
    for (Dims* dims : {&x, &w, &y}) dims->insert(dims->begin() + 2, 1);
    for (Dims* steps : {&at.strides, &at.dilations}) steps->insert(steps->begin(), 1);
    at.pads.insert(at.pads.begin(), 2, 0);
  }
  const int64_t taps = w[2] * w[3] * w[4], places = y[2] * y[3] * y[4];
  std::vector<int64_t> sources;  // in a plane of x, for each tap and place; -1 in the padding
  for (int64_t term = 0; term < taps * places; ++term) {
    int64_t tap = term / places, place = term % places, source = 0, step = 1;
    for (size_t axis = 3; axis-- > 0 && source >= 0; step *= x[axis + 2]) {
      const int64_t i = place % y[axis + 2] * at.strides[axis] - at.pads[2 * axis] +
                        tap % w[axis + 2] * at.dilations[axis];
      source = i < 0 || i >= x[axis + 2] ? -1 : source + i * step;
      place /= y[axis + 2];
      tap /= w[axis + 2];
    }
    sources.push_back(source);
  }
  for (int64_t plane = 0; plane < y[0] * y[1]; ++plane) {
    const int64_t filter = plane % y[1], first = filter / (w[0] / at.groups) * w[1];
    for (int64_t k = 0; k < w[1] * taps; ++k) {
      const int64_t from = (plane / y[1] * x[1] + first + k / taps) * x[2] * x[3] * x[4];
      const int64_t* source = sources.data() + k % taps * places;
      for (int64_t place = 0; place < places; ++place) {
        if (source[place] < 0) continue;
        visit(from + source[place], filter * w[1] * taps + k, plane * places + place);
      }
    }
  }
}

// The tensor of one role, from the other two.
Array Contract(Role wanted, const Geometry& at, const Tensors& tensors, bool in_float16 = false) {
  Arrays arrays;
  for (Role role : {kInput, kWeight, kOutput}) {
    In tensor = tensors[role];
    arrays.push_back(role == wanted ? Array(DimsOf(tensor)) : CubeOperand(tensor, in_float16));
  }
  double *x = arrays[0].values.data(), *w = arrays[1].values.data(), *y = arrays[2].values.data();
  ForEachTerm(at, arrays[0].dims, arrays[1].dims, arrays[2].dims, [=](auto i, auto k, auto o) {
    if (wanted == kInput) x[i] += y[o] * w[k];
    if (wanted == kWeight) w[k] += y[o] * x[i];
    if (wanted == kOutput) y[o] += x[i] * w[k];
  });
  return arrays[wanted];
}

Array ByChannel(Array bias, size_t rank) {
  bias.dims.resize(rank - 1, 1);
  return bias;
}

// ---- Single operators

template <Role wanted, size_t first, size_t second>
void Convolve(const Call& call) {
  const std::string& format = call.attributes.texts.at("data_format");
  if (format != "NCHW" && format != "NCDHW") NoStandIn();
  const auto spatial = [&](const char* name) {
    const Dims all = call.List(name);
    return Dims(all.begin() + 2, all.end());
  };
  const Geometry at{spatial("strides"), call.List("pads"), spatial("dilations"),
                    static_cast<int64_t>(call.Attribute("groups"))};
  Tensors tensors{call.in[first], call.in[second]};
  tensors.insert(tensors.begin() + wanted, call.out[0]);
  if (wanted == kOutput && call.in.size() > 2) NoStandIn();  // A bias.
  const Array result = Contract(wanted, at, tensors);
  // CANN's lists do not say that a 310P can give float32 here, as they do for the two gradients.
  const bool is_narrow = wanted == kOutput || !GivesFloat32Sums();
  call.Give({is_narrow && !ThisChip().float32_products ? AsFloat16(result) : result});
}

// ---- Entries

Geometry GeometryOf(const Tensors& tensors, Integers strides, Integers pads, Integers dilations,
                    int64_t groups) {
  const size_t axes = DimsOf(tensors[0]).size() - 2;
  const int formats[] = {ACL_FORMAT_NCL, ACL_FORMAT_NCHW, ACL_FORMAT_NCDHW};
  for (In tensor : tensors) {
    if (axes < 1 || axes > 3 || DimsOf(tensor).size() != axes + 2 ||
        static_cast<int>(tensor->GetViewFormat()) != formats[axes - 1]) {
      throw Unsupported{"a convolution's tensors must all be NCL, NCHW or NCDHW"};
    }
  }
  Geometry at{strides->values, pads->values, dilations->values, groups};
  if (at.pads.size() == axes) {
    for (size_t axis = axes; axis-- > 0;) at.pads.insert(at.pads.begin() + axis, at.pads[axis]);
  } else if (axes == 3) {
    throw Unsupported{"a 3-D convolution pads both ends alike"};
  }
  if (at.strides.size() != axes || at.dilations.size() != axes || at.pads.size() != 2 * axes) {
    throw Unsupported{"stride, padding or dilation has the wrong length"};
  }
  return at;
}

void CountConvolution(const char* name, const Tensors& operands, In result, bool narrows) {
  Launch launch{name, {}};
  for (In each : operands) launch.bytes.push_back(CountCopies(each, true, narrows, true));
  launch.bytes.push_back(CountCopies(result, true, narrows, true));
  Count(launch);
}

Work Forward(In x, In w, In bias, In y, Geometry at, bool transposed, int8_t math) {
  const bool narrows = NarrowsToFloat16({x, w}, math);
  if (transposed && at.strides.size() == 3) RequireEveryKernel();
  Work work{TensorsIn({x, w, bias}, {y}), [=] {
              Array sums = transposed ? Contract(kInput, at, {y, w, x}, narrows)
                                      : Contract(kOutput, at, {x, w, y}, narrows);
              if (bias != nullptr) {
                sums = sums + ByChannel(CubeOperand(bias, narrows), sums.dims.size());
              }
              (narrows || !ThisChip().float32_products ? AsFloat16(sums) : sums).StoreIn(y);
            }};
  work.count = [=] { CountConvolution("Convolution", {x, w}, y, narrows); };
  return work;
}

// A gradient that the mask leaves out is null.
Work Backward(In dy, In x, In w, In dx, In dw, In db, Geometry at, bool transposed, int8_t math) {
  const bool narrows = NarrowsToFloat16({dy, x, w}, math);
  if (at.strides.size() == 3) RequireEveryKernel();
  for (const auto& [gradient, of] : {std::pair{dx, x}, {dw, w}, {db, dy}}) {
    if (gradient != nullptr && gradient->GetDataType() != of->GetDataType()) {
      throw Unsupported{"a gradient must have the type of its tensor"};
    }
  }
  Work work{TensorsIn({dy, x, w}, {dx, dw, db}), [=] {
              const bool is_narrow = narrows || !ThisChip().float32_products;
              if (dx != nullptr) {
                const Array sums = transposed ? Contract(kOutput, at, {dy, w, dx}, narrows)
                                              : Contract(kInput, at, {dx, w, dy}, narrows);
                (is_narrow ? AsFloat16(sums) : sums).StoreIn(dx);
              }
              if (dw != nullptr) {
                const Tensors tensors = transposed ? Tensors{dy, dw, x} : Tensors{x, dw, dy};
                const Array sums = Contract(kWeight, at, tensors, narrows);
                // The kernel gives float32, but groups pass through float16 to lose their format.
                const bool loses = at.groups > 1 || !GivesFloat32Sums();
                (is_narrow && loses ? AsFloat16(sums) : sums).StoreIn(dw);
              }
              if (db != nullptr) {
                const Array terms(dy);
                SumTo(terms, ByChannel(Array(DimsOf(db)), terms.dims.size()).dims).StoreIn(db);
              }
            }};
  work.count = [=] {
    if (dx != nullptr) CountConvolution("ConvolutionBackward", {dy, w}, dx, narrows);
    if (dw != nullptr) CountConvolution("ConvolutionBackward", {dy, x}, dw, narrows);
    if (db != nullptr) Count(LaunchOf("ReduceSum", {dy, db}));
  };
  return work;
}

}  // namespace

SINGLE_OPERATORS({"Conv2D", {kFloats, Convolve<kOutput, 0, 1>, true}},
                 {"Conv2DBackpropInput", {kFloats, Convolve<kInput, 1, 2>, true}},
                 {"Conv2DBackpropFilter", {kFloats, Convolve<kWeight, 0, 2>, true}},
                 {"Conv3D", {kFloats, Convolve<kOutput, 0, 1>, true}},
                 {"Conv3DTransposeD", {kFloats, Convolve<kInput, 1, 0>, true}},
                 {"Conv3DBackpropInput", {kFloats, Convolve<kInput, 1, 2>, true}},
                 {"Conv3DBackpropFilter", {kFloats, Convolve<kWeight, 0, 2>, true}})

OPERATOR(Convolution, kFloats,
         Forward(x, w, bias, y, GeometryOf({x, w, y}, strides, pads, dilations, groups), transposed,
                 math),
         In x, In w, In bias, Integers strides, Integers pads, Integers dilations, bool transposed,
         Integers, int64_t groups, Out y, int8_t math)

OPERATOR(ConvolutionBackward, kFloats,
         Backward(dy, x, w, mask->values.at(0) ? dx : nullptr, mask->values.at(1) ? dw : nullptr,
                  mask->values.at(2) ? db : nullptr,
                  GeometryOf({dy, x, w}, strides, pads, dilations, groups), transposed, math),
         In dy, In x, In w, Integers, Integers strides, Integers pads, Integers dilations,
         bool transposed, Integers, int groups, const aclBoolArray* mask, int8_t math, Out dx,
         Out dw, Out db)

}  // namespace ms_cast_v3::sim
