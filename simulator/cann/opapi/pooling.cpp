// Stand-ins for CANN's pooling, on tensors with channels first.
#include <algorithm>
#include <cmath>

#include "call.h"
#include "cube.h"
#include "simulator/cann/runtime/device.h"

namespace ms_cast_v3::sim {
namespace {

struct Window {
  std::vector<int64_t> places;  // in a plane
  double divisor = 1;
};

// Where one output's window lies along an axis: [first, end), and its length with the padding.
struct Span {
  int64_t first, end, padded;
};

// A window for each element of a plane of `y`. A plane is the last `axes` axes.
template <typename SpanOf>
std::vector<Window> Windows(const Dims& x, const Dims& y, size_t axes, SpanOf span_of) {
  std::vector<Window> windows{{{0}}};
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t inputs = x.end()[axis - axes], outputs = y.end()[axis - axes];
    std::vector<Window> longer;
    for (const Window& outer : windows) {
      for (int64_t output = 0; output < outputs; ++output) {
        const Span span = span_of(axis, output, inputs, outputs);
        Window& window = longer.emplace_back(Window{{}, outer.divisor * span.padded});
        for (int64_t place : outer.places) {
          for (int64_t i = span.first; i < span.end; ++i) {
            window.places.push_back(place * inputs + i);
          }
        }
      }
    }
    windows.swap(longer);
  }
  return windows;
}

struct Pool {
  Pool(const Dims& x_dims, const Dims& y_dims, size_t axes, std::vector<Window> given)
      : x(x_dims), y(y_dims), plane(CountOf(Dims(x.end() - axes, x.end()))), windows(given) {}

  // Calls visit(an output's position, the position of its plane in x, its window).
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t output = 0; output < static_cast<size_t>(CountOf(y)); ++output) {
      visit(output, output / windows.size() * plane, windows[output % windows.size()]);
    }
  }

  Dims x, y;
  int64_t plane;
  std::vector<Window> windows;
};

// `sizes`, `strides` and `pads` hold one value, or one for each axis. No strides means the sizes.
Pool Sliding(In x, In y, size_t axes, Dims sizes, Dims strides, Dims pads, bool counts_padding,
             int64_t divisor = 0) {
  if (strides.empty()) strides = sizes;
  for (Dims* each : {&sizes, &strides, &pads}) each->resize(axes, each->empty() ? 0 : each->at(0));
  auto windows = Windows(DimsOf(x), DimsOf(y), axes, [&](size_t axis, auto at, auto length, auto) {
    const int64_t first = at * strides[axis] - pads[axis];
    const Span span{std::max<int64_t>(first, 0), std::min(first + sizes[axis], length), 0};
    const int64_t padded = std::min(first + sizes[axis], length + pads[axis]) - first;
    return Span{span.first, span.end, counts_padding ? padded : span.end - span.first};
  });
  for (Window& window : windows) window.divisor = divisor != 0 ? divisor : window.divisor;
  return {DimsOf(x), DimsOf(y), axes, windows};
}

Pool Adaptive(In x, In y, size_t axes) {
  const auto span_of = [](size_t, int64_t at, int64_t inputs, int64_t outputs) {
    const int64_t first = at * inputs / outputs, end = ((at + 1) * inputs + outputs - 1) / outputs;
    return Span{first, end, end - first};
  };
  return {DimsOf(x), DimsOf(y), axes, Windows(DimsOf(x), DimsOf(y), axes, span_of)};
}

// A single operator has a padding for each end, or pads by as much as its output needs, with any
// odd element at the end.
Pool OfCall(const Call& call, In x, In y) {
  const std::string& format = call.attributes.texts.at("data_format");
  if (format != "NCHW" && format != "NCDHW") NoStandIn();
  const Dims sizes = call.List("ksize"), strides = call.List("strides");
  const bool has_pads = call.attributes.numbers.count("pads") != 0;
  Dims pads;
  for (size_t axis = 2; axis < sizes.size(); ++axis) {
    const int64_t reach = (DimsOf(y)[axis] - 1) * strides[axis] + sizes[axis];
    pads.push_back(has_pads ? call.List("pads").at(2 * axis - 4)
                            : std::max<int64_t>(reach - DimsOf(x)[axis], 0) / 2);
  }
  return Sliding(x, y, pads.size(), {sizes.begin() + 2, sizes.end()},
                 {strides.begin() + 2, strides.end()}, pads, call.Attribute("count_include_pad", 0),
                 call.Attribute("divisor_override", 0));
}

// Pooling is float16 work on a chip whose products are. Averages run on its cube unit.
Array Stored(const Array& values) {
  return ThisChip().float32_products ? values : AsFloat16(values);
}

// The position of the first largest input in each output's window.
std::vector<int64_t> Winners(const Pool& pool, const Array& x) {
  std::vector<int64_t> winners;
  pool.ForEach([&](size_t, int64_t plane, const Window& window) {
    const auto less = [&](int64_t a, int64_t b) {
      return x.values[plane + a] < x.values[plane + b];
    };
    winners.push_back(plane + *std::max_element(window.places.begin(), window.places.end(), less));
  });
  return winners;
}

Array Maxima(const Pool& pool, In input) {
  const Array x = Stored(Array(input));
  Array y(pool.y);
  auto result = y.values.begin();
  for (int64_t winner : Winners(pool, x)) *result++ = x.values[winner];
  return y;
}

