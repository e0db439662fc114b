// What the stand-in runtime tells the other stand-in libraries.
#pragma once

#include <cstddef>
#include <string>

#pragma GCC visibility push(default)

namespace ms_cast_v3::sim {

// "ascend310p" or "ascend910b".
const std::string& Soc();

inline bool Is310P() { return Soc() == "ascend310p"; }

// Whether the bytes lie inside one live block from aclrtMalloc.
bool IsDeviceMemory(const void* address, size_t bytes);

// Fills memory that a program must not rely on.
void Poison(void* address, size_t bytes);

// For what would corrupt memory or give wrong bits on a real chip. The launcher of the command
// reads these afterwards, so a program that swallows the status still fails.
void RecordViolation(const std::string& message);

// Adds a line to the file that MS_CAST_V3_SIMULATOR_TRACE names, if it names one.
void Trace(const std::string& step);

}  // namespace ms_cast_v3::sim

#pragma GCC visibility pop
