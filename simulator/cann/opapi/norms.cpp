// Stand-ins for CANN's normalising layers and biases, and their gradients.
#include <cmath>

#include "call.h"

using namespace ms_cast_v3::sim;

namespace {

Array InverseRoot(const Array& x) { return MAP(x, 1 / std::sqrt(a)); }

// The last `count` axes of x.
Dims LastAxes(const Array& x, size_t count) { return Range(x.dims.size() - count, x.dims.size()); }

// The shape of a statistic of x over these axes.
Dims Kept(const Array& x, const Dims& axes) {
  Dims dims = x.dims;
  for (int64_t axis : axes) dims.at(axis) = 1;
  return dims;
}

struct Normal {
  Normal(const Array& x, const Dims& axes, const Array& epsilon)
      : mean(Mean(x, axes)),
        variance(Mean(MAP(x - mean, a * a), axes)),
        scale(InverseRoot(variance + epsilon)),
        values((x - mean) * scale) {}

  Array mean, variance, scale, values;
};

// The gradients of x, gamma and beta, for y = normal * gamma + beta and normal = (x - mean) *
// scale.
Arrays NormalBackward(const Array& dy, const Array& x, const Array& mean, const Array& given_scale,
                      const Array& gamma, const Dims& axes) {
  const Array scale = given_scale.Shaped(Kept(x, axes));
  const Array normal = (x - mean.Shaped(scale.dims)) * scale, scaled = dy * gamma;
  return {(scaled - Mean(scaled, axes) - normal * Mean(scaled * normal, axes)) * scale,
          SumTo(dy * normal, gamma.dims), SumTo(dy, gamma.dims)};
}

// The outputs that the mask asks for.
Tensors Wanted(const aclBoolArray* mask, Tensors outs) {
  for (size_t i = 0; i < outs.size(); ++i) outs[i] = mask->values.at(i) ? outs[i] : nullptr;
  return outs;
}

// x is the input, the normalised shape, gamma, beta and epsilon.
Arrays LayerNorm(const Array* x) {
  const Normal normal(x[0], LastAxes(x[0], x[1].values.size()), x[4]);
  return {normal.values * x[2] + x[3], normal.mean, normal.scale};
}

// x is the gradient, the input, the normalised shape, the mean, the scale and gamma.
Arrays LayerNormBackward(const Array* x) {
  return NormalBackward(x[0], x[1], x[3], x[4], BroadcastTo(x[5], x[2].Integers()),
                        LastAxes(x[1], x[2].values.size()));
}

Arrays RmsNorm(const Array& x, const Array& gamma, const Array& epsilon) {
  const Array scale = InverseRoot(Mean(x * x, LastAxes(x, gamma.dims.size())) + epsilon);
  return {x * scale * gamma, scale, x};
}

// x is the gradient, the input, the scale and gamma.
Arrays RmsNormBackward(const Array* x) {
  const Dims axes = LastAxes(x[1], x[3].dims.size());
  const Array scale = x[2].Shaped(Kept(x[1], axes)), normal = x[1] * scale, scaled = x[0] * x[3];
  return {(scaled - normal * Mean(scaled * normal, axes)) * scale, SumTo(x[0] * normal, x[3].dims)};
}

// As [image, group, channel of the group, pixel].
Array Grouped(const Array& x, const Array& groups) {
  const int64_t count = groups.Value();
  return x.Shaped(
      {x.dims.at(0), count, x.dims.at(1) / count, CountOf({x.dims.begin() + 2, x.dims.end()})});
}

// A number, or one for each channel, in the shape that broadcasts to a grouped array.
Array ByChannel(const Array& values, const Array& grouped) {
  const int64_t groups = grouped.dims[1], channels = grouped.dims[2];
  return BroadcastTo(values, {groups * channels}).Shaped({groups, channels, 1});
}

// x is the input, gamma, beta, the number of groups and epsilon.
Arrays GroupNorm(const Array* x) {
  const Array grouped = Grouped(x[0], x[3]);
  const Normal normal(grouped, {2, 3}, x[4]);
  return {normal.values * ByChannel(x[1], grouped) + ByChannel(x[2], grouped), normal.mean,
          normal.scale};
}

// x is the gradient, the input, the mean, the scale, gamma and the number of groups.
Arrays GroupNormBackward(const Array* x) {
  const Array grouped = Grouped(x[1], x[5]);
  return NormalBackward(Grouped(x[0], x[5]), grouped, x[2], x[3], ByChannel(x[4], grouped), {2, 3});
}

// x is the input, gamma, beta, the running mean and variance, whether it trains, the momentum and
// epsilon. The results are y, the batch's mean and variance, and the new running ones.
Arrays BatchNorm(const Array* x) {
  const Array images = Grouped(x[0], 1.0), momentum = x[6];
  const auto channels = [&](int i) { return ByChannel(x[i], images); };
  if (x[5].Value() == 0) {
    const Array normal = (images - channels(3)) * InverseRoot(channels(4) + x[7]);
    return {normal * channels(1) + channels(2), channels(3), channels(4), x[3], x[4]};
  }
  const Normal normal(images, {0, 3}, x[7]);
  const double count = images.dims[0] * images.dims[3];
  return {normal.values * channels(1) + channels(2), normal.mean, normal.variance,
          channels(3) * (1.0 - momentum) + normal.mean * momentum,
          channels(4) * (1.0 - momentum) + normal.variance * (count / (count - 1)) * momentum};
}

// x is the gradient, the input, gamma, the mean, the variance, whether it trains, and epsilon.
Arrays BatchNormBackward(const Array* x) {
  const Array dy = Grouped(x[0], 1.0), gamma = ByChannel(x[2], dy);
  const Array scale = InverseRoot(ByChannel(x[4], dy) + x[6]);
  Arrays gradients = NormalBackward(dy, Grouped(x[1], 1.0), x[3], scale, gamma, {0, 3});
  if (x[5].Value() == 0) gradients[0] = dy * gamma * scale;
  return gradients;
}

void RequireChannelsFirst(const Call& call) {
  const auto format = call.attributes.texts.find("data_format");
  if (format != call.attributes.texts.end() && format->second == "NHWC") NoStandIn();
}

void SingleBatchNorm(const Call& call) {
  RequireChannelsFirst(call);
  const Tensors outs = {call.out[0], call.out.at(3), call.out.at(4), call.in.at(3), call.in.at(4)};
  Computed({INPUTS_4, call.in[4], call.Attribute("is_training"),
            call.Attribute("exponential_avg_factor", 1), call.Attribute("epsilon")},
           outs, BatchNorm)
      .run();
  for (int i : {1, 2}) CopyBits(call.in[i + 2], call.out[i]);
}

void SingleBatchNormBackward(const Call& call) {
  RequireChannelsFirst(call);
  Computed({INPUTS_4, call.in.at(4), call.Attribute("is_training"), call.Attribute("epsilon")},
           {call.out[0], call.out.at(1), call.out.at(2)}, BatchNormBackward)
      .run();
}

// A bias, with the axes that make it broadcast to the first input.
Dims BiasDims(const Call& call) {
  const Dims dims = DimsOf(call.in[0]);
  const size_t channels = call.attributes.texts.at("data_format") == "NHWC" ? dims.size() - 1 : 1;
  Dims shape(dims.size(), 1);
  shape.at(channels) = dims[channels];
  return shape;
}

void SingleLayerNorm(const Call& call) {
  const Array x = call[0];
  const Dims axes = Range(x.Axis(call.Attribute("begin_norm_axis")), x.dims.size());
  const Normal normal(x, axes, call.Attribute("epsilon"));
  call.Give({normal.values * call[1] + call[2], normal.mean, normal.variance});
}

// It has no attribute for the layer's epsilon: CANN uses its own.
void SingleLayerNormBackward(const Call& call) {
  const double epsilon = call.in[0]->GetDataType() == ge::DT_FLOAT16 ? 1e-5 : 1e-12;
  const Array x = call[1], gamma = call[4];
  call.Give(NormalBackward(call[0], x, call[3], InverseRoot(call[2] + epsilon), gamma,
                           LastAxes(x, gamma.dims.size())));
}

Array InverseLength(const Call& call, const char* axes) {
  return InverseRoot(
      Zip(Sum(call[0] * call[0], call.List(axes)), call.Attribute("eps"), std::fmax));
}

}  // namespace

