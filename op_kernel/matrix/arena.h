// One buffer, from which a kernel takes all its vectors: each InitBuffer would cost a call.
#ifndef MS_CAST_V3_MATRIX_ARENA_H
#define MS_CAST_V3_MATRIX_ARENA_H

#include "../tile/loop.h"
#include "../vector/ops.h"

namespace ms_cast_v3 {

class Arena {
 public:
  // It starts as zeros, since instructions also pass over the lanes between and after a tile's
  // rows.
  __aicore__ inline Arena(AscendC::TPipe& pipe, uint32_t bytes) {
    pipe.InitBuffer(buffer_, bytes);
    space_ = buffer_.Get<uint8_t>();
    Fill(As<int32_t>(Vec<uint8_t>{space_, bytes}), 0);
    Synchronize<AscendC::HardEvent::V_MTE2>();
  }

  template <typename T>
  __aicore__ inline Vec<T> Take(uint32_t lanes) {
    const uint32_t offset = taken_;
    taken_ += RoundUp<uint32_t>(lanes * sizeof(T), kBlockBytes);
    return {space_[offset].template ReinterpretCast<T>(), lanes};
  }

  // The vector starts in the first or the second half of the banks: see Scratch::TakeOpposite.
  template <typename T>
  __aicore__ inline Vec<T> TakeInHalf(uint32_t half, uint32_t lanes) {
    taken_ += (half * kRepeatBytes - taken_) % (2 * kRepeatBytes);
    return Take<T>(lanes);
  }

  // A block with `mask` in each lane, for AndRepeated.
  template <typename T>
  __aicore__ inline Vec<T> TakeMask(Scalar<T> mask) {
    const Vec<T> block = Take<T>(kBlockBytes / sizeof(T));
    Fill(block, mask);
    return block;
  }

 private:
  AscendC::TBuf<AscendC::TPosition::VECIN> buffer_;
  AscendC::LocalTensor<uint8_t> space_;
  uint32_t taken_ = 0;
};

template <typename T>
__aicore__ inline Vec<T> Front(const Vec<T>& v, uint32_t lanes) {
  return {v.tensor, lanes};
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_MATRIX_ARENA_H
