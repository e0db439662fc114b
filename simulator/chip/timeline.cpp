#include "simulator/chip/timeline.h"

#include <algorithm>

namespace ms_cast_v3::sim {

void Timeline::Issue(double cycles) {
  idle_from_[Pipe::kScalar] += cycles;
  cost_.issue_cycles += cycles;
}

void Timeline::Compute(int64_t turns, int64_t conflicts) {
  const double cycles = model_.start_cycles + turns * model_.repeat_cycles +
                        conflicts * model_.conflict_cycles + model_.drain_cycles;
  idle_from_[Pipe::kVector] = NextStart(Pipe::kVector) + cycles;
  cost_.vector_cycles += cycles;
}

// A transfer takes the memory's time that those issued before it left free.
void Timeline::Transfer(Pipe pipe, int64_t bytes) {
  Intervals& taken = memory_busy_[model_.duplex != 0 ? pipe : Pipe::kMte2];
  const double cycles = bytes / bytes_per_cycle_;
  double start = NextStart(pipe);
  double end = start + cycles;
  auto busy = taken.upper_bound(start);
  for (const double ready = start; busy != taken.end() && busy->second < end;) {
    end += busy->first - std::max(busy->second, ready);
    start = std::min(start, busy->second);
    busy = taken.erase(busy);
  }
  taken.emplace(end, start);
  idle_from_[pipe] = end;
  arrival_[pipe] = end + model_.dma_latency_cycles;
  cost_.ddr_cycles += cycles;
}

double Timeline::NextStart(Pipe pipe) const {
  return std::max(idle_from_[pipe], idle_from_[Pipe::kScalar]);
}

double Timeline::Finished(Pipe pipe) const { return std::max(NextStart(pipe), arrival_[pipe]); }

void Timeline::HoldUntil(Pipe pipe, double time) {
  idle_from_[pipe] = std::max(idle_from_[pipe], time);
}

double Timeline::End() const {
  double end = 0;
  for (Pipe pipe : kPipes) end = std::max(end, Finished(pipe));
  return end;
}

}  // namespace ms_cast_v3::sim
