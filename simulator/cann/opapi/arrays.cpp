#include "arrays.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

float AsFloat32(double value) {
  const float rounded = static_cast<float>(value);
  return std::isfinite(rounded) ? rounded : static_cast<float>(Saturated(value, ge::DT_FLOAT));
}

}  // namespace

Array::Array(const Dims& shape, double fill) : dims(shape), values(CountOf(shape), fill) {}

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

size_t Array::Axis(const Array& axis) const { return AxisOf(axis.Value(), dims.size()); }

Array Array::Shaped(const Dims& shape) const {
  if (CountOf(shape) != CountOf(dims)) throw Violation("a tensor has the wrong number of elements");
  Array shaped = *this;
  shaped.dims = shape;
  return shaped;
}

int64_t CountOf(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

Dims Range(int64_t first, int64_t end) {
  Dims range(std::max<int64_t>(end - first, 0));
  std::iota(range.begin(), range.end(), first);
  return range;
}

Array Numbered(const Dims& dims) {
  Array numbers(dims);
  std::iota(numbers.values.begin(), numbers.values.end(), 0.0);
  return numbers;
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

Array BroadcastTo(const Array& a, const Dims& dims) {
  if (Broadcast(a.dims, dims) != dims) throw Violation("the shapes do not broadcast");
  Array result(dims);
  auto value = result.values.begin();
  for (size_t source : Sources(a.dims, dims)) *value++ = a.values[source];
  return result;
}

Array Zip(const Array& a, const Array& b, double (*function)(double, double)) {
  Array result(Broadcast(a.dims, b.dims));
  const auto left = Sources(a.dims, result.dims), right = Sources(b.dims, result.dims);
  for (size_t i = 0; i < left.size(); ++i) {
    result.values[i] = AsFloat32(function(a.values[left[i]], b.values[right[i]]));
  }
  return result;
}

Array Map(const Array& a, double (*function)(double)) {
  Array result = a;
  for (double& value : result.values) value = AsFloat32(function(value));
  return result;
}

Array operator+(const Array& left, const Array& right) { return ZIP(left, right, a + b); }
Array operator-(const Array& left, const Array& right) { return ZIP(left, right, a - b); }
Array operator*(const Array& left, const Array& right) { return ZIP(left, right, a * b); }
Array operator/(const Array& left, const Array& right) { return ZIP(left, right, a / b); }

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

Array SumTo(const Array& terms, const Dims& dims) {
  Array total(dims);
  auto term = terms.values.begin();
  for (size_t at : Sources(dims, terms.dims)) total.values[at] += *term++;
  return total;
}

void ForEachLine(const Dims& dims, size_t axis, const std::function<void(size_t, size_t)>& visit) {
  if (dims.empty()) return visit(0, 1);
  const size_t step = CountOf({dims.begin() + axis + 1, dims.end()}), count = CountOf(dims);
  for (size_t block = 0; block < count; block += step * dims[axis]) {
    for (size_t first = block; first < block + step; ++first) visit(first, step);
  }
}

Array Along(const Array& a, size_t axis, const Dims& picks) {
  Dims dims = a.dims.empty() ? Dims{1} : a.dims;
  const int64_t length = std::exchange(dims.at(axis), picks.size());
  const int64_t step = CountOf({dims.begin() + axis + 1, dims.end()});
  Array result(dims, -1);
  for (size_t i = 0; i < result.values.size(); ++i) {
    const int64_t pick = picks[i / step % picks.size()], block = i / step / picks.size();
    if (pick < -1 || pick >= length) throw Violation("an index is out of range");
    if (pick >= 0) result.values[i] = a.values[(block * length + pick) * step + i % step];
  }
  return result;
}

Array TakeAlong(const Array& a, size_t axis, const Array& indices) {
  if (a.dims.empty()) return a;
  Array result = indices;
  for (size_t i = 0; i < result.values.size(); ++i) {
    int64_t place = 0, step = 1, rest = i;
    for (size_t each = a.dims.size(); each-- > 0; step *= a.dims[each]) {
      const int64_t length = indices.dims.empty() ? 1 : indices.dims.at(each);
      const int64_t index = each == axis ? indices.values[i] : rest % length;
      // A chip would read or write whatever lies there.
      if (index < 0 || index >= a.dims[each]) throw Violation("an index is out of range");
      place += index * step;
      rest /= length;
    }
    result.values[i] = a.values[place];
  }
  return result;
}

KeptOperands::KeptOperands(Operands operands) {
  for (const Operand& operand : operands) {
    tensors_.push_back(operand.tensor);
    Array& constant = constants_.emplace_back(static_cast<double>(operand.number));
    if (operand.is_number) continue;
    const Dims list = operand.list ? *operand.list : Dims();
    constant.dims = {static_cast<int64_t>(list.size())};
    constant.values.assign(list.begin(), list.end());
  }
}

Arrays KeptOperands::Load(size_t first) const {
  Arrays arrays = constants_;
  for (size_t i = first; i < arrays.size(); ++i) {
    if (tensors_[i] == nullptr) continue;
    arrays[i] = Array(tensors_[i]);
    for (double& value : arrays[i].values) {
      if (!std::isfinite(value)) value = Saturated(value, tensors_[i]->GetDataType());
    }
  }
  return arrays;
}

Work Computed(Operands operands, const Tensors& outs, Arrays (*compute)(const Array*)) {
  return {TensorsIn(operands, outs), [kept = KeptOperands(operands), outs, compute] {
            const Arrays results = compute(kept.Load().data());
            for (size_t i = 0; i < outs.size(); ++i) {
              if (outs[i] != nullptr) results.at(i).StoreIn(outs[i]);
            }
          }};
}

}  // namespace ms_cast_v3::sim
