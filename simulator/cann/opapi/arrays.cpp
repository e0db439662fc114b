#include "arrays.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

template <typename Function>
Array Zip(const Array& a, const Array& b, Function function) {
  Array result(Broadcast(a.dims, b.dims));
  const auto left = Sources(a.dims, result.dims), right = Sources(b.dims, result.dims);
  for (size_t i = 0; i < left.size(); ++i) {
    result.values[i] = static_cast<float>(function(a.values[left[i]], b.values[right[i]]));
  }
  return result;
}

}  // namespace

Array::Array(const Dims& shape, double fill)
    : dims(shape),
      values(std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>()), fill) {}

Array::Array(In tensor) : dims(DimsOf(tensor)) {
  ForEachElement(tensor->GetViewShape(), {tensor}, [&](char* const* at) {
    values.push_back(LoadElement(at[0], tensor->GetDataType()));
  });
}

void Array::StoreIn(In out) const {
  if (static_cast<size_t>(out->GetViewShape().GetShapeSize()) != values.size()) {
    throw Violation("the output has the wrong number of elements");
  }
  auto value = values.begin();
  ForEachElement(out->GetViewShape(), {out},
                 [&](char* const* at) { StoreResult(*value++, at[0], out->GetDataType()); });
}

Dims IntegersIn(In tensor) {
  Dims integers;
  ForEachElement(tensor->GetViewShape(), {tensor}, [&](char* const* at) {
    integers.push_back(LoadElement(at[0], tensor->GetDataType()));
  });
  return integers;
}

size_t AxisOf(int64_t axis, size_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (axis < -count || axis >= count) throw Violation("an axis is out of range");
  return (axis + count) % count;
}

Dims Broadcast(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return Broadcast(b, a);
  Dims dims = a;
  std::transform(b.rbegin(), b.rend(), a.rbegin(), dims.rbegin(), [](int64_t m, int64_t n) {
    if (m != n && m != 1 && n != 1) throw Violation("the shapes do not broadcast");
    return m == 1 ? n : m;
  });
  return dims;
}

std::vector<size_t> Sources(const Dims& from, const Dims& to) {
  std::vector<size_t> sources{0};
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const size_t back = to.size() - axis;
    const int64_t length = back <= from.size() ? from[from.size() - back] : 1;
    std::vector<size_t> longer;
    for (size_t outer : sources) {
      for (int64_t i = 0; i < to[axis]; ++i) longer.push_back(outer * length + i % length);
    }
    sources.swap(longer);
  }
  return sources;
}

Array Map(const Array& a, double (*function)(double)) {
  return Zip(a, 0.0, [=](double value, double) { return function(value); });
}

Array operator+(const Array& a, const Array& b) { return Zip(a, b, std::plus<>()); }
Array operator-(const Array& a, const Array& b) { return Zip(a, b, std::minus<>()); }
Array operator*(const Array& a, const Array& b) { return Zip(a, b, std::multiplies<>()); }
Array operator/(const Array& a, const Array& b) { return Zip(a, b, std::divides<>()); }

Array Fold(const Array& a, const Dims& axes, double start, double (*step)(double, double)) {
  Dims kept = axes.empty() ? Dims(a.dims.size(), 1) : a.dims;
  for (int64_t axis : axes) {
    if (!kept.empty()) kept[AxisOf(axis, kept.size())] = 1;
  }
  Array result(kept, start);
  auto value = a.values.begin();
  for (size_t at : Sources(kept, a.dims)) result.values[at] = step(result.values[at], *value++);
  return result;
}

Array Sum(const Array& a, const Dims& axes) {
  return Fold(a, axes, 0, [](double total, double term) { return total + term; });
}

Array Mean(const Array& a, const Dims& axes) {
  Array mean = Sum(a, axes);
  for (double& total : mean.values) total /= 1.0 * a.values.size() / mean.values.size();
  return mean;
}

// Whether the chip's maximum keeps a NaN is not documented, so this one drops it.
Array Largest(const Array& a, const Dims& axes) { return Fold(a, axes, -INFINITY, std::fmax); }

Work Computed(const Tensors& inputs, In out, const std::function<Array(const Array*)>& compute) {
  Tensors tensors = inputs;
  tensors.push_back(out);
  return {tensors, [=] {
            const std::vector<Array> arrays(inputs.begin(), inputs.end());
            compute(arrays.data()).StoreIn(out);
          }};
}

}  // namespace ms_cast_v3::sim
