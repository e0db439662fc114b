// Prints the CPU quota and the thread limit that the library finds in a made-up /proc and /sys.
//
//   MOCK_ROOT=FOLDER threads
#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "op_cpu/api.h"
#include "op_cpu/quota.cpp"  // The library does not export it.

// Takes the place of the C library's, for the kernels' library too.
MS_CAST_V3_EXPORT FILE* fopen(const char* path, const char*) {
  const int file = open((std::getenv("MOCK_ROOT") + std::string(path)).c_str(), O_RDONLY);
  return file < 0 ? nullptr : fdopen(file, "r");
}

int main() { std::printf("%d %d\n", ms_cast_v3::CpuQuota(), ms_cast_v3_threads()); }