OPERATOR(LayerNorm, kFloats,
         Computed({self, shape, Or(gamma, 1), Or(beta, 0), epsilon}, {out, mean, scale}, LayerNorm),
         In self, Integers shape, In gamma, In beta, double epsilon, Out out, Out mean, Out scale)
OPERATOR(LayerNormBackward, kFloats,
         Computed({dy, self, shape, mean, scale, Or(gamma, 1)}, Wanted(mask, {dx, dgamma, dbeta}),
                  LayerNormBackward),
         In dy, In self, Integers shape, In mean, In scale, In gamma, In, const aclBoolArray* mask,
         Out dx, Out dgamma, Out dbeta)
OPERATOR(RmsNorm, kFloats,
         Computed({self, gamma, epsilon}, {out, scale},
                  [](const Array* x) { return RmsNorm(x[0], x[1], x[2]); }),
         In self, In gamma, double epsilon, Out out, Out scale)
OPERATOR(AddRmsNorm, kFloats,
         Computed({self, other, gamma, epsilon}, {out, scale, sum},
                  [](const Array* x) { return RmsNorm(x[0] + x[1], x[2], x[3]); }),
         In self, In other, In gamma, double epsilon, Out out, Out scale, Out sum)
OPERATOR(RmsNormGrad, kFloats, Computed({dy, self, scale, gamma}, {dx, dgamma}, RmsNormBackward),
         In dy, In self, In scale, In gamma, Out dx, Out dgamma)
