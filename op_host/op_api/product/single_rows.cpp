// The single operators that a 310P runs in float16 whatever their type.
#include <algorithm>

#include "../bfloat16/single_operator.h"
#include "convolutions.h"
#include "pooling.h"

namespace ms_cast_v3::product {
namespace {

using bfloat16::SingleCall;

// A list with a value for each axis, without those of the samples and the channels.
Dims Spatial(const SingleCall& call, const char* name) {
  const std::string format = call.Text("data_format", "NCHW");
  if (format != "NCHW" && format != "NCDHW")
    Refuse("channels must come first, not as in " + format);
  const Dims all = call.Integers(name);
  if (all.size() != format.size()) Refuse(std::string(name) + " must hold a value for each axis");
  return Dims(all.begin() + 2, all.end());
}

// A graph with dynamic shapes leaves "same" padding to CANN, as -1. Any odd element goes last.
Geometry GeometryOf(const SingleCall& call, const Tensors& tensors) {
  Geometry at{Spatial(call, "strides"), call.Integers("pads"), Spatial(call, "dilations")};
  if (at.pads.size() != 2 * at.strides.size()) Refuse("pads must hold both ends of each axis");
  for (size_t axis = 0; axis < at.strides.size(); ++axis) {
    if (at.pads[2 * axis] >= 0) continue;
    const auto last = [&](Role role) { return tensors[role].dims.at(axis + 2) - 1; };
    const int64_t reach = last(kOutput) * at.strides[axis] + last(kWeight) * at.dilations[axis];
    const int64_t total = std::max<int64_t>(reach - last(kInput), 0);
    at.pads[2 * axis] = total / 2;
    at.pads[2 * axis + 1] = total - total / 2;
  }
  return at;
}

Optional InputIfAny(Pass& pass, const SingleCall& call, size_t input) {
  const bool is_given = input < call.inputs.size() && call.inputs[input].type != ACL_DT_UNDEFINED;
  return is_given ? Optional(call.OnDevice(pass, input)) : Optional();
}

// `first` and `second` are the inputs that have the other two roles, in the roles' order.
template <Role wanted, size_t first, size_t second, size_t bias = SIZE_MAX>
void Contraction(Pass& pass, const SingleCall& call) {
  Tensors tensors;
  tensors[wanted] = call.outputs.at(0);
  tensors[wanted == kInput ? kWeight : kInput] = call.OnDevice(pass, first);
  tensors[wanted == kOutput ? kWeight : kOutput] = call.OnDevice(pass, second);
  Convolve(pass, GeometryOf(call, tensors), wanted, tensors, InputIfAny(pass, call, bias));
}

// aclnnConvolution cannot pad the two ends of three axes differently, so the operator itself runs.
void Conv3D(Pass& pass, const SingleCall& call) {
  Spatial(call, "strides");
  const Tensors tensors = {call.OnDevice(pass, 0), call.OnDevice(pass, 1), call.outputs.at(0)};
  Convolve(pass, kOutput, tensors, InputIfAny(pass, call, 2), false, [&](const Tensors& narrow) {
    call.Run(pass, {narrow[kInput], narrow[kWeight]}, {narrow[kOutput]});
  });
}

// Runs the operator with its last input and its output changed.
Pooler WithLastInput(Pass& pass, const SingleCall& call, nested::Views inputs) {
  return [&pass, &call, inputs](const View& from, const View& to) mutable {
    inputs.back() = from;
    call.Run(pass, inputs, {to});
  };
}

View LastInput(Pass& pass, const SingleCall& call) {
  return call.OnDevice(pass, call.inputs.size() - 1);
}

void Average(Pass& pass, const SingleCall& call) {
  const Dims sizes = Spatial(call, "ksize");
  PoolSums(pass, LastInput(pass, call), call.outputs.at(0), sizes.size(), nested::CountOf(sizes),
           WithLastInput(pass, call, call.inputs));
}

void Maximum(Pass& pass, const SingleCall& call) {
  PoolMaxima(pass, LastInput(pass, call), call.outputs.at(0),
             WithLastInput(pass, call, call.inputs));
}

// The result's gradient is the last input. A maximum's has the input and the result before it.
template <size_t compared>
void PoolGradient(Pass& pass, const SingleCall& call) {
  nested::Views inputs = call.inputs;
  for (size_t i = 0; i != compared; ++i) inputs.at(i) = InOrder(pass, call.OnDevice(pass, i));
  const Dims sizes = Spatial(call, "ksize");
  PoolSums(pass, LastInput(pass, call), call.outputs.at(0), sizes.size(),
           Overlap(sizes, Spatial(call, "strides")), WithLastInput(pass, call, inputs));
}

}  // namespace

MS_CAST_V3_SINGLE_ROW(Conv2D, kWide, Contraction<kOutput, 0, 1, 2>)
MS_CAST_V3_SINGLE_ROW(Conv2DBackpropInput, kWide, Contraction<kInput, 1, 2>)
MS_CAST_V3_SINGLE_ROW(Conv2DBackpropFilter, kWide, Contraction<kWeight, 0, 2>)
MS_CAST_V3_SINGLE_ROW(Conv3D, kWide, Conv3D)
MS_CAST_V3_SINGLE_ROW(Conv3DTransposeD, kWide, Contraction<kInput, 1, 0, 2>)
MS_CAST_V3_SINGLE_ROW(Conv3DBackpropInput, kWide, Contraction<kInput, 1, 2>)
MS_CAST_V3_SINGLE_ROW(Conv3DBackpropFilter, kWide, Contraction<kWeight, 0, 2>)
MS_CAST_V3_SINGLE_ROW(AvgPool, kWide, Average)
MS_CAST_V3_SINGLE_ROW(AvgPool3D, kWide, Average)
MS_CAST_V3_SINGLE_ROW(AvgPoolGrad, kWide, PoolGradient<0>)
MS_CAST_V3_SINGLE_ROW(AvgPool3DGrad, kWide, PoolGradient<0>)
MS_CAST_V3_SINGLE_ROW(MaxPool, kWide, Maximum)
MS_CAST_V3_SINGLE_ROW(MaxPool3D, kWide, Maximum)
MS_CAST_V3_SINGLE_ROW(MaxPoolGrad, kWide, PoolGradient<2>)

}  // namespace ms_cast_v3::product
