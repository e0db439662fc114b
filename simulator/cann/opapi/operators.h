// The stand-ins that several files use.
#pragma once

#include "arrays.h"

namespace ms_cast_v3::sim {

// CANN does not promise the last bits of its functions, so no program may rely on them here.
inline Number Nearly(Number exact) { return exact * (1 - 0x1p-23L); }

// copies.cpp
Work Concatenate(const Tensors& parts, int64_t axis, In out);

// elementwise.cpp
Work Fill(In self, Number value);

// activations.cpp
Number Logistic(Number x);

// reductions.cpp
Array LogSoftmax(const Array& x, int64_t axis);

}  // namespace ms_cast_v3::sim
