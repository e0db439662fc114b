// Runs an operator's real tiling function, then its real kernel on the simulated chip.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "register/op_def.h"
#include "simulator/chip/cost.h"
#include "simulator/chip/violation.h"
#include "tiling/platform/platform_ascendc.h"

#pragma GCC visibility push(default)

namespace ms_cast_v3::sim {

// Dense. `data` is host memory, and stands for the device address: alignment carries over.
struct Tensor {
  void* data;
  std::vector<int64_t> shape;
  ge::DataType dtype;
};

struct Call {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<gert::Attribute> attributes;
};

struct Tiling {
  uint32_t block_dim;
  uint64_t key;
  std::vector<uint8_t> data;
  uint64_t workspace_bytes;
};

// The tiling function refused the call, or answered with something that cannot be launched.
class TilingError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using TilingFunction = ops::TilingFunction;

// What CANN reports for a chip of simulator/chips.yaml. Throws std::invalid_argument for another.
fe::PlatFormInfos PlatformOf(const std::string& soc);

Tiling Tile(const fe::PlatFormInfos& platform, TilingFunction function, const Call& call);

struct KernelTable;

// One operator's kernels for one chip: a library from simulator.build.kernel_library.
class Kernel {
 public:
  explicit Kernel(const std::string& library_path);

  // Throws Violation. `seed` picks the garbage that unspecified behaviour gives. Without
  // a model, only the counts of the cost mean anything. Thread-safe.
  Cost Run(const Call& call, const Tiling& tiling, uint64_t seed = 0,
           const CostModel& model = {}) const;

 private:
  const KernelTable* table_;
};

}  // namespace ms_cast_v3::sim

#pragma GCC visibility pop
