// Operators that move elements about, each stated once as a function from positions to positions.
#pragma once

#include "call.h"

namespace ms_cast_v3::sim {

// x[0] holds 0, 1, 2, ... in the shape of a tensor, and the other operands follow. The result says
// which of the tensor's elements goes to each place of a picked array, or -1 for none.
using Picker = Array (*)(const Array* x);

// out = the picked elements of the first operand, with their bits, and `fill` for none.
Work Picked(Operands operands, Picker picker, In out, Operand fill = 0);

enum class Update { kReplace, kAdd, kMultiply };

// out = the first operand, whose picked elements are updated with `values`, which broadcast.
Work Updated(Operands operands, Picker picker, Operand values, Update update, In out,
             Operand scale = 1);

// The gradient of Picked. The first operand is the result, dx.
Work Spread(Operands operands, Picker picker, In dy);

// The steps of Picked and Updated, for an operator that works out its picks in another way.
void CopyPicked(const Array& picks, In source, In out, Number fill);
// `values` is a tensor or a number.
void UpdatePicked(const Array& picks, Operand values, Update update, Number scale, In out);
void RequireOneType(In a, In b);

Array Flat(const Array& x);
// The elements of x where the mask, which broadcasts, is set.
Array Masked(const Array& x, const Array& mask);

constexpr Types kGatherable = OnCore(kCopyable);

}  // namespace ms_cast_v3::sim

#define PICKS(...) [](const Array* x) -> Array { return __VA_ARGS__; }
