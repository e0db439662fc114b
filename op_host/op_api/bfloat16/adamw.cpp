// AdamW, of which a 310P has no kernel that MindSpore asks for, from elementwise operators.
#include <algorithm>
#include <cmath>

#include "single_operator.h"

namespace ms_cast_v3::bfloat16 {
namespace {

using nested::Cann;
using nested::Float;

// A tensor that is updated in float32, and rounded once.
struct Updated {
  Updated(Pass& pass, const View& given) : stored(given), wide(pass.Converted(given, ACL_FLOAT)) {}

  void Store(Pass& pass) const {
    if (stored.type != ACL_FLOAT) pass.Cast(wide, stored);
  }

  View stored, wide;
};

// A tensor of one element, as a float32 that broadcasts to any shape.
View AsNumber(Pass& pass, const View& x) {
  if (x.Count() != 1) Refuse("a step, rate, beta, decay or epsilon must be a single number");
  return pass.Converted(x, ACL_FLOAT).Reshaped({});
}

// beta^steps - 1. A power would lose the digits that matter, since beta is near 1.
View MinusCorrection(Pass& pass, float beta, const View& steps) {
  constexpr double kLogOfZero = -64;
  const View exponent = pass.Temporary({}, ACL_FLOAT), result = pass.Temporary({}, ACL_FLOAT);
  pass.Call(Cann("aclnnMuls"), steps, Float(std::max(std::log(double{beta}), kLogOfZero)),
            exponent);
  pass.Call(Cann("aclnnExpm1"), exponent, result);
  return result;
}

// As mint.optim.AdamW sends it. `earlier_steps` counts those before this one.
void ApplyAdamW(Pass& pass, const View& weight, const View& mean, const View& square,
                const std::optional<View>& largest_square, const View& gradient,
                const View& earlier_steps, float rate, float beta1, float beta2, float decay,
                float epsilon, bool amsgrad, bool maximizes) {
  if (amsgrad && !largest_square) Refuse("amsgrad needs a tensor for the largest squares");
  if (weight.Count() == 0) return;
  const Updated w(pass, weight), m(pass, mean), v(pass, square);
  const View g = pass.Converted(gradient, ACL_FLOAT);
  pass.Call(Cann("aclnnInplaceMuls"), m.wide, Float(beta1));
  pass.Call(Cann("aclnnInplaceAdd"), m.wide, g, Float(maximizes ? beta1 - 1 : 1 - beta1));
  pass.Call(Cann("aclnnInplaceMuls"), v.wide, Float(beta2));
  pass.Call(Cann("aclnnInplaceAddcmul"), v.wide, g, g, Float(1 - beta2));
  m.Store(pass);
  v.Store(pass);

  View squares = v.wide;
  if (amsgrad) {
    const Updated largest(pass, *largest_square);
    pass.Call(Cann("aclnnMaximum"), largest.wide, v.wide, largest.wide);
    largest.Store(pass);
    squares = largest.wide;
  }

  const View steps = pass.Temporary({}, ACL_FLOAT),
             divisor = pass.Temporary(w.wide.dims, ACL_FLOAT);
  pass.Call(Cann("aclnnAdds"), AsNumber(pass, earlier_steps), Float(1), Float(1), steps);
  const View second_correction = MinusCorrection(pass, beta2, steps);
  pass.Call(Cann("aclnnInplaceMuls"), second_correction, Float(-1));
  pass.Call(Cann("aclnnDiv"), squares, second_correction, divisor);
  pass.Call(Cann("aclnnInplaceSqrt"), divisor);
  pass.Call(Cann("aclnnInplaceAdds"), divisor, Float(epsilon), Float(1));
  // This factor is negative, so the last call steps against the gradient.
  pass.Call(Cann("aclnnInplaceMul"), divisor, MinusCorrection(pass, beta1, steps));
  if (decay != 0) pass.Call(Cann("aclnnInplaceMuls"), w.wide, Float(1 - rate * decay));
  pass.Call(Cann("aclnnInplaceAddcdiv"), w.wide, m.wide, divisor, Float(rate));
  w.Store(pass);
}

// As nn.AdamWeightDecay sends it, which corrects no bias. The outputs are inputs 1 to 3.
void AdamWithDecay(Pass& pass, const SingleCall& call) {
  enum Input {
    kGradient,
    kSquare,
    kMean,
    kWeight,
    kRate,
    kBeta1,
    kRest1,
    kBeta2,
    kRest2,
    kDecay,
    kEpsilon
  };
  const auto number = [&](Input input) { return AsNumber(pass, call.OnDevice(pass, input)); };
  if (call.inputs.at(kWeight).Count() == 0) return;
  const Updated w(pass, call.inputs[kWeight]), m(pass, call.inputs[kMean]),
      v(pass, call.inputs[kSquare]);
  const View g = pass.Converted(call.OnDevice(pass, kGradient), ACL_FLOAT);
  const View step = pass.Temporary(g.dims, ACL_FLOAT);
  pass.Call(Cann("aclnnInplaceMul"), m.wide, number(kBeta1));
  pass.Call(Cann("aclnnInplaceAddcmul"), m.wide, g, number(kRest1), Float(1));
  pass.Call(Cann("aclnnMul"), g, g, step);
  pass.Call(Cann("aclnnInplaceMul"), v.wide, number(kBeta2));
  pass.Call(Cann("aclnnInplaceAddcmul"), v.wide, step, number(kRest2), Float(1));
  pass.Call(Cann("aclnnSqrt"), v.wide, step);
  pass.Call(Cann("aclnnInplaceAdd"), step, number(kEpsilon), Float(1));
  pass.Call(Cann("aclnnDiv"), m.wide, step, step);
  pass.Call(Cann("aclnnInplaceAddcmul"), step, w.wide, number(kDecay), Float(1));
  pass.Call(Cann("aclnnInplaceAddcmul"), w.wide, step, number(kRate), Float(-1));
  for (const Updated& each : {w, m, v}) each.Store(pass);
}

}  // namespace

MS_CAST_V3_RECIPE_ROW(ApplyAdamWV2, kEvery, ApplyAdamW)
MS_CAST_V3_SINGLE_ROW(AdamApplyOneWithDecayAssign, kEvery, AdamWithDecay)

}  // namespace ms_cast_v3::bfloat16
