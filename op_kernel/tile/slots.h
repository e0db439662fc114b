// Double buffering with explicit events. A long kernel is bound by the scalar unit's calls, and
// each queue would add four to every tile.
#ifndef MS_CAST_V3_TILE_SLOTS_H
#define MS_CAST_V3_TILE_SLOTS_H

#include "../vector/ops.h"
#include "plan.h"

namespace ms_cast_v3 {

// Equal buffers that DMA fills in turn.
template <typename T>
class Slots {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, uint32_t elements,
                              uint32_t slots = kQueueBuffers, uint32_t slack_bytes = 0) {
    elements_ = elements;
    pipe.InitBuffer(buffer_, slots * elements * sizeof(T) + slack_bytes);
  }

  __aicore__ inline AscendC::LocalTensor<T> operator[](uint32_t slot) {
    return buffer_.template Get<T>()[slot * elements_];
  }

 private:
  AscendC::TBuf<AscendC::TPosition::VECIN> buffer_;
  uint32_t elements_;
};

// Orders the pipes round two slots, each of which is filled, computed in place and drained. Tiles
// take them in turn, and one is filled before the other is computed.
class SlotSchedule {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe) {
    for (event_t& id : filled_) id = static_cast<event_t>(pipe.AllocEventID<kFilled>());
  }

  __aicore__ inline void Finish(AscendC::TPipe& pipe) {
    for (const event_t id : filled_) pipe.ReleaseEventID<kFilled>(id);
  }

  // The latest copy out came from the slot that is filled next. Padding is the vector unit's work.
  __aicore__ inline uint32_t BeginFill(bool padded) {
    Synchronize<AscendC::HardEvent::MTE3_MTE2>();
    if (padded) Synchronize<AscendC::HardEvent::MTE3_V>();
    return filling_;
  }

  __aicore__ inline void EndFill() {
    AscendC::SetFlag<kFilled>(filled_[filling_]);
    filling_ ^= 1;
  }

  __aicore__ inline uint32_t BeginCompute() {
    computing_ ^= 1;
    AscendC::WaitFlag<kFilled>(filled_[computing_]);
    return computing_;
  }

  __aicore__ inline uint32_t BeginDrain() {
    Synchronize<AscendC::HardEvent::V_MTE3>();
    return computing_;
  }

 private:
  static_assert(kQueueBuffers == 2, "the slots alternate");
  static constexpr AscendC::HardEvent kFilled = AscendC::HardEvent::MTE2_V;

  event_t filled_[kQueueBuffers];
  uint32_t filling_ = 0;
  uint32_t computing_ = 1;
};

// As SlotSchedule, for a kernel that computes from two input slots into two output slots.
class InOutSchedule {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe) {
    for (uint32_t slot = 0; slot < kQueueBuffers; ++slot) {
      filled_[slot] = static_cast<event_t>(pipe.AllocEventID<kFilled>());
      drained_[slot] = static_cast<event_t>(pipe.AllocEventID<kDrained>());
      AscendC::SetFlag<kDrained>(drained_[slot]);
    }
  }

  __aicore__ inline void Finish(AscendC::TPipe& pipe) {
    for (uint32_t slot = 0; slot < kQueueBuffers; ++slot) {
      AscendC::WaitFlag<kDrained>(drained_[slot]);
      pipe.ReleaseEventID<kDrained>(drained_[slot]);
      pipe.ReleaseEventID<kFilled>(filled_[slot]);
    }
  }

  // The latest tile computed came from the slot that is filled next.
  __aicore__ inline uint32_t BeginFill() {
    Synchronize<AscendC::HardEvent::V_MTE2>();
    return filling_;
  }

  __aicore__ inline void EndFill() {
    AscendC::SetFlag<kFilled>(filled_[filling_]);
    filling_ ^= 1;
  }

  __aicore__ inline uint32_t BeginCompute() {
    computing_ ^= 1;
    AscendC::WaitFlag<kFilled>(filled_[computing_]);
    AscendC::WaitFlag<kDrained>(drained_[computing_]);
    return computing_;
  }

  __aicore__ inline uint32_t BeginDrain() {
    Synchronize<AscendC::HardEvent::V_MTE3>();
    return computing_;
  }

  __aicore__ inline void EndDrain() { AscendC::SetFlag<kDrained>(drained_[computing_]); }

 private:
  static constexpr AscendC::HardEvent kFilled = AscendC::HardEvent::MTE2_V;
  static constexpr AscendC::HardEvent kDrained = AscendC::HardEvent::MTE3_V;

  event_t filled_[kQueueBuffers];
  event_t drained_[kQueueBuffers];
  uint32_t filling_ = 0;
  uint32_t computing_ = 1;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_SLOTS_H
