// Stand-ins for CANN's convolutions and pooling, on NCHW tensors.
#include <algorithm>
#include <cmath>

#include "call.h"
#include "simulator/cann/runtime/device.h"

namespace ms_cast_v3::sim {
namespace {

void RequireNchw(const Call& call) {
  if (call.attributes.texts.at("data_format") != "NCHW") {
    throw Unsupported{"the stand-in takes NCHW alone"};
  }
}

// Calls visit(x, w, y) with the positions of the three elements in each term of a convolution.
template <typename Visit>
void ForEachTerm(const Call& call, const Dims& x, const Dims& w, const Dims& y, Visit visit) {
  RequireNchw(call);
  const Dims stride = call.List("strides"), gap = call.List("dilations"), pad = call.List("pads");
  const int64_t filters_per_group = w[0] / call.Attribute("groups");
  const int64_t taps = w[1] * w[2] * w[3], width = x[3], columns = y[3], step = stride[3];
  for (int64_t plane = 0; plane < y[0] * y[1]; ++plane) {
    const int64_t image = plane / y[1], filter = plane % y[1];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t channel = filter / filters_per_group * w[1] + tap / (w[2] * w[3]);
      const int64_t top = tap / w[3] % w[2] * gap[2] - pad[0], left = tap % w[3] * gap[3] - pad[2];
      for (int64_t row = 0; row < y[2]; ++row) {
        const int64_t i = top + row * stride[2];
        if (i < 0 || i >= x[2]) continue;
        const int64_t from = ((image * x[1] + channel) * x[2] + i) * width;
        const int64_t to = (plane * y[2] + row) * columns;
        for (int64_t column = 0, j = left; column < columns; ++column, j += step) {
          if (j >= 0 && j < width) visit(from + j, filter * taps + tap, to + column);
        }
      }
    }
  }
}

// Pooling is float16 work on a chip whose products are.
Array Pooled(In tensor) { return ThisChip().float32_products ? Array(tensor) : AsFloat16(tensor); }

// For each output, the position of the first largest input in its window.
std::vector<int64_t> Winners(const Call& call, const Array& input, const Dims& y) {
  RequireNchw(call);
  const Dims &x = input.dims, size = call.List("ksize"), stride = call.List("strides");
  const auto range = [&](size_t axis, int64_t index) {
    const int64_t padding =
        std::max<int64_t>((y[axis] - 1) * stride[axis] + size[axis] - x[axis], 0);
    const int64_t first = index * stride[axis] - padding / 2;
    return std::pair(std::max<int64_t>(first, 0), std::min(first + size[axis], x[axis]));
  };
  std::vector<int64_t> winners;
  for (int64_t at = 0; at < y[0] * y[1] * y[2] * y[3]; ++at) {
    const auto [top, bottom] = range(2, at / y[3] % y[2]);
    const auto [left, right] = range(3, at % y[3]);
    const int64_t plane = at / (y[2] * y[3]) * x[2] * x[3];
    int64_t best = plane + top * x[3] + left;
    for (int64_t i = top; i < bottom; ++i) {
      for (int64_t each = plane + i * x[3] + left; each < plane + i * x[3] + right; ++each) {
        if (input.values[each] > input.values[best]) best = each;
      }
    }
    winners.push_back(best);
  }
  return winners;
}

}  // namespace

void Conv2D(const Call& call) {
  if (call.in.size() > 2) throw Unsupported{"the stand-in takes no bias"};
  const Array x = CubeOperand(call.in[0], false), w = CubeOperand(call.in[1], false);
  Array y(DimsOf(call.out[0]));
  ForEachTerm(call, x.dims, w.dims, y.dims,
              [&](int64_t i, int64_t k, int64_t o) { y.values[o] += x.values[i] * w.values[k]; });
  call.Give({y});
  // CANN's lists do not say that a 310P can give float32 here, as they do for the two gradients.
  if (!ThisChip().float32_products) call.Give({AsFloat16(call.out[0])});
}

void Conv2DBackpropInput(const Call& call) {
  const Array w = CubeOperand(call.in[1], false), dy = CubeOperand(call.in[2], false);
  Array dx(DimsOf(call.out[0]));
  ForEachTerm(call, dx.dims, w.dims, dy.dims,
              [&](int64_t i, int64_t k, int64_t o) { dx.values[i] += dy.values[o] * w.values[k]; });
  call.Give({dx});
}

void Conv2DBackpropFilter(const Call& call) {
  const Array x = CubeOperand(call.in[0], false), dy = CubeOperand(call.in[2], false);
  Array dw(DimsOf(call.out[0]));
  ForEachTerm(call, x.dims, dw.dims, dy.dims,
              [&](int64_t i, int64_t k, int64_t o) { dw.values[k] += dy.values[o] * x.values[i]; });
  call.Give({dw});
}

void MaxPool(const Call& call) {
  const Array x = Pooled(call.in[0]);
  Array y(DimsOf(call.out[0]));
  auto result = y.values.begin();
  for (int64_t winner : Winners(call, x, y.dims)) *result++ = x.values[winner];
  call.Give({y});
}

void MaxPoolGrad(const Call& call) {
  const Array x = Pooled(call.in[0]), dy = Pooled(call.in[2]);
  Array dx(x.dims);
  auto gradient = dy.values.begin();
  for (int64_t winner : Winners(call, x, dy.dims)) dx.values[winner] += *gradient++;
  call.Give({dx});
}

}  // namespace ms_cast_v3::sim
