// The stand-ins that several files use.
#pragma once

#include "arrays.h"

namespace ms_cast_v3::sim {

// CANN does not promise the last bits of its functions, so no program may rely on them here.
inline Number Nearly(Number exact) { return exact * (1 - 0x1p-23L); }

// elementwise.cpp
Work Fill(In self, Number value);

// activations.cpp
Number Logistic(Number x);

// reductions.cpp
Array LogSoftmax(const Array& x, int64_t axis);

// products.cpp
// The values that a float16 kernel gets from a tensor of any float type.
Array AsFloat16(In tensor);

// An operand of a matrix product or a convolution.
Array CubeOperand(In tensor, bool in_float16);

}  // namespace ms_cast_v3::sim
