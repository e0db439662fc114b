// Counts launches and the bytes that they move, for simulator/counting.py.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "opdev/common_types.h"

#pragma GCC visibility push(default)

namespace ms_cast_v3::sim {

struct Launch {
  std::string name;
  std::vector<uint64_t> bytes;  // of each tensor that it reads or writes
};

// An element that is broadcast counts once.
uint64_t BytesOf(const aclTensor* tensor);

Launch LaunchOf(const std::string& name, const std::vector<const aclTensor*>& tensors);

// Adds a line to the file that MS_CAST_V3_SIMULATOR_COUNT names, if it names one.
void Count(const Launch& launch);

// Whether launches are counted and not run, which lets tensors have their real size.
bool OnlyCounts();

}  // namespace ms_cast_v3::sim

#pragma GCC visibility pop
