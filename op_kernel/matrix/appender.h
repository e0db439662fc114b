// Writes a core's share of an output from pieces of any length, in order. The scalar unit gathers
// those that are not whole blocks. T is an integer of the element's width.
#ifndef MS_CAST_V3_MATRIX_APPENDER_H
#define MS_CAST_V3_MATRIX_APPENDER_H

#include "../tile/streams.h"
#include "arena.h"
#include "tiles.h"

namespace ms_cast_v3 {

template <typename T>
class Appender {
 public:
  // A share shorter than a block takes scalar stores, so only one core may have such a share.
  __aicore__ inline void Init(Arena& arena, GM_ADDR address, uint64_t first, uint64_t end) {
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), end);
    aligned_ = reinterpret_cast<uint64_t>(address) % kBlockBytes == 0;
    staging_ = arena.Take<T>(kAppenderBytes / sizeof(T)).tensor;
    next_ = first;
    end_ = end;
  }

  // Appends lanes by DMA alone, if it can. The caller has made that pipe wait for them.
  __aicore__ inline bool TryCopy(const AscendC::LocalTensor<T>& lanes, uint32_t count) {
    if (held_ != 0 || count % kBlockLanes != 0 || LeavesStub(count)) return false;
    Copy(lanes, count);
    return true;
  }

  // The caller has made the scalar unit wait for the lanes.
  __aicore__ inline void Append(const AscendC::LocalTensor<T>& lanes, uint32_t first,
                                uint32_t count) {
    for (const uint32_t end = first + count; first != end;) {
      const uint32_t wanted = LeavesStub(kCapacity) ? kCapacity + kBlockLanes : kCapacity;
      const uint32_t now = Least(end - first, wanted - held_);
      for (uint32_t i = 0; i < now; ++i) staging_.SetValue(held_ + i, lanes.GetValue(first + i));
      first += now;
      held_ += now;
      if (held_ == wanted || next_ + held_ == end_) Flush();
    }
  }

 private:
  static constexpr uint32_t kBlockLanes = kBlockBytes / sizeof(T);
  // Two more blocks hold a stub and a window.
  static constexpr uint32_t kCapacity = kAppenderBytes / sizeof(T) - 2 * kBlockLanes;

  // Whether less than a block, but something, would be left after so many elements.
  __aicore__ inline bool LeavesStub(uint32_t count) const {
    return next_ + count < end_ && next_ + count + kBlockLanes > end_;
  }

  __aicore__ inline void Copy(const AscendC::LocalTensor<T>& lanes, uint32_t count) {
    if (!aligned_) AscendC::PipeBarrier<PIPE_MTE3>();
    AscendC::DataCopy(memory_[next_], lanes, count);
    next_ += count;
  }

  __aicore__ inline void Flush() {
    const uint32_t held = held_, whole = held - held % kBlockLanes;
    held_ = 0;
    if (whole == 0) {
      FlushScalarCache(memory_);  // A stale line would bring old neighbours back with it.
      for (uint32_t i = 0; i < held; ++i) memory_.SetValue(next_ + i, staging_.GetValue(i));
      return FlushScalarCache(memory_);
    }
    const AscendC::LocalTensor<T> window = staging_[kCapacity + kBlockLanes];
    for (uint32_t i = 0; whole != held && i < kBlockLanes; ++i) {
      window.SetValue(i, staging_.GetValue(held - kBlockLanes + i));
    }
    Synchronize<AscendC::HardEvent::S_MTE3>();
    Copy(staging_, whole);
    if (whole != held) {
      AscendC::PipeBarrier<PIPE_MTE3>();
      AscendC::DataCopy(memory_[end_ - kBlockLanes], window, kBlockLanes);
    } else if (next_ != end_) {
      Synchronize<AscendC::HardEvent::MTE3_S>();
    }
  }

  AscendC::GlobalTensor<T> memory_;
  AscendC::LocalTensor<T> staging_;
  uint64_t next_;  // Where the elements that are held will go.
  uint64_t end_;
  uint32_t held_ = 0;
  bool aligned_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_APPENDER_H
