// Drives a scaled cast: checks, finding each element's scale, the thread split and the tail.
#include "scaled_cast.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "arrays.h"
#include "gather.h"
#include "source.h"
#include "streaming.h"

namespace ms_cast_v3 {
namespace {

constexpr size_t kGatheredScales = 1024;

int64_t BlockAlong(BlockShape block, size_t from_end) {
  return from_end == 0 ? block.columns : from_end == 1 ? block.rows : 1;
}

const char* CheckScale(const Array& x, const Array& scale, BlockShape block) {
  if (ScaleFits(ShapeOf(scale), ShapeOf(x), block)) return nullptr;
  if (!block.IsUsed()) {
    return Fail("a scale of shape " + ShapeText(scale) + " does not broadcast to " + ShapeText(x));
  }
  const int64_t sides[] = {block.rows, block.columns};
  const std::string block_text = ShapeText(Dense(nullptr, sides, 2));
  if (block.rows < 1 || block.columns < 1) {
    return Fail("a block is two positive integers, not " + block_text);
  }
  if (x.rank < 2) return Fail("blocks need two axes, but x has the shape " + ShapeText(x));
  int64_t grid[kMaxRank];
  for (int i = 0; i < x.rank; ++i) {
    const int64_t side = BlockAlong(block, x.rank - 1 - i);
    grid[i] = x.shape[i] / side + (x.shape[i] % side != 0);
  }
  return Fail("x of shape " + ShapeText(x) + " in blocks of " + block_text +
              " needs a scale of shape " + ShapeText(Dense(nullptr, grid, x.rank)) + ", not " +
              ShapeText(scale));
}

}  // namespace

const char* ScaledCast::Find(const Array& x, const Array& scale, BlockShape block, int src, int dst,
                             bool saturate) {
  if (const char* error = ms_cast_v3_check_environment()) return error;
  loop_ = MS_CAST_V3_DISPATCH(FindScaledLoop)(static_cast<DType>(src), static_cast<DType>(dst),
                                              saturate);
  if (loop_ == nullptr) {
    return Fail("ScaledCast does not cast " + TypeName(src) + " to " + TypeName(dst));
  }
  if (const char* error = CheckRank("ScaledCast", x)) return error;
  if (const char* error = CheckScale(x, scale, block)) return error;
  x_bytes_ = FindType(src)->bytes;
  y_bytes_ = FindType(dst)->bytes;
  scales_ = static_cast<const char*>(scale.data);
  if (CountOf(x) != 0) Align(x, scale, block);
  return nullptr;
}

void ScaledCast::Align(const Array& x, const Array& scale, BlockShape block) {
  ptrdiff_t stride = sizeof(float);
  for (int from_end = 0; from_end < x.rank; ++from_end) {
    const int64_t scales = LengthFromEnd(ShapeOf(scale), from_end);
    axes_.Add({static_cast<size_t>(LengthFromEnd(ShapeOf(x), from_end)),
               static_cast<size_t>(BlockAlong(block, from_end)), scales == 1 ? 0 : stride});
    stride *= scales;
  }
  if (axes_.rank == 0) axes_.axes[axes_.rank++] = {1, 1, 0};
  const WalkAxis& inner = axes_[0];
  whole_steps_ = (inner.block == 1 || inner.block % kScaledStep == 0 || inner.stride == 0) &&
                 (axes_.rank == 1 || (inner.size % kScaledStep == 0 && inner.size >= kBlock));
}

void ScaledCast::Run(const char* x, size_t begin, size_t count, char* y, bool streaming) const {
  streaming = streaming && CanStreamTo(y);
  size_t done = whole_steps_ && begin % kScaledStep == 0 ? count - count % kScaledStep : 0;
  if (done != 0) RunRows(x, begin, done, y, streaming);
  for (; done < count; done += kGatheredScales) {
    RunGathered(x + done * x_bytes_, begin + done, std::min(kGatheredScales, count - done),
                y + done * y_bytes_, streaming);
  }
}

void ScaledCast::RunRows(const char* x, size_t begin, size_t count, char* y, bool streaming) const {
  const size_t block = axes_[0].block;
  axes_.ForEachRow(begin, count, [&](ptrdiff_t offset, size_t column, size_t length) {
    const char* const first = scales_ + offset + column / block * sizeof(float);
    loop_(x, {first, block, block - column % block}, y, length, streaming);
    x += length * x_bytes_;
    y += length * y_bytes_;
  });
}

void ScaledCast::RunGathered(const char* x, size_t begin, size_t count, char* y,
                             bool streaming) const {
  alignas(kCacheLineBytes) char scales[kGatheredScales * sizeof(float) + kGatherOverrun];
  Gather(scales_, axes_, sizeof(float), begin, count, scales);
  const size_t rest = count % kScaledStep, tail = count - rest;
  loop_(x, {scales, 1, 1}, y, tail, streaming);
  if (rest == 0) return;
  char padded[2][kScaledStep * kMaxElementBytes] = {};
  std::memcpy(padded[0], x + tail * x_bytes_, rest * x_bytes_);
  std::memcpy(padded[1], scales + tail * sizeof(float), rest * sizeof(float));
  loop_(padded[0], {padded[1], 1, 1}, scales, kScaledStep, false);
  std::memcpy(y + tail * y_bytes_, scales, rest * y_bytes_);
}

}  // namespace ms_cast_v3

using namespace ms_cast_v3;

const char* ms_cast_v3_scaled_cast(const Array* x_array, const void* x_data, const Array* scale,
                                   const void* scale_data, const Array* y, int src, int dst,
                                   int64_t block_rows, int64_t block_columns, int saturate) {
  const Array x = Input(x_array, x_data, *y);
  if (const char* error = CheckSizes(x, *y)) return error;
  ScaledCast cast;
  if (const char* error = cast.Find(x, Input(scale, scale_data, *y), {block_rows, block_columns},
                                    src, dst, saturate != 0)) {
    return error;
  }
  const size_t count = CountOf(x);
  if (count == 0) return nullptr;

  char* const to = static_cast<char*>(y->data);
  const bool streaming = count * (cast.x_bytes() + cast.y_bytes()) >= kStreamingBytes;
  const Source source(x, cast.x_bytes());
  source.ForEachRun(to, cast.y_bytes(), [&](const char* elements, size_t begin, size_t length) {
    cast.Run(elements, begin, length, to + begin * cast.y_bytes(), streaming);
  });
  return nullptr;
}
