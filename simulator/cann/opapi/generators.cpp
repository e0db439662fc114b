// Stand-ins for CANN's ranges, random numbers and dropout. The draws are not the chip's.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "call.h"

using namespace ms_cast_v3::sim;

namespace {

// SplitMix64's finaliser.
uint64_t Mixed(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Seeds are kept to 53 bits, which a double holds.
double Key(uint64_t seed, uint64_t offset) { return Mixed(Mixed(seed + 1) + offset) >> 11; }

// For the single operators, which keep their own state.
double FreshKey() {
  static std::atomic<uint64_t> calls;
  return Key(0, calls++);
}

// Multiples of 2^-24 from 0 to just below 1.
Array Uniform(const Array& key, const Dims& dims) {
  Array draws = Numbered(dims);
  for (double& draw : draws.values) {
    draw = 0x1p-24 * (Mixed(uint64_t(key.Value()) + uint64_t(draw) * 0x9E3779B97F4A7C15) >> 40);
  }
  return draws;
}

Array Normal(const Array& key, const Dims& dims) {
  return ZIP(Uniform(key, dims), Uniform(key.Value() + 1, dims),
             std::sqrt(-2 * std::log(1 - a)) * std::cos(2 * M_PI * b));
}

// x is the key, the mask's shape and the share that stays. Each element has a bit.
Arrays DropoutMask(const Array* x) {
  Array mask(x[1].Integers());
  const Array draws = Uniform(x[0], {8 * CountOf(mask.dims)});
  for (size_t i = 0; i < draws.values.size(); ++i)
    mask.values[i / 8] += (draws.values[i] < x[2].Value()) << i % 8;
  return {mask};
}

// x is the input, the mask and the share that stays.
Arrays Dropped(const Array* x) {
  Array y = x[0] / x[2];
  for (size_t i = 0; i < y.values.size(); ++i) {
    if ((static_cast<int>(x[1].values.at(i / 8)) >> i % 8 & 1) == 0) y.values[i] = 0;
  }
  return {y};
}

// x is DropoutMask's three, and the input.
Arrays Dropout(const Array* x) {
  const Array parts[] = {x[3], DropoutMask(x)[0], x[2]};
  return {Dropped(parts)[0], parts[1]};
}

// x is the weights, the key, the number of draws, and whether a class may be drawn again.
Arrays Multinomial(const Array* x) {
  const int64_t classes = x[0].dims.back(), count = x[2].Value();
  Array weights = x[0], draws = Uniform(x[1], {CountOf(weights.dims) / classes * count});
  for (size_t i = 0; i < draws.values.size(); ++i) {
    double *row = &weights.values[i / count * classes], total = 0;
    for (int64_t each = 0; each < classes; ++each) total += row[each];
    int64_t drawn = 0;
    for (double left = draws.values[i] * total; drawn + 1 < classes && (left -= row[drawn]) >= 0;)
      ++drawn;
    if (x[3].Value() == 0) row[drawn] = 0;
    draws.values[i] = drawn;
  }
  return {draws};
}

Arrays Permutation(const Array* x) {
  const Array draws = Uniform(x[0], x[1].Integers());
  Array order = Numbered(draws.dims);
  for (size_t i = 0; i < order.values.size(); ++i)
    std::swap(order.values[i], order.values[draws.values[i] * (i + 1)]);
  return {order};
}

// x is the shape, the start and the step.
Arrays Steps(const Array* x) {
  Array steps = Numbered(x[0].Integers());
  for (double& value : steps.values) value = x[1].Value() + value * x[2].Value();
  return {steps};
}

}  // namespace

// In the expression, x[0] is the key, x[1] the shape, and x[2] and x[3] the two parameters.
#define DRAW(out, first, second, ...) \
  Computed({Key(seed, offset), DimsOf(out), first, second}, {out}, OF_ARRAYS(__VA_ARGS__))
#define DRAW_NORMAL(out) DRAW(out, mean, deviation, x[2] + x[3] * Normal(x[0], x[1].Integers()))

OPERATOR(Arange, kReals | kInt32 | kInt64, Computed({DimsOf(out), start, step}, {out}, Steps),
         Scalar start, Scalar, Scalar step, Out out)
OPERATOR(Linspace, kNumbers & ~kInt64,
         Computed({DimsOf(out), start,
                   (end->value - start->value) / std::max<int64_t>(count - 1, 1)},
                  {out}, Steps),
         Scalar start, Scalar end, int64_t count, Out out)
OPERATOR(Eye, kCopyable,
         Computed({Dims{rows, 1}, Dims{columns}}, {out},
                  OF_ARRAYS(ZIP(Numbered(x[0].Integers()), Numbered(x[1].Integers()), a == b))),
         int64_t rows, int64_t columns, Out out)

OPERATOR(InplaceNormal, kEveryType, DRAW_NORMAL(self), Out self, float mean, float deviation,
         int64_t seed, int64_t offset)
OPERATOR(NormalFloatFloat, kReals, DRAW_NORMAL(out), float mean, float deviation, int64_t seed,
         int64_t offset, Out out)
OPERATOR(NormalFloatTensor, kReals, DRAW_NORMAL(out), float mean, In deviation, int64_t seed,
         int64_t offset, Out out)
OPERATOR(NormalTensorFloat, kReals, DRAW_NORMAL(out), In mean, float deviation, int64_t seed,
         int64_t offset, Out out)
OPERATOR(NormalTensorTensor, kReals, DRAW_NORMAL(out), In mean, In deviation, int64_t seed,
         int64_t offset, Out out)
OPERATOR(InplaceUniform, kNumbers,
         DRAW(self, low, high - low, x[2] + x[3] * Uniform(x[0], x[1].Integers())), Out self,
         double low, double high, uint64_t seed, uint64_t offset)
OPERATOR(InplaceRandom, kEveryType,
         DRAW(self, low, high - low,
              x[2] + ZIP(x[3], Uniform(x[0], x[1].Integers()), std::floor(a* b))),
         Out self, int64_t low, int64_t high, int64_t seed, int64_t offset)
OPERATOR(InplaceBernoulli, kEveryType,
         DRAW(self, share, 0, ZIP(Uniform(x[0], x[1].Integers()), x[2], a < b)), Out self,
         Scalar share, int64_t seed, int64_t offset)
OPERATOR(InplaceBernoulliTensor, kReals,
         DRAW(self, share, 0, ZIP(Uniform(x[0], x[1].Integers()), x[2], a < b)), Out self, In share,
         int64_t seed, int64_t offset)
OPERATOR(Randperm, kNumbers, Computed({Key(seed, offset), DimsOf(out)}, {out}, Permutation),
         int64_t, int64_t seed, int64_t offset, Out out)
OPERATOR(Multinomial, kReals, Computed({self, Key(seed, offset), count, again}, {out}, Multinomial),
         In self, int64_t count, bool again, int64_t seed, int64_t offset, Out out)

// The AI CPU makes the mask, and takes a share of any float type.
OPERATOR(DropoutGenMaskV2, Only(ge::DT_UINT8),
         Computed({Key(seed, offset), DimsOf(out), 1 - share}, {out}, DropoutMask), Integers,
         double share, int64_t seed, int64_t offset, aclDataType, Out out)
OPERATOR(DropoutDoMask, kFloats, Computed({self, mask, 1 - share}, {out}, Dropped), In self,
         In mask, double share, Out out)
OPERATOR(Dropout, kFloats,
         Computed({Key(seed, offset), DimsOf(mask), trains ? 1 - share : 1, self}, {out, mask},
                  Dropout),
         In self, double share, bool trains, int64_t seed, int64_t offset, Out out, Out mask)

SINGLE_OPERATORS(
    {"Range",
     {kReals | kInt32 | kInt64,
      DO(Computed({DimsOf(call.out[0]), call.in.at(0), call.in.at(2)}, call.out, Steps))}},
    {"RandomStandardNormal", {OnCore(0, kReals), GIVE(Normal(FreshKey(), DimsOf(call.out[0])))}},
    {"RandomUniform", {OnCore(0, kReals), GIVE(Uniform(FreshKey(), DimsOf(call.out[0])))}},
    {"DropOutGenMask",
     {Only(ge::DT_UINT8),
      DO(Computed({FreshKey(), DimsOf(call.out[0]), call.in.at(1)}, call.out, DropoutMask))}},
    {"DropOutDoMask", {kFloats, DO(Computed({INPUTS_3}, call.out, Dropped))}})
