// Dense arrays on the host, in which the stand-ins of several steps are written.
#pragma once

#include "built_in.h"

namespace ms_cast_v3::sim {

struct Array {
  Array(double value) : values{value} {}  // NOLINT(google-explicit-constructor)
  explicit Array(const Dims& shape, double fill = 0);
  explicit Array(In tensor);

  // `out` has as many elements, in the same order.
  void StoreIn(In out) const;

  // For an operand that is a number, or a list of integers.
  double Value() const { return values.at(0); }
  Dims Integers() const { return {values.begin(), values.end()}; }

  bool IsAbsent() const { return values.empty(); }
  size_t Axis(const Array& axis) const;
  Array Shaped(const Dims& shape) const;

  Dims dims;
  std::vector<double> values;
};

using Arrays = std::vector<Array>;

inline Dims DimsOf(In tensor) { return DimsOf(tensor->GetViewShape()); }

// The elements of a tensor of indices, axes or lengths.
Dims IntegersIn(In tensor);

// An axis counted from the front. Throws if there is no such axis.
size_t AxisOf(int64_t axis, size_t rank);

int64_t CountOf(const Dims& dims);

// first, first + 1, ..., end - 1
Dims Range(int64_t first, int64_t end);

// 0, 1, 2, ... in this shape.
Array Numbered(const Dims& dims);

Dims Broadcast(const Dims& a, const Dims& b);

// For each element of an array of shape `to`, the element of one of shape `from` that broadcasts
// to it.
std::vector<size_t> Sources(const Dims& from, const Dims& to);

Array BroadcastTo(const Array& a, const Dims& dims);

// These broadcast, and round each result to float32, in which the AI Core works, or saturate it.
Array Zip(const Array& a, const Array& b, double (*function)(double, double));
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

// The sums of the terms that each element of an array of shape `dims` broadcasts to.
Array SumTo(const Array& terms, const Dims& dims);

// Calls visit(first, step) for each line of elements along the axis.
void ForEachLine(const Dims& dims, size_t axis, const std::function<void(size_t, size_t)>& visit);

// As NumPy's take. Where a pick is -1, so is the result.
Array Along(const Array& a, size_t axis, const Dims& picks);

// As PyTorch's gather.
Array TakeAlong(const Array& a, size_t axis, const Array& indices);

// What an operator's first phase keeps of its operands, to make arrays of them in the second.
// An absent operand gives an empty array.
class KeptOperands {
 public:
  explicit KeptOperands(Operands operands);
  Arrays Load(size_t first = 0) const;

 private:
  Tensors tensors_;
  Arrays constants_;
};

// outs = compute(the operands' arrays, saturated). A null one is left out.
Work Computed(Operands operands, const Tensors& outs, Arrays (*compute)(const Array*));

}  // namespace ms_cast_v3::sim

// One or more results, as expressions over x[0], x[1], ..., the operands' arrays.
#define OF_ARRAYS(...) [](const Array* x) -> Arrays { return {__VA_ARGS__}; }

// Expressions over each element `a` of an array, or each pair `a` and `b` of two.
#define MAP(array, ...) Map(array, [](double a) -> double { return __VA_ARGS__; })
#define ZIP(left, right, ...) \
  Zip(left, right, [](double a, double b) -> double { return __VA_ARGS__; })
