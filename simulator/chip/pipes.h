// What the kernel's own synchronisation guarantees about the order of its instructions.
//
// Instructions take effect at once, in program order. Beside that, each pipe has a vector clock:
// for every pipe, the last instruction that is certain to have finished. Two accesses to the same
// bytes, one of them a write, are a fault unless the clock orders them. So a kernel passes only if
// it is right however late any instruction completes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "simulator/chip/timeline.h"

namespace ms_cast_v3::sim {

// Instructions are numbered from 1 in program order, so 0 has always finished.
using InstructionId = uint32_t;

class Pipes {
 public:
  explicit Pipes(Timeline& timeline) : timeline_(timeline) {}

  // Makes this the current instruction, which the memories check their accesses against.
  void Start(const char* call, Pipe pipe);
  Pipe pipe() const { return pipe_; }
  InstructionId current() const { return static_cast<InstructionId>(calls_.size()); }
  const std::vector<const char*>& calls() const { return calls_; }

  // Whether anything on that pipe may still be running when the current instruction starts.
  bool MayOverlap(Pipe other) const { return !HasFinished(other, previous_[other]); }
  bool HasFinished(Pipe other, InstructionId id) const {
    return id <= finished_[pipe_][other] || (pipe_ == Pipe::kScalar && other == Pipe::kScalar);
  }
  [[noreturn]] void FailUnordered(const char* access, const std::string& place, Pipe other,
                                  InstructionId id, const char* other_access) const;

  int FetchEventId(Event event);
  int AllocEventId(Event event);
  void ReleaseEventId(Event event, int64_t id);
  void RequireHandedOut(Event event, int64_t id);
  void SetFlag(Event event, int id);
  void WaitFlag(Event event, int id);
  void Barrier(Pipe pipe);
  void BarrierAll();
  void RequireNoFlagLeft();

 private:
  static constexpr int kEventIds = 8;
  static constexpr int kKernelEventIds = 6;  // The rest are set aside.

  using Clock = PerPipe<InstructionId>;
  struct Signal {
    Clock finished;
    double time;
  };
  struct Flag {
    bool handed_out = false;
    bool allocated = false;
    std::optional<Signal> signal;
  };

  Flag& FlagOf(Event event, int64_t id) { return flags_[event.from][event.to][id]; }
  void Learn(Pipe pipe, const Clock& clock);

  Timeline& timeline_;
  std::vector<const char*> calls_;
  Pipe pipe_ = Pipe::kScalar;
  Clock last_{};
  Clock previous_{};  // last_, as it was before the current instruction.
  PerPipe<Clock> finished_{};
  PerPipe<PerPipe<std::array<Flag, kEventIds>>> flags_{};
};

}  // namespace ms_cast_v3::sim
