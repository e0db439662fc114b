// Stand-ins for CANN's losses and their gradients.
#include <cmath>

#include "call.h"

using namespace ms_cast_v3::sim;

namespace {

enum Reduction { kNone, kMean, kSum };

Array Reduced(const Array& losses, const Array& reduction) {
  if (reduction.Value() == kNone) return losses;
  return reduction.Value() == kMean ? Mean(losses, {}) : Sum(losses, {});
}

Array Unreduced(const Array& dy, const Array& slopes, const Array& reduction) {
  return dy * slopes / (reduction.Value() == kMean ? 1.0 * slopes.values.size() : 1.0);
}

Array BoundedLog(const Array& x) { return MAP(x, std::fmax(std::log(a), -100)); }
Array Softplus(const Array& x) {
  return MAP(x, std::fmax(a, 0) + std::log1p(std::exp(-std::fabs(a))));
}
Array Gate(const Array& x) { return MAP(x, Logistic(a)); }
Array Divergence(const Array& x, const Array& y) {
  return ZIP(x, y, b > 0 ? b * (std::log(b) - a) : 0);
}

// x is the input, the labels, the classes' weights and the label to ignore. The result has the
// input's shape: each label's weight at its class, and 0 elsewhere.
Array LabelWeights(const Array* x) {
  const size_t axis = x[0].dims.size() > 1;
  Dims dims = x[0].dims;
  dims[axis] = 1;
  const Array counted = ZIP(x[1], x[3], a != b).Shaped(dims), labels = x[1].Shaped(dims) * counted;
  const Array places = TakeAlong(Numbered(x[0].dims), axis, labels);
  Array weights(x[0].dims);
  for (size_t i = 0; i < places.values.size(); ++i) {
    const double weight = x[2].dims.empty() ? 1 : x[2].values.at(labels.values[i]);
    weights.values[places.values[i]] = weight * counted.values[i];
  }
  return weights;
}

// x[4] is the reduction. The second result is the total weight.
Arrays NllLoss(const Array* x) {
  const Array weights = LabelWeights(x), total = Sum(weights, {});
  const Array losses = Sum(ZIP(weights, x[0], a == 0 ? 0 : -a * b), {x[0].dims.size() > 1});
  if (x[4].Value() == kNone) return {losses, total};
  return {Sum(losses, {}) / (x[4].Value() == kMean ? total : 1.0), total};
}

// x[5] is the gradient, and x[6] the total weight.
Arrays NllLossBackward(const Array* x) {
  Dims dims = x[0].dims;
  dims[dims.size() > 1] = 1;
  const Array dy = x[4].Value() == kNone ? x[5].Shaped(dims) : x[5].Value();
  return {0.0 - LabelWeights(x) * dy / (x[4].Value() == kMean ? x[6].Value() : 1.0)};
}

void SoftmaxCrossEntropy(const Call& call) {
  const Array logarithms = LogSoftmax(call[0], -1), labels = call[1];
  call.Give({0.0 - Sum(labels * logarithms, {-1}), Map(logarithms, std::exp) - labels});
}

}  // namespace

// In `losses` and `slopes`, x[0] is the input, x[1] the target, and x[3] onwards the further
// operands.
#define LOSS(losses, ...) \
  Computed({self, target, reduction, __VA_ARGS__}, {out}, OF_ARRAYS(Reduced(losses, x[2])))
#define LOSS_BACKWARD(slopes, third, fourth)                    \
  Computed({self, target, reduction, third, fourth, dy}, {out}, \
           OF_ARRAYS(Unreduced(x[5], slopes, x[2])))

OPERATOR(MseLoss, kFloats, LOSS(MAP(x[0] - x[1], a* a), ), In self, In target, int64_t reduction,
         Out out)
OPERATOR(MseLossBackward, kFloats, LOSS_BACKWARD((x[0] - x[1]) * 2.0, 0, 0), In dy, In self,
         In target, int64_t reduction, Out out)
