#include "simulator/chip/timeline.h"

#include <algorithm>

namespace ms_cast_v3::sim {

void Timeline::Issue(int cycles) {
  idle_from_[Pipe::kScalar] += cycles;
  cost_.issue_cycles += cycles;
}

void Timeline::Compute(int64_t cycles) {
  idle_from_[Pipe::kVector] = NextStart(Pipe::kVector) + cycles;
  cost_.vector_cycles += cycles;
}

// Reads and writes share DDR. A transfer takes the time that those issued before it left free.
void Timeline::Transfer(Pipe pipe, int64_t bytes) {
  const double cycles = bytes / spec_.ddr_bytes_per_cycle;
  double start = NextStart(pipe);
  double end = start + cycles;
  auto busy = ddr_busy_.upper_bound(start);
  for (const double ready = start; busy != ddr_busy_.end() && busy->second < end;) {
    end += busy->first - std::max(busy->second, ready);
    start = std::min(start, busy->second);
    busy = ddr_busy_.erase(busy);
  }
  ddr_busy_.emplace(end, start);
  idle_from_[pipe] = end;
  cost_.ddr_cycles += cycles;
}

double Timeline::NextStart(Pipe pipe) const {
  return std::max(idle_from_[pipe], idle_from_[Pipe::kScalar]);
}

void Timeline::HoldUntil(Pipe pipe, double time) {
  idle_from_[pipe] = std::max(idle_from_[pipe], time);
}

double Timeline::End() const { return *std::max_element(idle_from_.begin(), idle_from_.end()); }

}  // namespace ms_cast_v3::sim
