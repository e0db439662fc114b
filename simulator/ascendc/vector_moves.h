// The vector calls that rearrange lanes.
#pragma once

#include "simulator/ascendc/tensor.h"

namespace AscendC {

struct GatherMaskParams {
  GatherMaskParams() {}
  GatherMaskParams(int64_t block_stride, int64_t repeats, int64_t repeat_stride,
                   int64_t pattern_stride)
      : src0BlockStride(block_stride),
        repeatTimes(repeats),
        src0RepeatStride(repeat_stride),
        src1RepeatStride(pattern_stride) {}

  Unnarrowed<uint8_t> src0BlockStride = 1;
  Unnarrowed<uint16_t> repeatTimes = 0;
  Unnarrowed<uint16_t> src0RepeatStride = 8;
  Unnarrowed<uint8_t> src1RepeatStride = 8;  // Unused by the built-in patterns.
};

template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, Unnarrowed<uint8_t> pattern,
                bool counter_mode, uint32_t /*mask*/, const GatherMaskParams& params,
                uint64_t& kept) {
  kept = sim::GatherMask(dst.place, {src.place, params.src0BlockStride, params.src0RepeatStride},
                         pattern, counter_mode, params.repeatTimes);
}

inline void ResetMask() { sim::ResetMask(); }

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byte_offsets, Unnarrowed<uint32_t> base,
            Unnarrowed<uint32_t> count) {
  sim::Gather(dst.place, src.place, byte_offsets.place, base, count);
}

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

struct TransDataTo5HDParams {
  TransDataTo5HDParams() {}
  TransDataTo5HDParams(bool dst_high, bool src_high, int64_t repeats, int64_t dst_stride,
                       int64_t src_stride)
      : dstHighHalf(dst_high),
        srcHighHalf(src_high),
        repeatTimes(repeats),
        dstRepStride(dst_stride),
        srcRepStride(src_stride) {}

  bool dstHighHalf = false;  // These two matter only to 8-bit lanes.
  bool srcHighHalf = false;
  Unnarrowed<uint8_t> repeatTimes = 1;
  Unnarrowed<uint16_t> dstRepStride = 0;
  Unnarrowed<uint16_t> srcRepStride = 0;
};

template <typename T>
void TransDataTo5HD(uint64_t dst[NCHW_CONV_ADDR_LIST_SIZE], uint64_t src[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params) {
  sim::TransposeBlocks(kTypeOf<T>, {dst, params.dstRepStride}, {src, params.srcRepStride},
                       params.repeatTimes);
}

}  // namespace AscendC
