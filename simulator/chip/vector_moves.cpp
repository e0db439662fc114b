// The vector instructions that rearrange lanes without looking at their values.
#include "simulator/chip/vector_instruction.h"

namespace ms_cast_v3::sim {
namespace {

constexpr int kMatrixRows = 16;
constexpr int kMatrixBytes = kMatrixRows * kBlockBytes;
constexpr int kGatheredLanesPerCycle = 5;

Footprint ListFootprint(const char* role, const BlockList& list, Type type, int64_t repeats) {
  RequireRange("a repeat stride", list.repeat_stride, 0, UINT16_MAX);
  Local rows[kMatrixRows];
  for (int row = 0; row < kMatrixRows; ++row) {
    rows[row] = Core::Current().queues.TensorAt(static_cast<int64_t>(list.addresses[row]), type);
  }
  Footprint footprint(role, kMatrixBytes);
  // A lone repeat adds its stride first.
  const int64_t first = repeats == 1 ? 1 : 0;
  for (int64_t repeat = first; repeat < first + repeats; ++repeat) {
    for (const Local& row : rows)
      footprint.AddBlocks(row, repeat * list.repeat_stride * kBlockBytes, 1);
  }
  return footprint;
}

}  // namespace

uint64_t GatherMask(const Local& dst, const Operand& src, int64_t pattern, bool counter_mode,
                    int64_t repeats) {
  Core& core = StartVector("GatherMask");
  core.RequireType(dst.type, kLaneTypes);
  if (counter_mode) Fail("the counter mode differs between the chips, and is not simulated");
  RequireRange("the pattern", pattern, 1, core.spec.gather_every_lane ? 7 : 6);
  RequireRange("the number of repeats", repeats, 1, core.spec.gather_mask_field);
  RequireRange("a block stride", src.block_stride, 0, UINT8_MAX);
  RequireRange("a repeat stride", src.repeat_stride, 0, core.spec.gather_mask_field);
  const int width = BytesOf(dst.type);
  const int64_t period = pattern <= 2 ? 2 : pattern <= 6 ? 4 : 1;
  const int64_t phase = pattern <= 2 ? pattern - 1 : pattern <= 6 ? pattern - 3 : 0;
  const int64_t repeat_bytes = kRepeatBytes / period;
  const int64_t kept = repeats * repeat_bytes / width;

  const Footprint to = Footprint::Dense("dst", dst, kept * width, repeat_bytes);
  const Footprint from =
      Footprint::Of("src0", src, {Extent::kRepeats, kRepeatBytes / width, repeats}, width);
  to.RequireSafeSource(from);
  core.ub.Claim(to);
  const uint8_t* source = core.ub.Read(from);
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  WithWidth(width, [=](auto word) {
    auto* packed = reinterpret_cast<decltype(word)*>(result);
    const auto* spread = reinterpret_cast<const decltype(word)*>(source) + phase;
    for (int64_t i = 0; i < kept; ++i) packed[i] = spread[i * period];
  });
  core.ub.Write(to, result);
  core.ChargeVector(repeats, 2, to, {&from});
  core.mask_lost = true;
  return kept;
}

void ResetMask() {
  Core& core = Core::Current();
  core.timeline.IssueInstruction();
  core.mask_lost = false;
}

void Gather(const Local& dst, const Local& src, const Local& offsets, int64_t base, int64_t count) {
  Core& core = StartVector("Gather");
  core.RequireType(dst.type, kLaneTypes);
  const int width = BytesOf(dst.type);
  // The count form keeps its whole repeats in a uint8_t.
  RequireRange("the count", count, 1, (UINT8_MAX + 1) * kRepeatBytes / width - 1);
  RequireRange("srcBaseAddr", base, 0, UINT32_MAX);
  // The vendor's checker measures src as if it were read with a repeat stride of one block.
  const int64_t whole_repeats = count * width / kRepeatBytes;
  core.queues.RequireInside(
      "src, by the vendor's check,", src,
      whole_repeats == 0 ? count * width : kRepeatBytes + (whole_repeats - 1) * kBlockBytes);
  const Footprint to = Footprint::Dense("dst", dst, count * width);
  const Footprint offsets_at = Footprint::Dense("srcOffset", offsets, count * sizeof(uint32_t));
  to.RequireApart(offsets_at);
  core.ub.Claim(to);
  const auto* offset = reinterpret_cast<const uint32_t*>(core.ub.Read(offsets_at));

  core.queues.RequireInside("src", src, base + *std::max_element(offset, offset + count) + width);
  // Which bytes of each block are read: the rest of src need not hold values.
  std::vector<uint32_t> wanted(CeilDiv(src.end - src.address, kBlockBytes));
  for (int64_t i = 0; i < count; ++i) {
    const int64_t byte = base + offset[i];
    if ((byte & (width - 1)) != 0) Fail("the offset %ld is not aligned to an element", byte);
    wanted[byte / kBlockBytes] |= ((1U << width) - 1) << byte % kBlockBytes;
  }
  while (wanted.back() == 0) wanted.pop_back();
  Footprint from("src", kRepeatBytes);
  for (size_t block = 0; block < wanted.size(); ++block) {
    from.AddBlocks(src, block * kBlockBytes, 1, wanted[block]);
  }
  to.RequireApart(from);
  const uint8_t* source = core.ub.Read(from) + base;
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  WithWidth(width, [=](auto word) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(result + i * sizeof word, source + offset[i], sizeof word);
    }
  });
  core.ub.Write(to, result);
  // At this rate, conflicts among its reads would not show.
  core.ChargeVector(CeilDiv(count * width, kRepeatBytes),
                    CeilDiv(kRepeatBytes / width, kGatheredLanesPerCycle), to, {});
}

void TransposeBlocks(Type type, const BlockList& dst, const BlockList& src, int64_t repeats) {
  Core& core = StartVector("TransDataTo5HD", Mask::kInherited);
  if (BytesOf(type) == 1) Fail("8-bit lanes are not simulated");
  core.RequireType(
      type, {Type::kInt16, Type::kUint16, Type::kInt32, Type::kUint32, Type::kHalf, Type::kFloat});
  RequireRange("the number of repeats", repeats, 0, UINT8_MAX);
  for (int row = 0; row < kMatrixRows; ++row) {
    if (std::count(dst.addresses, dst.addresses + row, dst.addresses[row]) != 0)
      Fail("dstList names a block twice");
  }
  const Footprint to = ListFootprint("dstList", dst, type, repeats);
  const Footprint from = ListFootprint("srcList", src, type, repeats);
  to.RequireSafeSource(from);
  core.ub.Claim(to);
  const uint8_t* source = core.ub.Read(from);
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  WithWidth(BytesOf(type), [=](auto word) {
    constexpr int kColumns = kBlockBytes / sizeof word;
    auto* lane = reinterpret_cast<decltype(word)*>(result);
    const auto* matrix = reinterpret_cast<const decltype(word)*>(source);
    for (int64_t repeat = 0; repeat < repeats; ++repeat, matrix += kMatrixRows * kColumns) {
      for (int column = 0; column < kColumns; ++column) {
        for (int row = 0; row < kMatrixRows; ++row) *lane++ = matrix[row * kColumns + column];
      }
    }
  });
  core.ub.Write(to, result);
  core.ChargeVector(repeats * kMatrixBytes / kRepeatBytes, 1, to, {&from});
}

}  // namespace ms_cast_v3::sim
