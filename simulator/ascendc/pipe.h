// TPipe, queues, plain buffers, events and barriers.
#pragma once

#include "simulator/ascendc/tensor.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };
enum event_t : int {};

namespace AscendC {

enum class TPosition { VECIN, VECOUT, VECCALC };

using TEventID = int8_t;

// One hex digit for the pipe that sets the flag, and one for the pipe that waits.
enum class HardEvent : uint8_t {
  S_V = 0x01,
  S_MTE2 = 0x02,
  S_MTE3 = 0x03,
  V_S = 0x10,
  V_MTE2 = 0x12,
  V_MTE3 = 0x13,
  MTE2_S = 0x20,
  MTE2_V = 0x21,
  MTE2_MTE3 = 0x23,
  MTE3_S = 0x30,
  MTE3_V = 0x31,
  MTE3_MTE2 = 0x32,
};

constexpr sim::Event EventOf(HardEvent event) {
  const int digits = static_cast<int>(event);
  return {static_cast<sim::Pipe>(digits >> 4), static_cast<sim::Pipe>(digits & 15)};
}

template <HardEvent kEvent>
void SetFlag(int32_t id) {
  sim::SetFlag(EventOf(kEvent), id);
}

template <HardEvent kEvent>
void WaitFlag(int32_t id) {
  sim::WaitFlag(EventOf(kEvent), id);
}

template <pipe_t kPipe>
void PipeBarrier() {
  kPipe == PIPE_ALL ? sim::BarrierAll() : sim::Barrier(static_cast<sim::Pipe>(kPipe));
}

template <TPosition kPosition, int32_t kDepth>
class TQue {
  static_assert(kPosition != TPosition::VECCALC, "use a TBuf: this queue would not order V");
  static_assert(kDepth > 0, "the in-place interface of depth 0 is not simulated");

 public:
  template <typename T>
  LocalTensor<T> AllocTensor() {
    return LocalTensor<T>(sim::AllocTensor(id_, kTypeOf<T>));
  }

  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor) {
    sim::EnQue(id_, tensor.place);
    return true;
  }

  template <typename T>
  LocalTensor<T> DeQue() {
    return LocalTensor<T>(sim::DeQue(id_, kTypeOf<T>));
  }

  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor) {
    sim::FreeTensor(id_, tensor.place);
  }

 private:
  friend class TPipe;
  int id_ = -1;
};

template <TPosition kPosition = TPosition::VECCALC>
class TBuf {
 public:
  template <typename T>
  LocalTensor<T> Get() {
    return LocalTensor<T>(sim::PlainTensor(id_, kTypeOf<T>));
  }

 private:
  friend class TPipe;
  int id_ = -1;
};

class TPipe {
 public:
  TPipe() { sim::OpenPipe(this); }
  TPipe(const TPipe&) = delete;
  ~TPipe() { sim::ClosePipe(); }

  template <TPosition kPosition, int32_t kDepth>
  bool InitBuffer(TQue<kPosition, kDepth>& queue, Unnarrowed<uint8_t> buffers,
                  Unnarrowed<uint32_t> bytes) {
    // EnQue and DeQue stand for this event, FreeTensor and AllocTensor for its reverse.
    const HardEvent filled = kPosition == TPosition::VECIN ? HardEvent::MTE2_V : HardEvent::V_MTE3;
    queue.id_ = sim::InitQueue(EventOf(filled), kDepth, buffers, bytes);
    return true;
  }

  template <TPosition kPosition>
  bool InitBuffer(TBuf<kPosition>& buffer, Unnarrowed<uint32_t> bytes) {
    buffer.id_ = sim::InitPlainBuffer(bytes);
    return true;
  }

  TEventID FetchEventID(HardEvent event) {
    return static_cast<TEventID>(sim::FetchEventId(EventOf(event)));
  }

  template <HardEvent kEvent>
  TEventID AllocEventID() {
    return static_cast<TEventID>(sim::AllocEventId(EventOf(kEvent)));
  }

  template <HardEvent kEvent>
  void ReleaseEventID(TEventID id) {
    sim::ReleaseEventId(EventOf(kEvent), id);
  }
};

}  // namespace AscendC

// The vendor declares it outside the namespace.
inline AscendC::TPipe* GetTPipePtr() {
  return static_cast<AscendC::TPipe*>(AscendC::sim::CurrentPipe());
}