OPERATOR(GroupNorm, kFloats,
         Computed({self, Or(gamma, 1), Or(beta, 0), groups, epsilon}, {out, mean, scale},
                  GroupNorm),
         In self, In gamma, In beta, int64_t, int64_t, int64_t, int64_t groups, double epsilon,
         Out out, Out mean, Out scale)
OPERATOR(GroupNormBackward, kFloats,
         Computed({dy, self, mean, scale, Or(gamma, 1), groups}, Wanted(mask, {dx, dgamma, dbeta}),
                  GroupNormBackward),
         In dy, In self, In mean, In scale, In gamma, int64_t, int64_t, int64_t, int64_t groups,
         const aclBoolArray* mask, Out dx, Out dgamma, Out dbeta)

// In spite of its name in CANN's header, the second saved tensor is the variance.
OPERATOR(BatchNorm, kFloats,
         Computed({self, Or(gamma, 1), Or(beta, 0), Or(mean, 0), Or(variance, 1), trains, momentum,
                   epsilon},
                  trains ? Tensors{out, saved_mean, saved_variance, mean, variance} : Tensors{out},
                  BatchNorm),
         In self, In gamma, In beta, Out mean, Out variance, bool trains, double momentum,
         double epsilon, Out out, Out saved_mean, Out saved_variance)
OPERATOR(BatchNormBackward, kFloats,
         Computed({dy, self, Or(gamma, 1), trains ? saved_mean : mean,
                   trains ? saved_variance : variance, trains, epsilon},
                  Wanted(mask, {dx, dgamma, dbeta}), BatchNormBackward),
         In dy, In self, In gamma, In mean, In variance, In saved_mean, In saved_variance,
         bool trains, double epsilon, const aclBoolArray* mask, Out dx, Out dgamma, Out dbeta)

SINGLE_OPERATORS({"BiasAdd", {kFloats, GIVE(call[0] + call[1].Shaped(BiasDims(call)))}},
                 {"BiasAddGrad", {kFloats, GIVE(SumTo(call[0], BiasDims(call)))}},
                 {"LayerNorm", {kFloats, SingleLayerNorm}},
                 {"LayerNormGrad", {kFloats, SingleLayerNormBackward}},
                 {"BatchNorm", {kFloats, SingleBatchNorm}},
                 {"BatchNormGrad", {kFloats, SingleBatchNormBackward}},
                 {"BNInfer",
                  {kFloats,
                   DO(Computed({INPUTS_4, call.in.at(4), false, 0, call.Attribute("epsilon")},
                               call.out, BatchNorm))}},
                 {"L2Normalize", {kFloats, GIVE(call[0] * InverseLength(call, "axis"))}},
                 {"L2NormalizeGrad",
                  {kFloats, GIVE((call[2] - call[1] * Sum(call[1] * call[2], call.List("dim"))) *
                                 InverseLength(call, "dim"))}})
