// When each pipe of one core would be busy: the cost model.
#pragma once

#include <array>
#include <map>

#include "simulator/chip/cost.h"
#include "simulator/chip/spec.h"

namespace ms_cast_v3::sim {

constexpr int kPipeCount = 4;

template <typename T>
struct PerPipe : std::array<T, kPipeCount> {
  T& operator[](Pipe pipe) { return this->data()[static_cast<int>(pipe)]; }
  const T& operator[](Pipe pipe) const { return this->data()[static_cast<int>(pipe)]; }
};

constexpr Pipe kPipes[] = {Pipe::kScalar, Pipe::kVector, Pipe::kMte2, Pipe::kMte3};

// The scalar pipe issues everything in order, and runs ahead of the others until it has to wait.
class Timeline {
 public:
  Timeline(const ChipSpec& spec, const CostModel& model, CoreCost& cost)
      : model_(model),
        bytes_per_cycle_(model.bytes_per_cycle != 0 ? model.bytes_per_cycle
                                                    : spec.ddr_bytes_per_cycle),
        cost_(cost) {}

  void Issue(double cycles);
  void IssueInstruction() { Issue(model_.instruction_cycles); }
  void Compute(int64_t turns, int64_t conflicts);
  void Transfer(Pipe pipe, int64_t bytes);

  // When an instruction issued now could start on this pipe.
  double NextStart(Pipe pipe) const;
  // When all that this pipe has been given so far has arrived.
  double Finished(Pipe pipe) const;
  void HoldUntil(Pipe pipe, double time);
  double End() const;

 private:
  using Intervals = std::map<double, double>;  // End to start; they are disjoint.

  const CostModel& model_;
  const double bytes_per_cycle_;
  CoreCost& cost_;
  PerPipe<double> idle_from_{};
  PerPipe<double> arrival_{};  // Of the latest copy. The next may start before it.
  PerPipe<Intervals> memory_busy_;
};

}  // namespace ms_cast_v3::sim
