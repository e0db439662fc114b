// The bytes of UB that one operand of one instruction touches.
#pragma once

#include <vector>

#include "simulator/chip/spec.h"

namespace ms_cast_v3::sim {

// Instructions compute on dense arrays of lanes. A footprint maps such an array onto UB.
class Footprint {
 public:
  static constexpr uint32_t kWholeBlock = 0xFFFFFFFF;

  // Consecutive blocks, with the same bytes of each.
  struct Piece {
    int64_t block;
    int64_t dense_block;
    int64_t count;
    uint32_t bytes;  // One bit a byte.
  };

  // `role` names the operand in messages; `repeat_bytes` is its share of one repeat.
  Footprint(const char* role, int64_t repeat_bytes) : role_(role), repeat_bytes_(repeat_bytes) {}

  // `bytes` consecutive bytes from the start of a tensor.
  static Footprint Dense(const char* role, const Local& tensor, int64_t bytes,
                         int64_t repeat_bytes = kRepeatBytes);
  // The operand of an instruction whose widest operand has `widest` bytes a lane.
  static Footprint Of(const char* role, const Operand& operand, const Extent& extent, int widest);

  // Appends blocks, `offset` bytes into the tensor, to the dense array.
  void AddBlocks(const Local& tensor, int64_t offset, int64_t count, uint32_t bytes = kWholeBlock);
  void AddBytes(const Local& tensor, int64_t offset, int64_t bytes);

  // A repeat may overwrite its own source only lane for lane, and never a later repeat's source.
  void RequireSafeSource(const Footprint& source) const;
  void RequireApart(const Footprint& other) const;

  const char* role() const { return role_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  int64_t dense_bytes() const { return dense_blocks_ * kBlockBytes; }
  int64_t repeat_bytes() const { return repeat_bytes_; }
  bool contiguous() const { return contiguous_; }
  // Whether its block stride is 0, so that a repeat has only one block.
  bool broadcasts() const { return broadcasts_; }

 private:
  void CheckOverlap(const Footprint& source, bool in_place_allowed) const;

  const char* role_;
  int64_t repeat_bytes_;
  std::vector<Piece> pieces_;
  int64_t dense_blocks_ = 0;
  int64_t lowest_block_ = INT64_MAX;
  int64_t end_block_ = 0;
  bool contiguous_ = true;
  bool broadcasts_ = false;
};

}  // namespace ms_cast_v3::sim
