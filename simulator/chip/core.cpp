#include "simulator/chip/core.h"

#include <cfenv>
#include <cstdarg>
#include <cstdio>

#include "simulator/chip/violation.h"

namespace ms_cast_v3::sim {
namespace {

thread_local Core* current_core = nullptr;

// Lanes are computed with the host's arithmetic, and the host may have been flushing subnormals.
class Running {
 public:
  explicit Running(Core* core) {
    current_core = core;
    std::fegetenv(&host_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~Running() {
    std::fesetenv(&host_);
    current_core = nullptr;
  }

 private:
  std::fenv_t host_;
};

}  // namespace

const ChipSpec& SpecOf(const std::string& soc) {
  static const std::vector<ChipSpec> chips = ListChips();
  for (const ChipSpec& spec : chips) {
    if (soc == spec.soc) return spec;
  }
  throw std::invalid_argument("simulator/chips.yaml has no chip " + soc);
}

void Fail(const char* format, ...) {
  char fault[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(fault, sizeof fault, format, arguments);
  va_end(arguments);
  throw Violation(Core::Current().Describe(fault));
}

Core::Core(Launch& launch, int index)
    : launch(launch),
      spec(launch.spec),
      index(index),
      noise(launch.seed * spec.cores + index),
      timeline(spec, launch.model, cost),
      pipes(timeline),
      ub(spec, pipes),
      queues(ub, pipes) {}

Core& Core::Current() { return *current_core; }

Core& Core::During(const char* call) {
  Core& core = Current();
  core.call_ = call;
  return core;
}

Core& Core::Calling(const char* call) {
  Core& core = During(call);
  core.timeline.Issue(core.launch.model.call_cycles);
  ++core.cost.calls;
  ++core.launch.by_call[call].calls;
  return core;
}

void Core::Run(const std::function<void()>& kernel) {
  const Running running(this);
  launch.memory.StartCore();
  kernel();
  if (!During("TILING_KEY_IS").key_matched.value_or(launch.tiling_key == 0)) {
    Fail("the kernel has no branch for the tiling key %lu", launch.tiling_key);
  }
  During("AllocTensor").queues.Drain();
  During("GatherMask").RequireMask();
  During("SetFlag").pipes.RequireNoFlagLeft();
  During("SetValue").launch.memory.RequireFlushed();
  cost.cycles = timeline.End();
  cost.ub_bytes = ub.reserved();
}

void Core::Start(Pipe pipe) {
  pipes.Start(call_, pipe);
  ub.Recycle();
}

void Core::ChargeVector(int64_t repeats, int turns_per_repeat, const Footprint& dst,
                        Sources sources) {
  // A transpose's own repeat is two of those that are counted.
  const int free_turns = turns_per_repeat * CeilDiv(dst.repeat_bytes(), kRepeatBytes);
  const int64_t conflicts =
      launch.model.conflict_cycles == 0 ? 0 : ExtraTurns(dst, sources, free_turns);
  timeline.Compute(repeats * turns_per_repeat, conflicts);
  cost.repeats += repeats;
  cost.conflicts += conflicts;
  launch.by_call[call_].repeats += repeats;
  launch.by_call[call_].conflicts += conflicts;
}

void Core::RequireType(Type type, TypeSet supported) const {
  if (!supported.Has(type)) Fail("%s has no such instruction for %s", spec.soc, NameOf(type));
}

bool Core::HasWork(const Extent& extent, int widest) const {
  const int fewest = spec.empty_instructions ? 0 : 1;
  if (extent.form == Extent::kCount) {
    RequireRange("the count", extent.lanes, fewest, INT32_MAX);
    return extent.lanes > 0;
  }
  RequireRange("the mask", extent.lanes, 1, kRepeatBytes / widest);
  RequireRange("the number of repeats", extent.repeats, fewest, UINT8_MAX);
  return extent.repeats > 0;
}

void Core::RequireMask() const {
  if (mask_lost) Fail("GatherMask has left the vector mask with no lane on; call ResetMask");
}

// Called by the kernels that simulator/scalar_work.py builds.
extern "C" __attribute__((visibility("default"))) void ms_cast_v3_sim_scalar_work(
    int64_t operations) {
  Core& core = Core::Current();
  core.timeline.Issue(operations * core.launch.model.scalar_cycles);
}

std::string Core::Describe(const char* fault) const {
  constexpr size_t kShown = 5;
  const std::vector<const char*>& calls = pipes.calls();
  std::string text = std::string(call_) + ": " + fault + " [" + spec.soc + ", core " +
                     std::to_string(index) + ", instruction " + std::to_string(calls.size());
  const size_t first = calls.size() > kShown ? calls.size() - kShown : 0;
  for (size_t i = first; i < calls.size(); ++i) {
    text += std::string(i == first ? "; latest: " : ", ") + calls[i];
  }
  return text + "]";
}

}  // namespace ms_cast_v3::sim
