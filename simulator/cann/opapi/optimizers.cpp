// Stand-ins for CANN's optimizers.
#include <cmath>

#include "call.h"

using namespace ms_cast_v3::sim;

namespace {

void ApplyAdam(const Call& call) {
  const Array beta1 = call[6], beta2 = call[7], gradient = call[9];
  const Array rate = call[5] * Map(1.0 - call[4], std::sqrt) / (1.0 - call[3]);
  const Array m = beta1 * call[1] + (1.0 - beta1) * gradient;
  const Array v = beta2 * call[2] + (1.0 - beta2) * gradient * gradient;
  const Array step = call.Attribute("use_nesterov") ? beta1 * m + (1.0 - beta1) * gradient : m;
  call.Give({call[0] - rate * step / (Map(v, std::sqrt) + call[8]), m, v});
}

void ApplyMomentum(const Call& call) {
  const Array gradient = call[3], momentum = call[4], total = call[1] * momentum + gradient;
  const Array step = call.Attribute("use_nesterov") ? gradient + total * momentum : total;
  total.StoreIn(call.in[1]);
  call.Give({call[0] - call[2] * step});
}

// The last input is 1 until the first step has started the running total.
void Sgd(const Call& call) {
  const Array gradient = call[1] + call[0] * call.Attribute("weight_decay"), momentum = call[4];
  if (momentum.values.at(0) == 0) return call.Give({call[0] - call[2] * gradient});
  const Array total =
      call[3] * momentum + gradient * (1.0 - (1.0 - call[5]) * call.Attribute("dampening"));
  total.StoreIn(call.in[3]);
  Fill(call.in[5], 0).run();
  call.Give(
      {call[0] - call[2] * (call.Attribute("nesterov") ? gradient + total * momentum : total)});
}

// The inputs are the gradient, the two averages from the second, the weight, the rate, beta1,
// 1 - beta1, beta2, 1 - beta2, the decay and epsilon.
void AdamWithDecay(const Call& call) {
  const Array m = call[2] * call[5] + call[0] * call[6];
  const Array v = call[1] * call[7] + call[0] * call[0] * call[8];
  const Array step = m / (Map(v, std::sqrt) + call[10]) + call[3] * call[9];
  call.Give({v, m, call[3] - step * call[4]});
}

// x is the weight, its two averages, the largest of the second so far, the gradient, the number of
// steps before this one, the rate, both betas, the decay, epsilon and the gradient's sign.
Arrays AdamW(const Array* x) {
  const Array gradient = x[4] * x[11], step = x[5].Value() + 1;
  const Array m = x[7] * x[1] + (1.0 - x[7]) * gradient;
  const Array v = x[8] * x[2] + (1.0 - x[8]) * gradient * gradient;
  const Array largest = x[3].IsAbsent() ? v : Zip(x[3], v, std::fmax);
  const Array root = Map(largest / (1.0 - Zip(x[8], step, std::pow)), std::sqrt) + x[10];
  return {x[0] * (1.0 - x[6] * x[9]) - x[6] / (1.0 - Zip(x[7], step, std::pow)) * m / root, m, v,
          largest};
}

}  // namespace

OPERATOR(ApplyAdamWV2, kFloats,
         NotOn310P(Computed({weight, m, v, amsgrad ? largest : nullptr, gradient, step, rate, beta1,
                             beta2, decay, epsilon, maximizes ? -1 : 1},
                            {weight, m, v, amsgrad ? largest : nullptr}, AdamW)),
         Out weight, Out m, Out v, Out largest, In gradient, In step, float rate, float beta1,
         float beta2, float decay, float epsilon, bool amsgrad, bool maximizes)

SINGLE_OPERATORS({"ApplyAdamD", {kFloats, ApplyAdam}}, {"ApplyMomentum", {kFloats, ApplyMomentum}},
                 {"SGD", {kFloats, Sgd}}, {"AdamApplyOneWithDecay", {kFloats, AdamWithDecay}},
                 {"AdamApplyOneWithDecayAssign",
                  {kFloats, RUN(RequireEveryKernel(), AdamWithDecay(call))}})
