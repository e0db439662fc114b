// A call of a single operator, as its stand-in sees it.
#pragma once

#include "operators.h"
#include "simulator/cann/runtime/single_operators.h"

namespace ms_cast_v3::sim {

struct Call {
  double Attribute(const char* name) const { return attributes.numbers.at(name).at(0); }
  Dims List(const char* name) const {
    return {attributes.numbers.at(name).begin(), attributes.numbers.at(name).end()};
  }
  Array operator[](size_t input) const { return Array(in.at(input)); }

  // Stores one array in each output.
  void Give(std::initializer_list<Array> results) const {
    size_t index = 0;
    for (const Array& result : results) result.StoreIn(out.at(index++));
  }

  Tensors in;
  Tensors out;
  const aclopAttr& attributes;
};

// indexing.cpp
void StridedSlice(const Call& call);
void StridedSliceGrad(const Call& call);

// windows.cpp
void Conv2D(const Call& call);
void Conv2DBackpropInput(const Call& call);
void Conv2DBackpropFilter(const Call& call);
void MaxPool(const Call& call);
void MaxPoolGrad(const Call& call);

}  // namespace ms_cast_v3::sim
