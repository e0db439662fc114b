// Single elements of any real type, for scalars and for the stand-in built-in operators.
#pragma once

#include <vector>

#include "opdev/common_types.h"

#pragma GCC visibility push(default)

namespace ms_cast_v3::sim {

// Holds an element of any real type exactly.
using Number = long double;

size_t SizeOf(op::DataType type);

std::vector<int64_t> DimsOf(const op::Shape& shape);

Number LoadElement(const void* address, op::DataType type);

// Floats round to nearest. Integers truncate, take NaN as 0, and keep the low bits.
void StoreElement(Number value, void* address, op::DataType type);

}  // namespace ms_cast_v3::sim

#pragma GCC visibility pop
