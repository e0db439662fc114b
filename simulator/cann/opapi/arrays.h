// Dense arrays on the host, in which the stand-ins of several steps are written.
#pragma once

#include "built_in.h"

namespace ms_cast_v3::sim {

using Dims = std::vector<int64_t>;

struct Array {
  Array(double value) : values{value} {}  // NOLINT(google-explicit-constructor)
  explicit Array(const Dims& shape, double fill = 0);
  explicit Array(In tensor);

  // `out` has as many elements, in the same order.
  void StoreIn(In out) const;

  Dims dims;
  std::vector<double> values;
};

inline Dims DimsOf(In tensor) { return DimsOf(tensor->GetViewShape()); }

// The elements of a tensor of indices, axes or lengths.
Dims IntegersIn(In tensor);

// An axis counted from the front. Throws if there is no such axis.
size_t AxisOf(int64_t axis, size_t rank);

Dims Broadcast(const Dims& a, const Dims& b);

// For each element of an array of shape `to`, the element of one of shape `from` that broadcasts
// to it.
std::vector<size_t> Sources(const Dims& from, const Dims& to);

// These broadcast, and round each result to float32, in which the AI Core works.
Array Map(const Array& a, double (*function)(double));
Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);

// These keep the reduced axes, with length 1. No axes means all of them.
Array Fold(const Array& a, const Dims& axes, double start, double (*step)(double, double));
Array Sum(const Array& a, const Dims& axes);
Array Mean(const Array& a, const Dims& axes);
Array Largest(const Array& a, const Dims& axes);

// out = compute(the inputs' arrays).
Work Computed(const Tensors& inputs, In out, const std::function<Array(const Array*)>& compute);

}  // namespace ms_cast_v3::sim

// An expression over x[0], x[1], ..., the inputs' arrays.
#define OF_ARRAYS(expression, ...) [__VA_ARGS__](const Array* x) -> Array { return expression; }
