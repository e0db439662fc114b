// Bank conflicts in UB, by the vendor's description of the 910B. The 310P has the same 16 groups.
#pragma once

#include <initializer_list>

#include "simulator/chip/footprint.h"

namespace ms_cast_v3::sim {

// A null source is a scalar.
using Sources = std::initializer_list<const Footprint*>;

// How many turns at the banks an instruction's repeats need, beyond the `free_turns` that each has
// anyway. In one turn a group of banks serves one block read and one written, in different banks.
int64_t ExtraTurns(const Footprint& dst, Sources sources, int free_turns);

}  // namespace ms_cast_v3::sim
