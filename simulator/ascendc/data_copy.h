// DataCopy and DataCopyPad.
#pragma once

#include "simulator/ascendc/tensor.h"

namespace AscendC {

constexpr int64_t kCopyBlockBytes = 32;

// The length and both gaps are in blocks.
struct DataCopyParams {
  DataCopyParams() {}
  DataCopyParams(int64_t count, int64_t length, int64_t src_gap, int64_t dst_gap)
      : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap) {}

  Unnarrowed<uint16_t> blockCount = 1;
  Unnarrowed<uint16_t> blockLen = 0;
  Unnarrowed<uint16_t> srcStride = 0;
  Unnarrowed<uint16_t> dstStride = 0;
};

inline sim::Bursts BurstsOf(const DataCopyParams& params) {
  return {params.blockCount, params.blockLen * kCopyBlockBytes, params.srcStride * kCopyBlockBytes,
          params.dstStride * kCopyBlockBytes};
}

// The length and the gap in GM are in bytes; the gap in UB is in blocks.
struct DataCopyExtParams {
  DataCopyExtParams() {}
  DataCopyExtParams(int64_t count, int64_t length, int64_t src_gap, int64_t dst_gap,
                    uint32_t /*reserved*/)
      : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap) {}

  Unnarrowed<uint16_t> blockCount = 1;
  Unnarrowed<uint32_t> blockLen = 0;
  Unnarrowed<uint32_t> srcStride = 0;
  Unnarrowed<uint32_t> dstStride = 0;
};

template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() {}
  DataCopyPadExtParams(bool pad, int64_t left, int64_t right, T value)
      : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  Unnarrowed<uint8_t> leftPadding = 0;
  Unnarrowed<uint8_t> rightPadding = 0;
  T paddingValue{};
};

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, Unnarrowed<uint32_t> count) {
  sim::CopyIn(dst.place, HostAddress(src.address), count * sizeof(T));
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, Unnarrowed<uint32_t> count) {
  sim::CopyOut(HostAddress(dst.address), src.place, count * sizeof(T));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params) {
  sim::CopyIn(dst.place, HostAddress(src.address), BurstsOf(params));
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  sim::CopyOut(HostAddress(dst.address), src.place, BurstsOf(params));
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad) {
  sim::CopyInPadded(
      dst.place, HostAddress(src.address),
      {params.blockCount, params.blockLen, params.srcStride, params.dstStride * kCopyBlockBytes},
      {pad.leftPadding, pad.rightPadding, pad.isPad ? &pad.paddingValue : nullptr});
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params) {
  sim::CopyOutPadded(
      HostAddress(dst.address), src.place,
      {params.blockCount, params.blockLen, params.srcStride * kCopyBlockBytes, params.dstStride});
}

}  // namespace AscendC
