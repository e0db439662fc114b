// What a launch would cost, by the model that docs/simulator.md describes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ms_cast_v3::sim {

// simulator/cost_model.py explains the constants, and holds their defaults.
struct CostModel {
  double call_cycles;
  double instruction_cycles;
  double scalar_cycles;
  double global_access_cycles;
  double repeat_cycles;
  double start_cycles;
  double drain_cycles;
  double conflict_cycles;
  double dma_latency_cycles;
  double bytes_per_cycle;
  double duplex;
};

struct CallCost {
  uint64_t calls = 0;
  uint64_t repeats = 0;
  uint64_t conflicts = 0;
};

struct CoreCost {
  double cycles = 0;  // From the kernel's entry until its last pipe is idle.
  double issue_cycles = 0;
  double vector_cycles = 0;
  double ddr_cycles = 0;
  uint64_t calls = 0;
  uint64_t repeats = 0;
  uint64_t conflicts = 0;  // Turns at the banks that repeats had to wait for.
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t ub_bytes = 0;
};

struct Cost {
  std::vector<CoreCost> cores;
  std::map<std::string, CallCost> by_call;
};

}  // namespace ms_cast_v3::sim
