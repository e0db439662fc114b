#include "simulator/chip/unified_buffer.h"

#include <algorithm>
#include <cstring>

namespace ms_cast_v3::sim {
namespace {

Footprint::Piece PieceOfElement(int64_t address, int bytes) {
  return {address / kBlockBytes, 0, 1, ((1U << bytes) - 1) << address % kBlockBytes};
}

}  // namespace

UnifiedBuffer::UnifiedBuffer(const ChipSpec& spec, const Pipes& pipes)
    : pipes_(pipes), capacity_(spec.usable_ub_bytes), bytes_(new uint8_t[capacity_]) {}

int64_t UnifiedBuffer::Reserve(int64_t bytes) {
  if (reserved_ + bytes > capacity_) {
    Fail("needs %ld bytes of UB in all, but only %ld are usable", reserved_ + bytes, capacity_);
  }
  reserved_ += bytes;
  has_value_.resize(reserved_ / kBlockBytes);
  for (Pipe pipe : kPipes) {
    last_read_[pipe].resize(has_value_.size());
    last_write_[pipe].resize(has_value_.size());
  }
  return reserved_ - bytes;
}

void UnifiedBuffer::Forget(int64_t address, int64_t bytes) {
  std::fill_n(&has_value_[address / kBlockBytes], bytes / kBlockBytes, 0);
}

uint8_t* UnifiedBuffer::Temporary(int64_t bytes) {
  if (temporaries_used_ == temporaries_.size()) temporaries_.emplace_back();
  std::vector<uint8_t>& temporary = temporaries_[temporaries_used_++];
  // Whole blocks, because Write reads the dense array by blocks.
  temporary.resize(std::max<size_t>(temporary.size(), RoundUp(bytes, kBlockBytes)));
  return temporary.data();
}

void UnifiedBuffer::RequireFinished(const History& history, const Footprint::Piece& piece,
                                    const char* role, const char* access,
                                    const char* earlier_access) const {
  for (Pipe other : kPipes) {
    if (!pipes_.MayOverlap(other)) continue;
    const InstructionId* ids = &history[other][piece.block];
    InstructionId latest = 0;
    for (int64_t i = 0; i < piece.count; ++i) latest = std::max(latest, ids[i]);
    if (pipes_.HasFinished(other, latest)) continue;
    const int64_t block = piece.block + (std::find(ids, ids + piece.count, latest) - ids);
    pipes_.FailUnordered(access, role + (" at UB address " + std::to_string(block * kBlockBytes)),
                         other, latest, earlier_access);
  }
}

void UnifiedBuffer::NoteRead(const char* role, const Footprint::Piece& piece) {
  const uint32_t* has_value = &has_value_[piece.block];
  uint32_t missing = 0;
  for (int64_t i = 0; i < piece.count; ++i) missing |= piece.bytes & ~has_value[i];
  for (int64_t i = 0; missing != 0; ++i) {
    const uint32_t absent = piece.bytes & ~has_value[i];
    if (absent == 0) continue;
    Fail("reads byte %ld of %s, which was never written (UB address %ld)",
         (piece.dense_block + i) * kBlockBytes + __builtin_ctz(absent), role,
         (piece.block + i) * kBlockBytes + __builtin_ctz(absent));
  }
  RequireFinished(last_write_, piece, role, "reads", "writing");
  std::fill_n(&last_read_[pipes_.pipe()][piece.block], piece.count, pipes_.current());
}

void UnifiedBuffer::Claim(const char* role, const Footprint::Piece& piece) const {
  RequireFinished(last_write_, piece, role, "writes", "writing");
  RequireFinished(last_read_, piece, role, "writes", "reading");
}

void UnifiedBuffer::Claim(const Footprint& footprint) const {
  for (const Footprint::Piece& piece : footprint.pieces()) Claim(footprint.role(), piece);
}

void UnifiedBuffer::NoteWrite(const Footprint::Piece& piece) {
  std::fill_n(&last_write_[pipes_.pipe()][piece.block], piece.count, pipes_.current());
  uint32_t* has_value = &has_value_[piece.block];
  const uint32_t bytes = piece.bytes;
  for (int64_t i = 0, count = piece.count; i < count; ++i) has_value[i] |= bytes;
}

const uint8_t* UnifiedBuffer::Read(const Footprint& footprint) {
  for (const Footprint::Piece& piece : footprint.pieces()) NoteRead(footprint.role(), piece);
  if (footprint.contiguous() && !footprint.pieces().empty()) {
    return &bytes_[footprint.pieces().front().block * kBlockBytes];
  }
  uint8_t* dense = Temporary(footprint.dense_bytes());
  for (const Footprint::Piece& piece : footprint.pieces()) {
    std::memcpy(dense + piece.dense_block * kBlockBytes, &bytes_[piece.block * kBlockBytes],
                piece.count * kBlockBytes);
  }
  return dense;
}

void UnifiedBuffer::Write(const Footprint& footprint, const uint8_t* dense) {
  for (const Footprint::Piece& piece : footprint.pieces()) {
    NoteWrite(piece);
    uint8_t* to = &bytes_[piece.block * kBlockBytes];
    const uint8_t* from = dense + piece.dense_block * kBlockBytes;
    if (piece.bytes == Footprint::kWholeBlock) {
      std::memmove(to, from, piece.count * kBlockBytes);
      continue;
    }
    for (int64_t i = 0; i < piece.count * kBlockBytes; ++i) {
      if ((piece.bytes >> i % kBlockBytes) & 1) to[i] = from[i];
    }
  }
}

void UnifiedBuffer::ReadElement(const char* role, int64_t address, int bytes, void* value) {
  NoteRead(role, PieceOfElement(address, bytes));
  std::memcpy(value, &bytes_[address], bytes);
}

void UnifiedBuffer::WriteElement(int64_t address, int bytes, const void* value) {
  Claim("the tensor", PieceOfElement(address, bytes));
  NoteWrite(PieceOfElement(address, bytes));
  std::memcpy(&bytes_[address], value, bytes);
}

}  // namespace ms_cast_v3::sim
