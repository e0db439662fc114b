// What the stand-in runtime tells the other stand-in libraries.
#pragma once

#include <cstddef>
#include <string>

#pragma GCC visibility push(default)

namespace ms_cast_v3::sim {

// What CANN's own operators can do on a chip.
struct CannChip {
  const char* soc;
  const char* reported_name;  // by aclrtGetSocName
  bool bfloat16;              // They compute in that type.
  bool every_cast;            // The built-in Cast has every pair of types.
  bool saturates;             // An overflow gives the largest finite value, and NaN gives 0.
  bool float32_products;      // A matrix product can run in float32.
  bool every_kernel;          // None of the operators that training sends is missing.
};

// The one that MS_CAST_V3_SIMULATED_SOC names, or a 310P. An unknown name ends the process.
const CannChip& ThisChip();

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
