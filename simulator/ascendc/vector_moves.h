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
                bool counter_mode, Unnarrowed<uint32_t> mask, const GatherMaskParams& params,
                uint64_t& kept) {
  kept = sim::GatherMask(dst.place, {src.place, params.src0BlockStride, params.src0RepeatStride},
                         pattern, counter_mode, mask, params.repeatTimes);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byte_offsets, Unnarrowed<uint32_t> base,
            Unnarrowed<uint32_t> count) {
  sim::Gather(dst.place, src.place, byte_offsets.place, base, count);
}

enum class TransposeType : uint8_t { TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW };

struct TransposeParamsExt {
  TransposeParamsExt(int64_t n, int64_t c, int64_t h, int64_t w, TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

  Unnarrowed<uint16_t> nSize;
  Unnarrowed<uint16_t> cSize;
  Unnarrowed<uint16_t> hSize;
  Unnarrowed<uint16_t> wSize;
  TransposeType transposeType;
};

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  sim::TransposeSquare(dst.place, src.place);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& work, const TransposeParamsExt& params) {
  sim::TransposeImages(dst.place, src.place, work.place, params.nSize, params.cSize,
                       params.hSize * params.wSize,
                       params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC);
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

  bool dstHighHalf = false;
  bool srcHighHalf = false;
  Unnarrowed<uint8_t> repeatTimes = 1;
  Unnarrowed<uint16_t> dstRepStride = 0;
  Unnarrowed<uint16_t> srcRepStride = 0;
};

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params) {
  sim::BlockList to{{}, params.dstRepStride, params.dstHighHalf};
  sim::BlockList from{{}, params.srcRepStride, params.srcHighHalf};
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
    to.blocks[i] = dst[i].place;
    from.blocks[i] = src[i].place;
  }
  sim::TransposeBlocks(to, from, params.repeatTimes);
}

template <typename T>
void TransDataTo5HD(uint64_t dst[NCHW_CONV_ADDR_LIST_SIZE], uint64_t src[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params) {
  LocalTensor<T> to[NCHW_CONV_ADDR_LIST_SIZE];
  LocalTensor<T> from[NCHW_CONV_ADDR_LIST_SIZE];
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
    to[i].place = sim::TensorAt(dst[i], kTypeOf<T>);
    from[i].place = sim::TensorAt(src[i], kTypeOf<T>);
  }
  TransDataTo5HD(to, from, params);
}

}  // namespace AscendC