void MaxPoolGrad(const Call& call) {
  const Array dy = Stored(call[2]);
  Array dx(DimsOf(call.in[0]));
  auto gradient = dy.values.begin();
  for (int64_t winner : Winners(OfCall(call, call.in[0], call.in[2]), Stored(call[0]))) {
    dx.values[winner] += *gradient++;
  }
  call.Give({Stored(dx)});
}

// With `is_narrow`, each window's sum is stored in float16 before another kernel divides it.
Array Averages(const Pool& pool, In input, bool is_narrow = true) {
  const Array x = is_narrow ? CubeOperand(input) : Array(input);
  Array y(pool.y), divisors(pool.y);
  pool.ForEach([&](size_t output, int64_t plane, const Window& window) {
    for (int64_t place : window.places) y.values[output] += x.values[plane + place];
    divisors.values[output] = window.divisor;
  });
  return is_narrow ? Stored(Stored(y) / divisors) : y / divisors;
}

Array Spread(const Pool& pool, In gradient) {
  const Array dy = CubeOperand(gradient);
  Array dx(pool.x);
  pool.ForEach([&](size_t output, int64_t plane, const Window& window) {
    for (int64_t place : window.places) {
      dx.values[plane + place] += dy.values[output] / window.divisor;
    }
  });
  return Stored(dx);
}

void MaxPool(const Call& call) {
  call.Give({Maxima(OfCall(call, call.in[0], call.out[0]), call.in[0])});
}

void AvgPool(const Call& call) {
  call.Give({Averages(OfCall(call, call.in[0], call.out[0]), call.in[0])});
}

void AvgPoolGrad(const Call& call) {
  call.Give({Spread(OfCall(call, call.out[0], call.in[1]), call.in[1])});
}

Work Averaging(const Pool& pool, In x, In y, bool is_narrow, int8_t math = kAllowLowerPrecision) {
  NarrowsToFloat16({x}, math);
  return {{x, y}, [=] { Averages(pool, x, is_narrow).StoreIn(y); }};
}

Work Spreading(const Pool& pool, In dy, In dx, int8_t math = kAllowLowerPrecision) {
  NarrowsToFloat16({dy}, math);
  return {{dy, dx}, [=] { Spread(pool, dy).StoreIn(dx); }};
}

// Only CANN's gradient reads the mask, and a 310P has none, so this one's bits are arbitrary.
Work MaximaWithMask(const Pool& pool, Integers dilation, In x, In y, In mask) {
  if (CountOf(dilation->values) != 1) throw Unsupported{"dilation must be 1"};
  if (!ThisChip().float32_products && x->GetDataType() != ge::DT_FLOAT) {
    throw Unsupported{"on this chip the input must be float32"};
  }
  return {{x, y, mask}, [=] { Maxima(pool, x).StoreIn(y); }};
}

}  // namespace

SINGLE_OPERATORS({"MaxPool", {kFloats, MaxPool, true}},
                 {"MaxPoolGrad", {kFloats, MaxPoolGrad, true}},
                 {"MaxPool3D", {kFloats, MaxPool, true}},
                 {"MaxPool3DGrad", {kFloats, RUN(RequireEveryKernel(); MaxPoolGrad(call)), true}},
                 {"AvgPool3D", {kFloats, AvgPool, true}},
                 {"AvgPool3DGrad", {kFloats, AvgPoolGrad, true}},
                 {"AvgPool", {kFloats, AvgPool, true}},
                 {"AvgPoolGrad", {kFloats, AvgPoolGrad, true}})

#define WINDOWS(x, y, axes) \
  Sliding(x, y, axes, sizes->values, strides->values, pads->values, counts_padding, divisor)
#define WINDOW_PARAMETERS \
  Integers sizes, Integers strides, Integers pads, bool, bool counts_padding, int64_t divisor

OPERATOR(AvgPool2d, kFloats, Averaging(WINDOWS(x, y, 2), x, y, true, math), In x, WINDOW_PARAMETERS,
         int8_t math, Out y)
OPERATOR(AvgPool3d, kFloats, Averaging(WINDOWS(x, y, 3), x, y, true), In x, WINDOW_PARAMETERS,
         Out y)
OPERATOR(AvgPool2dBackward, kFloats, Spreading(WINDOWS(dx, dy, 2), dy, dx, math), In dy, In,
         WINDOW_PARAMETERS, int8_t math, Out dx)
OPERATOR(AvgPool3dBackward, kFloats, NotOn310P(Spreading(WINDOWS(dx, dy, 3), dy, dx)), In dy, In,
         WINDOW_PARAMETERS, Out dx)

// Both forward passes use AdaptiveAvgPool3d, which has float32 on every chip.
#define ADAPTIVE(name, axes)                                                                   \
  OPERATOR(name, kFloats, Averaging(Adaptive(x, y, axes), x, y, false), In x, Integers, Out y) \
  OPERATOR(name##Backward, kFloats, Spreading(Adaptive(dx, dy, axes), dy, dx), In dy, In, Out dx)

ADAPTIVE(AdaptiveAvgPool2d, 2)
ADAPTIVE(AdaptiveAvgPool3d, 3)

OPERATOR(MaxPool2dWithMask, kFloats,
         MaximaWithMask(Sliding(x, y, 2, sizes->values, strides->values, pads->values, false),
                        dilation, x, y, mask),
         In x, Integers sizes, Integers strides, Integers pads, Integers dilation, bool, Out y,
         Out mask)

}  // namespace ms_cast_v3::sim
