// Copies between a tensor in global memory and the unified buffer. They touch no byte outside the
// tile, whatever its length and address. T is an integer of the element's width.
#ifndef MS_CAST_V3_TILE_STREAMS_H
#define MS_CAST_V3_TILE_STREAMS_H

#include "../vector/ops.h"
#include "loop.h"

namespace ms_cast_v3 {

// Scalar access to global memory goes through a cache that DMA and other kernels bypass.
template <typename T>
__aicore__ inline void FlushScalarCache(const AscendC::GlobalTensor<T>& memory) {
  AscendC::DataCacheCleanAndInvalid<T, AscendC::CacheLine::ENTIRE_DATA_CACHE>(memory);
}

// Copies a small tensor whole, and pads its last block with zeros. The caller waits for the DMA.
template <typename T>
__aicore__ inline void StageWhole(AscendC::LocalTensor<T> buffer,
                                  const AscendC::GlobalTensor<T>& memory, uint32_t count) {
  constexpr uint32_t kBlockElements = kBlockBytes / sizeof(T);
  const uint32_t whole = count - count % kBlockElements;
  if (whole != 0) AscendC::DataCopy(buffer, memory, whole);
  if (whole == count) return;
  Fill(As<int16_t>(Vec<T>{buffer[whole], kBlockElements}), 0);
  Synchronize<AscendC::HardEvent::V_S>();
  FlushScalarCache(memory);
  for (uint32_t i = whole; i < count; ++i) buffer.SetValue(i, memory.GetValue(i));
  Synchronize<AscendC::HardEvent::S_V>();
}

template <typename T>
class TileReader {
 public:
  // Padding lanes are filled, by the vector unit, with the 16-bit pattern `padding`.
  __aicore__ inline void Init(GM_ADDR address, uint64_t elements, int16_t padding = 0) {
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), elements);
    padding_ = padding;
  }

  __aicore__ inline void Read(AscendC::LocalTensor<T> buffer, const Tile& tile) {
    if (tile.whole == tile.count || tile.window != 0) {
      AscendC::DataCopy(buffer, memory_[tile.first], tile.whole);
      if (tile.window != 0) {
        const uint64_t window_first = tile.first + tile.count - tile.window;
        AscendC::DataCopy(buffer[tile.whole], memory_[window_first], tile.window);
      }
      Pad(buffer, tile.whole + tile.window, tile.lanes);
    } else {
      CopyInRagged(buffer, tile);
    }
  }

 private:
  __aicore__ inline void Pad(const AscendC::LocalTensor<T>& buffer, uint32_t from, uint32_t to) {
    if (from < to) Fill(As<int16_t>(Vec<T>{buffer[from], to - from}), padding_);
  }

#if MS_CAST_V3_HAS_PADDED_COPY
  __aicore__ inline void CopyInRagged(const AscendC::LocalTensor<T>& buffer, const Tile& tile) {
    const uint32_t filled = RoundUp<uint32_t>(tile.count, kBlockBytes / sizeof(T));
    const AscendC::DataCopyExtParams copy(1, tile.count * sizeof(T), 0, 0, 0);
    const AscendC::DataCopyPadExtParams<T> zeros(true, 0, static_cast<uint8_t>(filled - tile.count),
                                                 0);
    AscendC::DataCopyPad(buffer, memory_[tile.first], copy, zeros);
    Pad(buffer, filled, tile.lanes);
  }
#else
  // Reached only by a whole tensor that is shorter than a block of its narrowest operand.
  __aicore__ inline void CopyInRagged(AscendC::LocalTensor<T>& buffer, const Tile& tile) {
    Pad(buffer, 0, tile.lanes);
    Synchronize<AscendC::HardEvent::V_S>();
    FlushScalarCache(memory_);
    for (uint32_t i = 0; i < tile.count; ++i) buffer.SetValue(i, memory_.GetValue(tile.first + i));
    Synchronize<AscendC::HardEvent::S_V>();
  }
#endif

  AscendC::GlobalTensor<T> memory_;
  int16_t padding_;
};

template <typename T>
class TileWriter {
 public:
  __aicore__ inline void Init(GM_ADDR address, uint64_t elements) {
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), elements);
    address_ = reinterpret_cast<uint64_t>(address);
  }

  __aicore__ inline void Write(const AscendC::LocalTensor<T>& buffer, const Tile& tile) {
    // Two copies in flight must not write to one block.
    if ((address_ + tile.first * sizeof(T)) % kBlockBytes != 0) AscendC::PipeBarrier<PIPE_MTE3>();
    if (tile.whole == tile.count || tile.window != 0) {
      AscendC::DataCopy(memory_[tile.first], buffer, tile.whole);
      if (tile.window != 0) {
        const uint64_t window_first = tile.first + tile.count - tile.window;
        AscendC::PipeBarrier<PIPE_MTE3>();
        AscendC::DataCopy(memory_[window_first], buffer[tile.whole], tile.window);
      }
    } else {
      CopyOutRagged(buffer, tile);
    }
  }

 private:
#if MS_CAST_V3_HAS_PADDED_COPY
  __aicore__ inline void CopyOutRagged(const AscendC::LocalTensor<T>& buffer, const Tile& tile) {
    const AscendC::DataCopyExtParams copy(1, tile.count * sizeof(T), 0, 0, 0);
    AscendC::DataCopyPad(memory_[tile.first], buffer, copy);
  }
#else
  // As CopyInRagged: one core runs this once, and no DMA writes the same lines.
  __aicore__ inline void CopyOutRagged(const AscendC::LocalTensor<T>& buffer, const Tile& tile) {
    Synchronize<AscendC::HardEvent::V_S>();
    FlushScalarCache(memory_);  // A stale line would bring old neighbours back with it.
    for (uint32_t i = 0; i < tile.count; ++i) memory_.SetValue(tile.first + i, buffer.GetValue(i));
    FlushScalarCache(memory_);
  }
#endif

  AscendC::GlobalTensor<T> memory_;
  uint64_t address_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_STREAMS_H
