#include "simulator/chip/footprint.h"

#include <algorithm>

#include "simulator/chip/core.h"

namespace ms_cast_v3::sim {
namespace {

// Which bytes of a block lie within the first `bytes` from its start.
uint32_t LeadingBytes(int64_t bytes) {
  return bytes >= kBlockBytes ? Footprint::kWholeBlock : (1U << std::max<int64_t>(bytes, 0)) - 1;
}

}  // namespace

Footprint Footprint::Dense(const char* role, const Local& tensor, int64_t bytes,
                           int64_t repeat_bytes) {
  Footprint footprint(role, repeat_bytes);
  footprint.AddBytes(tensor, 0, bytes);
  return footprint;
}

Footprint Footprint::Of(const char* role, const Operand& operand, const Extent& extent,
                        int widest) {
  const int width = BytesOf(operand.tensor.type);
  const int repeat_bytes = kRepeatBytes / widest * width;
  if (extent.form == Extent::kCount) {
    return Dense(role, operand.tensor, extent.lanes * width, repeat_bytes);
  }
  const int blocks = repeat_bytes / kBlockBytes;
  const bool whole_repeats = operand.block_stride == 1 && extent.lanes * width == repeat_bytes;
  if (whole_repeats && operand.repeat_stride == blocks) {
    return Dense(role, operand.tensor, extent.repeats * repeat_bytes, repeat_bytes);
  }
  Footprint footprint(role, repeat_bytes);
  footprint.broadcasts_ = operand.block_stride == 0;
  for (int64_t repeat = 0; repeat < extent.repeats; ++repeat) {
    if (whole_repeats) {
      footprint.AddBlocks(operand.tensor, repeat * operand.repeat_stride * kBlockBytes, blocks);
      continue;
    }
    for (int block = 0; block < blocks; ++block) {
      const int64_t offset = repeat * operand.repeat_stride + block * operand.block_stride;
      footprint.AddBlocks(operand.tensor, offset * kBlockBytes, 1,
                          LeadingBytes(extent.lanes * width - block * kBlockBytes));
    }
  }
  return footprint;
}

void Footprint::AddBytes(const Local& tensor, int64_t offset, int64_t bytes) {
  const int64_t rest = bytes % kBlockBytes;
  AddBlocks(tensor, offset, bytes / kBlockBytes);
  if (rest != 0) AddBlocks(tensor, offset + bytes - rest, 1, LeadingBytes(rest));
}

void Footprint::AddBlocks(const Local& tensor, int64_t offset, int64_t count, uint32_t bytes) {
  const int64_t dense_block = dense_blocks_;
  dense_blocks_ += count;
  if (count == 0) return;
  if (bytes == 0) {
    contiguous_ = false;
    return;
  }
  Core::Current().queues.RequireInside(role_, tensor,
                                       offset + count * kBlockBytes - __builtin_clz(bytes));
  if (tensor.address % kBlockBytes != 0) {
    Fail("%s starts at UB address %ld, which is not a multiple of 32", role_, tensor.address);
  }
  const int64_t block = (tensor.address + offset) / kBlockBytes;
  lowest_block_ = std::min(lowest_block_, block);
  end_block_ = std::max(end_block_, block + count);
  if (!pieces_.empty()) {
    Piece& last = pieces_.back();
    const bool follows =
        last.block + last.count == block && last.dense_block + last.count == dense_block;
    if (follows && last.bytes == bytes) {
      last.count += count;
      return;
    }
    contiguous_ = contiguous_ && follows;
  }
  pieces_.push_back({block, dense_block, count, bytes});
}

void Footprint::RequireSafeSource(const Footprint& source) const {
  const bool same_width = repeat_bytes_ == source.repeat_bytes_;
  if (same_width && contiguous_ && source.contiguous_ && lowest_block_ == source.lowest_block_) {
    return;
  }
  CheckOverlap(source, true);
}

void Footprint::RequireApart(const Footprint& other) const { CheckOverlap(other, false); }

void Footprint::CheckOverlap(const Footprint& source, bool in_place_allowed) const {
  if (end_block_ <= source.lowest_block_ || source.end_block_ <= lowest_block_) return;
  // For each block, where in the dense array it is first written.
  std::vector<int64_t> written_as(end_block_ - lowest_block_, -1);
  for (auto piece = pieces_.rbegin(); piece != pieces_.rend(); ++piece) {
    for (int64_t i = 0; i < piece->count; ++i) {
      written_as[piece->block + i - lowest_block_] = piece->dense_block + i;
    }
  }
  for (const Piece& piece : source.pieces_) {
    for (int64_t i = 0; i < piece.count; ++i) {
      const int64_t block = piece.block + i;
      if (block < lowest_block_ || block >= end_block_) continue;
      const int64_t written = written_as[block - lowest_block_];
      if (written < 0) continue;
      if (!in_place_allowed) Fail("%s overlaps %s", role_, source.role_);
      const int64_t read = piece.dense_block + i;
      const int64_t writing_repeat = written * kBlockBytes / repeat_bytes_;
      const int64_t reading_repeat = read * kBlockBytes / source.repeat_bytes_;
      const bool lane_for_lane = written == read && repeat_bytes_ == source.repeat_bytes_;
      if (writing_repeat > reading_repeat || lane_for_lane) continue;
      Fail("%s partly overlaps %s: repeat %ld writes UB address %ld, which repeat %ld reads", role_,
           source.role_, writing_repeat, block * kBlockBytes, reading_repeat);
    }
  }
}

}  // namespace ms_cast_v3::sim
