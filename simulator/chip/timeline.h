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
  Timeline(const ChipSpec& spec, CoreCost& cost) : spec_(spec), cost_(cost) {}

  void Issue(int cycles);
  void Compute(int64_t cycles);
  void Transfer(Pipe pipe, int64_t bytes);

  // When an instruction issued now could start on this pipe.
  double NextStart(Pipe pipe) const;
  void HoldUntil(Pipe pipe, double time);
  double End() const;

 private:
  const ChipSpec& spec_;
  CoreCost& cost_;
  PerPipe<double> idle_from_{};
  std::map<double, double> ddr_busy_;  // End to start, of disjoint intervals.
};

}  // namespace ms_cast_v3::sim