OPERATOR(L1Loss, kFloats | kInt64, LOSS(Map(x[0] - x[1], std::fabs), ), In self, In target,
         int64_t reduction, Out out)
OPERATOR(L1LossBackward, kFloats, LOSS_BACKWARD(ZIP(x[0], x[1], (a > b) - (a < b)), 0, 0), In dy,
         In self, In target, int64_t reduction, Out out)
OPERATOR(SmoothL1Loss, kFloats,
         LOSS(ZIP(x[0] - x[1], x[3], std::fabs(a) < b ? a * a / 2 / b : std::fabs(a) - b / 2),
              beta),
         In self, In target, int64_t reduction, float beta, Out out)
OPERATOR(SmoothL1LossBackward, kFloats,
         LOSS_BACKWARD(ZIP(x[0] - x[1], x[3], a / std::fmax(std::fabs(a), b)), beta, 0), In dy,
         In self, In target, int64_t reduction, float beta, Out out)
OPERATOR(SoftMarginLoss, kFloats, LOSS(Softplus(0.0 - x[0] * x[1]), ), In self, In target,
         int64_t reduction, Out out)
OPERATOR(BinaryCrossEntropy, kFloats,
         LOSS(x[3] * ((x[1] - 1.0) * BoundedLog(1.0 - x[0]) - x[1] * BoundedLog(x[0])),
              Or(weight, 1)),
         In self, In target, In weight, int64_t reduction, Out out)
OPERATOR(BinaryCrossEntropyBackward, kFloats,
         LOSS_BACKWARD(x[3] * (x[0] - x[1]) / MAP(x[0], std::fmax(a * (1 - a), 1e-12)),
                       Or(weight, 1), 0),
         In dy, In self, In target, In weight, int64_t reduction, Out out)
OPERATOR(BinaryCrossEntropyWithLogits, kFloats,
         LOSS(x[3] * (x[4] * x[1] * Softplus(0.0 - x[0]) + (1.0 - x[1]) * Softplus(x[0])),
              Or(weight, 1), Or(positive, 1)),
         In self, In target, In weight, In positive, int64_t reduction, Out out)
OPERATOR(BinaryCrossEntropyWithLogitsBackward, kFloats,
         LOSS_BACKWARD(x[3] * ((1.0 - x[1]) * Gate(x[0]) - x[4] * x[1] * Gate(0.0 - x[0])),
                       Or(weight, 1), Or(positive, 1)),
         In dy, In self, In target, In weight, In positive, int64_t reduction, Out out)
OPERATOR(KlDiv, kFloats,
         LOSS(Divergence(x[0], x[3].Value() != 0 ? Map(x[1], std::exp) : x[1]), logarithms),
         In self, In target, int64_t reduction, bool logarithms, Out out)
OPERATOR(KlDivBackward, kFloats,
         LOSS_BACKWARD(0.0 - BroadcastTo(x[3].Value() != 0 ? Map(x[1], std::exp) : x[1], x[0].dims),
                       logarithms, 0),
         In dy, In self, In target, int64_t reduction, bool logarithms, Out out)

#define NLL_LOSS(name)                                                                            \
  OPERATOR(name, kFloats,                                                                         \
           Computed({self, labels, Or(weight, 1), ignored, reduction}, {out, total}, NllLoss),    \
           In self, In labels, In weight, int64_t reduction, int64_t ignored, Out out, Out total) \
  OPERATOR(name##Backward, kFloats,                                                               \
           Computed({self, labels, Or(weight, 1), ignored, reduction, dy, total}, {out},          \
                    NllLossBackward),                                                             \
           In dy, In self, In labels, In weight, int64_t reduction, int64_t ignored, In total,    \
           Out out)

NLL_LOSS(NLLLoss)
NLL_LOSS(NLLLoss2d)

SINGLE_OPERATORS({"SoftmaxCrossEntropyWithLogits", {kFloats, SoftmaxCrossEntropy}})
