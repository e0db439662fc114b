#include "counting.h"

#include <cstdlib>
#include <fstream>

#include "elements.h"

namespace ms_cast_v3::sim {

uint64_t BytesOf(const aclTensor* tensor) {
  uint64_t bytes = SizeOf(tensor->GetDataType());
  for (size_t axis = 0; axis < tensor->GetViewShape().GetDimNum(); ++axis) {
    const int64_t length = tensor->GetViewShape().GetDim(axis);
    if (tensor->GetViewStrides()[axis] != 0 || length == 0) bytes *= length;
  }
  return bytes;
}

Launch LaunchOf(const std::string& name, const std::vector<const aclTensor*>& tensors) {
  Launch launch{name, {}};
  for (const aclTensor* tensor : tensors) launch.bytes.push_back(BytesOf(tensor));
  return launch;
}

void Count(const Launch& launch) {
  const char* path = std::getenv("MS_CAST_V3_SIMULATOR_COUNT");
  if (path == nullptr) return;
  std::string line = launch.name;
  for (uint64_t bytes : launch.bytes) line += "\t" + std::to_string(bytes);
  std::ofstream(path, std::ios::app) << line + "\n";
}

bool OnlyCounts() { return std::getenv("MS_CAST_V3_SIMULATOR_ONLY_COUNTS") != nullptr; }

}  // namespace ms_cast_v3::sim
