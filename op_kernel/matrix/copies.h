// Copies between a rectangle of a matrix in global memory and the unified buffer, with the whole
// blocks that the 310P's DMA moves. They write no byte outside the rectangle, and read none outside
// the tensor. T is an integer of the element's width.
#ifndef MS_CAST_V3_MATRIX_COPIES_H
#define MS_CAST_V3_MATRIX_COPIES_H

#include "../tile/streams.h"
#include "tiles.h"

namespace ms_cast_v3 {

// Row i has `columns` elements from `first + i * stride`, and starts at lane `i * pitch`.
//
// A ragged row's last group is read in one of two ways. As a window, it holds the row's last 16
// elements, some for the second time, and can be written back. Otherwise it runs on past the row.
struct Rectangle {
  uint64_t first;
  uint64_t stride;
  uint32_t rows;
  uint32_t columns;
  uint32_t pitch;

  __aicore__ inline Rectangle Whole() const {
    return {first, stride, rows, columns / kGroupLanes * kGroupLanes, pitch};
  }
  __aicore__ inline Rectangle Window() const {
    return {first + columns - kGroupLanes, stride, rows, kGroupLanes, pitch};
  }
  __aicore__ inline bool IsRagged() const { return columns % kGroupLanes != 0; }
  __aicore__ inline bool IsDense() const {
    return rows == 1 || (columns == stride && columns == pitch);
  }
};

// A copy steps by whole blocks, so rows of any other stride are dealt to several copies in turn.
template <typename T>
class RowCopies {
 public:
  __aicore__ inline RowCopies(const Rectangle& area, uint32_t fewest) : area_(area) {
    while (((area.stride * sizeof(T)) << shift_) % kBlockBytes != 0 || (1U << shift_) < fewest) {
      ++shift_;
    }
    memory_gap_ = ((area.stride << shift_) - area.columns) / kBlockLanes;
    one_by_one_ = memory_gap_ > UINT16_MAX || area.rows <= 1U << shift_;
  }

  // Copy i starts with row i.
  __aicore__ inline uint32_t Count() const { return one_by_one_ ? area_.rows : 1U << shift_; }

  __aicore__ inline AscendC::DataCopyParams Params(uint32_t copy, bool inward) const {
    const auto length = static_cast<uint16_t>(area_.columns / kBlockLanes);
    if (one_by_one_) return {1, length, 0, 0};
    const auto rows = static_cast<uint16_t>(((area_.rows - 1 - copy) >> shift_) + 1);
    const auto memory = static_cast<uint16_t>(memory_gap_);
    const auto buffer = static_cast<uint16_t>((area_.pitch << shift_) / kBlockLanes - length);
    return {rows, length, inward ? memory : buffer, inward ? buffer : memory};
  }

 private:
  static constexpr uint32_t kBlockLanes = kBlockBytes / sizeof(T);

  const Rectangle& area_;
  uint32_t shift_ = 0;
  uint64_t memory_gap_;
  bool one_by_one_;
};

template <typename T>
class MatrixReader {
 public:
  __aicore__ inline void Init(GM_ADDR address, uint64_t elements) {
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), elements);
    elements_ = elements;
  }

  // Lanes that would lie beyond the tensor keep what they held.
  __aicore__ inline void Read(const AscendC::LocalTensor<T>& buffer, Rectangle area,
                              bool with_window) {
    if (!area.IsRagged()) return ReadGroups(buffer, area);
    if (with_window) {
      ReadGroups(buffer, area.Whole());
      return ReadGroups(buffer[area.Whole().columns], area.Window());
    }
    const Rectangle exact = area;
    area.columns = RoundUp(area.columns, kGroupLanes);
    while (area.rows != 0 &&
           area.first + (area.rows - 1) * area.stride + area.columns > elements_) {
      --area.rows;
    }
    if (area.rows != 0) ReadGroups(buffer, area);
    if (area.rows != exact.rows) ReadLastRows(buffer, exact, area.rows);
  }

  __aicore__ inline T ReadOne(uint64_t index) {
    FlushScalarCache(memory_);
    return memory_.GetValue(index);
  }

 private:
  __aicore__ inline void ReadGroups(const AscendC::LocalTensor<T>& buffer, const Rectangle& area) {
    if (area.IsDense()) {
      return AscendC::DataCopy(buffer, memory_[area.first], area.rows * area.columns);
    }
    // A copy's rows must not overlap, as they would if they ran on into each other.
    const RowCopies<T> copies(area, area.columns > area.stride ? kGroupLanes : 1);
    for (uint32_t row = 0; row < copies.Count(); ++row) {
      AscendC::DataCopy(buffer[row * area.pitch], memory_[area.first + row * area.stride],
                        copies.Params(row, true));
    }
  }

  // The scalar unit fetches what is less than a block from the tensor's end.
  __aicore__ inline void ReadLastRows(const AscendC::LocalTensor<T>& buffer, const Rectangle& area,
                                      uint32_t from_row) {
    const uint32_t whole = area.columns - area.columns % (kBlockBytes / sizeof(T));
    AscendC::PipeBarrier<PIPE_ALL>();
    FlushScalarCache(memory_);
    for (uint32_t row = from_row; row < area.rows; ++row) {
      const uint64_t first = area.first + row * area.stride;
      if (whole != 0) AscendC::DataCopy(buffer[row * area.pitch], memory_[first], whole);
      for (uint32_t column = whole; column < area.columns; ++column) {
        buffer.SetValue(row * area.pitch + column, memory_.GetValue(first + column));
      }
    }
    Synchronize<AscendC::HardEvent::S_V>();
  }

  AscendC::GlobalTensor<T> memory_;
  uint64_t elements_;
};

template <typename T>
class MatrixWriter {
 public:
  __aicore__ inline void Init(GM_ADDR address, uint64_t elements) {
    memory_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address), elements);
    address_ = reinterpret_cast<uint64_t>(address);
  }

  // A ragged row must end in a window.
  __aicore__ inline void Write(const AscendC::LocalTensor<T>& buffer, const Rectangle& area) {
    WriteGroups(buffer, area.Whole(), false);
    if (area.IsRagged()) WriteGroups(buffer[area.Whole().columns], area.Window(), true);
  }

 private:
  // Two copies in flight must not write to one block, nor may two rows of one copy.
  __aicore__ inline void WriteGroups(const AscendC::LocalTensor<T>& buffer, const Rectangle& area,
                                     bool rewrites) {
    const uint64_t step = area.IsDense() ? 0 : area.stride * sizeof(T);
    const bool shares_blocks = ((address_ + area.first * sizeof(T)) | step) % kBlockBytes != 0;
    if (shares_blocks || rewrites) AscendC::PipeBarrier<PIPE_MTE3>();
    if (area.IsDense()) {
      return AscendC::DataCopy(memory_[area.first], buffer, area.rows * area.columns);
    }
    const bool rows_touch = (area.stride - area.columns) * sizeof(T) < kBlockBytes;
    const uint32_t rounds = shares_blocks && rows_touch ? 2 : 1;
    const RowCopies<T> copies(area, rounds);
    for (uint32_t round = 0; round < rounds; ++round) {
      if (round != 0) AscendC::PipeBarrier<PIPE_MTE3>();
      for (uint32_t row = round; row < copies.Count(); row += rounds) {
        AscendC::DataCopy(memory_[area.first + row * area.stride], buffer[row * area.pitch],
                          copies.Params(row, false));
      }
    }
  }

  AscendC::GlobalTensor<T> memory_;
  uint64_t address_;
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_COPIES_H
