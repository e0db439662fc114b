#include "simulator/chip/banks.h"

#include <algorithm>
#include <utility>

namespace ms_cast_v3::sim {
namespace {

// Consecutive blocks lie in consecutive groups, and each 64 KB in another bank of every group.
constexpr int kGroups = 16;
constexpr int64_t kBlocksAcrossGroups = 65536 / kBlockBytes;
constexpr int kMostTurns = 32;

// The blocks that one repeat reads, or those that it writes.
class Accesses {
 public:
  // At most kGroups consecutive blocks, within one 64 KB.
  void Add(int64_t block, int64_t count) {
    const uint32_t unwrapped = ((1U << count) - 1) << block % kGroups;
    auto waiting = static_cast<uint16_t>(unwrapped | unwrapped >> kGroups);
    banks_ |= uint64_t{waiting} << block / kBlocksAcrossGroups % 4 * kGroups;
    for (int turn = 0; waiting != 0; ++turn) {
      if (turn == turns_) served_[turns_++] = 0;
      waiting &= std::exchange(served_[turn], served_[turn] | waiting);
    }
  }

  int turns() const { return turns_; }
  uint64_t banks() const { return banks_; }

 private:
  uint16_t served_[kMostTurns];  // The groups that each turn serves.
  int turns_ = 0;
  uint64_t banks_ = 0;
};

// Walks a footprint repeat by repeat.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(const Footprint& footprint)
      : piece_(footprint.pieces().data()),
        last_(piece_ + footprint.pieces().size()),
        repeat_bytes_(footprint.repeat_bytes()),
        broadcasts_(footprint.broadcasts()) {}

  bool Done() const { return piece_ == last_; }

  void AddRepeat(int64_t repeat, Accesses& accesses) {
    const int64_t first = repeat * repeat_bytes_ / kBlockBytes;
    const int64_t end = CeilDiv((repeat + 1) * repeat_bytes_, kBlockBytes);
    for (; !Done() && piece_->dense_block < end; ++piece_) {
      const int64_t piece_end = piece_->dense_block + piece_->count;
      const int64_t from = std::max(first, piece_->dense_block);
      // The vendor's example bank_conflict_ub says, and measures, that a block stride of 0 reads
      // once. It measures no other block that is named twice, so those are charged.
      if (!broadcasts_ || from == first) {
        const int64_t count = broadcasts_ ? 1 : std::min(end, piece_end) - from;
        accesses.Add(piece_->block + from - piece_->dense_block, count);
      }
      if (piece_end * kBlockBytes > (repeat + 1) * repeat_bytes_) return;
    }
  }

 private:
  const Footprint::Piece* piece_ = nullptr;
  const Footprint::Piece* last_ = nullptr;
  int64_t repeat_bytes_ = 0;
  bool broadcasts_ = false;
};

}  // namespace

int64_t ExtraTurns(const Footprint& dst, Sources sources, int free_turns) {
  Cursor writer(dst), readers[3];
  int count = 0;
  for (const Footprint* source : sources) {
    if (source != nullptr) readers[count++] = Cursor(*source);
  }
  int64_t extra = 0;
  uint64_t held_back = 0;  // A write whose bank is being read waits for the next repeat.
  for (int64_t repeat = 0; !writer.Done() && (count == 0 || !readers[0].Done()); ++repeat) {
    Accesses reads, writes;
    for (int i = 0; i < count; ++i) readers[i].AddRepeat(repeat, reads);
    writer.AddRepeat(repeat, writes);
    const int collision_turns = (held_back & reads.banks()) != 0 ? 2 : 1;
    extra += std::max({reads.turns(), writes.turns(), collision_turns, free_turns}) - free_turns;
    held_back = (writes.banks() & reads.banks()) != 0 ? writes.banks() : 0;
  }
  return extra;
}

}  // namespace ms_cast_v3::sim
