// One AI Core (on the 910B, one vector core) during one launch.
#pragma once

#include <functional>
#include <optional>

#include "simulator/chip/banks.h"
#include "simulator/chip/global_memory.h"
#include "simulator/chip/noise.h"
#include "simulator/chip/queues.h"

namespace ms_cast_v3::sim {

// What the cores of a launch share.
struct Launch {
  const ChipSpec& spec;
  GlobalMemory memory;

  uint64_t tiling_key;
  const std::vector<uint8_t>& tiling;
  uint64_t seed;
  CostModel model;
  std::map<const char*, CallCost> by_call = {};
};

class Core {
 public:
  Core(Launch& launch, int index);

  // The core that this thread is running.
  static Core& Current();
  // Also names the call that any failure from now on is reported under.
  static Core& During(const char* call);
  // Also charges the issue of an API call.
  static Core& Calling(const char* call);

  // Runs a kernel, and checks the state that it leaves.
  void Run(const std::function<void()>& kernel);

  void Start(Pipe pipe);
  void ChargeVector(int64_t repeats, int turns_per_repeat, const Footprint& dst, Sources sources);
  void RequireType(Type type, TypeSet supported) const;
  // Whether there is work to do. Not every chip documents that zero lanes or repeats do nothing.
  bool HasWork(const Extent& extent, int widest) const;
  void RequireMask() const;
  std::string Describe(const char* fault) const;

  Launch& launch;
  const ChipSpec& spec;
  const int index;
  CoreCost cost;
  Noise noise;
  Timeline timeline;
  Pipes pipes;
  UnifiedBuffer ub;
  Queues queues;
  void* open_pipe = nullptr;
  std::optional<bool> key_matched;  // Empty until the kernel asks.
  bool mask_lost = false;  // GatherMask switches every lane off, until a call sets its own mask.

 private:
  const char* call_ = "";
};

}  // namespace ms_cast_v3::sim
