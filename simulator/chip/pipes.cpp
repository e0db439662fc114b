#include "simulator/chip/pipes.h"

#include <algorithm>

namespace ms_cast_v3::sim {
namespace {

std::string NameOf(Pipe pipe) {
  constexpr PerPipe<const char*> kNames{{"S", "V", "MTE2", "MTE3"}};
  return kNames[pipe];
}

std::string NameOf(Event event) { return NameOf(event.from) + "_" + NameOf(event.to); }

std::string RemedyFor(Event needed) {
  if (needed.from == needed.to) return "PipeBarrier<PIPE_" + NameOf(needed.to) + ">";
  return "the event " + NameOf(needed);
}

}  // namespace

void Pipes::Learn(Pipe pipe, const Clock& clock) {
  for (Pipe other : kPipes) finished_[pipe][other] = std::max(finished_[pipe][other], clock[other]);
}

void Pipes::Start(const char* call, Pipe pipe) {
  calls_.push_back(call);
  pipe_ = pipe;
  previous_ = last_;
  last_[pipe] = current();
  // What the scalar pipe has waited for precedes all that it issues afterwards.
  Learn(pipe, finished_[Pipe::kScalar]);
}

void Pipes::FailUnordered(const char* access, const std::string& place, Pipe other,
                          InstructionId id, const char* other_access) const {
  Fail("%s %s, which an earlier %s (instruction %u) may still be %s; put %s between them", access,
       place.c_str(), calls_[id - 1], id, other_access, RemedyFor({other, pipe_}).c_str());
}

int Pipes::FetchEventId(Event event) {
  for (int id = 0; id < kEventIds; ++id) {
    if (FlagOf(event, id).allocated) continue;
    FlagOf(event, id).handed_out = true;
    return id;
  }
  Fail("all %d ids of the event %s are in use", kEventIds, NameOf(event).c_str());
}

int Pipes::AllocEventId(Event event) {
  const int id = FetchEventId(event);
  FlagOf(event, id).allocated = true;
  return id;
}

void Pipes::ReleaseEventId(Event event, int64_t id) {
  RequireRange("the event id", id, 0, kEventIds - 1);
  Flag& flag = FlagOf(event, id);
  if (!flag.allocated) Fail("id %ld of %s is not allocated", id, NameOf(event).c_str());
  flag.allocated = flag.handed_out = false;
}

void Pipes::RequireHandedOut(Event event, int64_t id) {
  RequireRange("the event id", id, 0, kKernelEventIds - 1);
  if (!FlagOf(event, id).handed_out) {
    Fail("id %ld of %s came from neither FetchEventID nor AllocEventID", id, NameOf(event).c_str());
  }
}

void Pipes::SetFlag(Event event, int id) {
  std::optional<Signal>& signal = FlagOf(event, id).signal;
  if (signal) Fail("id %d of %s is set twice before a wait", id, NameOf(event).c_str());
  timeline_.IssueInstruction();
  Learn(event.from, finished_[Pipe::kScalar]);
  signal = Signal{finished_[event.from], timeline_.Finished(event.from)};
  signal->finished[event.from] = last_[event.from];
}

void Pipes::WaitFlag(Event event, int id) {
  std::optional<Signal>& signal = FlagOf(event, id).signal;
  if (!signal) Fail("id %d of %s was not set, so the core would hang", id, NameOf(event).c_str());
  timeline_.IssueInstruction();
  Learn(event.to, signal->finished);
  timeline_.HoldUntil(event.to, signal->time);
  signal.reset();
}

void Pipes::Barrier(Pipe pipe) {
  if (pipe == Pipe::kScalar) Fail("PIPE_S takes no barrier");
  timeline_.IssueInstruction();
  finished_[pipe][pipe] = last_[pipe];
  timeline_.HoldUntil(pipe, timeline_.Finished(pipe));
}

void Pipes::BarrierAll() {
  timeline_.IssueInstruction();
  Learn(Pipe::kScalar, last_);
  timeline_.HoldUntil(Pipe::kScalar, timeline_.End());
}

void Pipes::RequireNoFlagLeft() {
  for (Pipe from : kPipes) {
    for (Pipe to : kPipes) {
      for (int id = 0; id < kEventIds; ++id) {
        if (!FlagOf({from, to}, id).signal) continue;
        Fail("id %d of %s is still set when the kernel ends", id, NameOf({from, to}).c_str());
      }
    }
  }
}

}  // namespace ms_cast_v3::sim
