// What every vector instruction does: check its operands, fetch them, store the result.
#pragma once

#include <algorithm>

#include "simulator/chip/core.h"
#include "simulator/chip/lanes.h"

namespace ms_cast_v3::sim {

// Whether a call sets the vector mask for itself, or runs under the one it finds.
enum class Mask { kOwn, kInherited };

inline Core& StartVector(const char* call, Mask mask = Mask::kOwn) {
  Core& core = Core::Calling(call);
  core.Start(Pipe::kVector);
  if (mask == Mask::kInherited) core.RequireMask();
  core.mask_lost = false;
  return core;
}

// A source's lanes. A scalar is the same chunk of lanes everywhere.
struct LaneArray {
  const uint8_t* data = nullptr;
  int step = 0;
  std::optional<Footprint> footprint = {};

  const Footprint* from() const { return footprint ? &*footprint : nullptr; }
  const uint8_t* At(int64_t lane) const { return data + lane * step; }
};

// An instruction that computes each lane of its result from the same lane of its sources.
class LaneWise {
 public:
  // `widest` is the size of the widest operand's lanes, which sets the lanes in a repeat.
  LaneWise(Core& core, const Extent& extent, int widest)
      : core_(core),
        extent_(extent),
        widest_(widest),
        lanes_(extent.form == Extent::kCount ? extent.lanes
                                             : extent.repeats * kRepeatBytes / widest) {}

  int64_t lanes() const { return lanes_; }
  int64_t repeats() const { return CeilDiv(lanes_ * widest_, kRepeatBytes); }

  Footprint Place(const char* role, const Operand& operand, int min_block_stride = 0) const {
    RequireRange("a block stride", operand.block_stride, min_block_stride, UINT8_MAX);
    RequireRange("a repeat stride", operand.repeat_stride, 0, UINT8_MAX);
    return Footprint::Of(role, operand, extent_, widest_);
  }

  Footprint Claim(const Operand& dst) const {
    Footprint footprint = Place("dst", dst, 1);
    core_.ub.Claim(footprint);
    return footprint;
  }

  LaneArray Fetch(const char* role, const Source& source, const Footprint& dst) const {
    const int width = BytesOf(source.operand.tensor.type);
    if (source.scalar == nullptr) {
      Footprint footprint = Place(role, source.operand);
      dst.RequireSafeSource(footprint);
      return {core_.ub.Read(footprint), width, std::move(footprint)};
    }
    uint8_t* chunk = core_.ub.Temporary(kChunkLanes * width);
    WithWidth(width, [&](auto word) {
      std::memcpy(&word, source.scalar, sizeof word);
      std::fill_n(reinterpret_cast<decltype(word)*>(chunk), std::min<int64_t>(lanes_, kChunkLanes),
                  word);
    });
    return {chunk, 0};
  }

  // Calls compute(lanes, first lane, dense result) for each chunk, then stores the result.
  template <typename Compute>
  void Store(const Footprint& dst, Compute compute) const {
    uint8_t* result = core_.ub.Temporary(dst.dense_bytes());
    for (int64_t first = 0; first < lanes_; first += kChunkLanes) {
      const int count = static_cast<int>(std::min<int64_t>(kChunkLanes, lanes_ - first));
      compute(Lanes(core_.spec, core_.noise, count), first, result);
    }
    core_.ub.Write(dst, result);
  }

 private:
  Core& core_;
  const Extent extent_;
  const int widest_;
  const int64_t lanes_;
};

}  // namespace ms_cast_v3::sim
