// The stand-ins that both aclnn entries and single operators use.
#pragma once

#include "arrays.h"

namespace ms_cast_v3::sim {

// elementwise.cpp
Work Fill(In self, Number value);
Work AddAll(const Tensors& terms, In out);

// reductions.cpp
Array LogSoftmax(const Array& x, int64_t axis);

// indexing.cpp
Work Split(In self, int64_t axis, const Tensors& parts);
Work Take(In table, int64_t axis, In indices, In out);
void Stack(const Tensors& parts, int64_t axis, In whole);
void Unstack(In whole, int64_t axis, const Tensors& parts);

// products.cpp
// The values that a float16 kernel gets from a tensor of any float type.
Array AsFloat16(In tensor);

// An operand of a matrix product or a convolution.
Array CubeOperand(In tensor, bool in_float16);

}  // namespace ms_cast_v3::sim
