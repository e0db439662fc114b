// The vector instructions that rearrange lanes without looking at their values.
#include "simulator/chip/vector_instruction.h"

namespace ms_cast_v3::sim {
namespace {

constexpr int kTransposeRepeatBytes = 512;
constexpr int kTransposeRepeatCycles = 2;
// Gather's documented rate, the slowest of any instruction here. The 4-D Transpose has none.
constexpr int kSlowLanesPerCycle = 5;

constexpr TypeSet kTransposedTypes{Type::kInt8,  Type::kUint8,  Type::kInt16, Type::kUint16,
                                   Type::kInt32, Type::kUint32, Type::kHalf,  Type::kFloat};

// Transposes `matrices` dense matrices, lying one after another.
void TransposeMatrices(int width, uint8_t* dst, const uint8_t* src, int64_t matrices, int64_t rows,
                       int64_t columns) {
  WithWidth(width, [=](auto word) {
    auto* to = reinterpret_cast<decltype(word)*>(dst);
    const auto* from = reinterpret_cast<const decltype(word)*>(src);
    for (int64_t matrix = 0; matrix < matrices; ++matrix, from += rows * columns) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = 0; row < rows; ++row) *to++ = from[row * columns + column];
      }
    }
  });
}

Footprint ListFootprint(const char* role, const BlockList& list, int64_t repeats) {
  RequireRange("a repeat stride", list.repeat_stride, 0, UINT16_MAX);
  // 8-bit lanes use half of each block.
  const uint32_t half_block = list.high_half ? 0xFFFF0000 : 0x0000FFFF;
  const uint32_t bytes = BytesOf(list.blocks[0].type) == 1 ? half_block : Footprint::kWholeBlock;
  Footprint footprint(role, kTransposeRepeatBytes);
  // A lone repeat adds its stride first.
  const int64_t first = repeats == 1 ? 1 : 0;
  for (int64_t repeat = first; repeat < first + repeats; ++repeat) {
    for (const Local& block : list.blocks) {
      footprint.AddBlocks(block, repeat * list.repeat_stride * kBlockBytes, 1, bytes);
    }
  }
  return footprint;
}

}  // namespace

uint64_t GatherMask(const Local& dst, const Operand& src, int64_t pattern, bool counter_mode,
                    int64_t mask, int64_t repeats) {
  Core& core = StartVector("GatherMask");
  core.RequireType(dst.type, kLaneTypes);
  RequireRange("the pattern", pattern, 1, core.spec.is_310p ? 6 : 7);
  RequireRange("the number of repeats", repeats, 1, core.spec.is_310p ? UINT8_MAX : UINT16_MAX);
  RequireRange("a block stride", src.block_stride, 0, UINT8_MAX);
  RequireRange("a repeat stride", src.repeat_stride, 0, UINT16_MAX);
  const int width = BytesOf(dst.type);
  const int64_t period = pattern <= 2 ? 2 : pattern <= 6 ? 4 : 1;
  const int64_t phase = pattern <= 2 ? pattern - 1 : pattern <= 6 ? pattern - 3 : 0;

  Extent extent{Extent::kLeadingLanes, kRepeatBytes / width, repeats};
  if (counter_mode) {
    RequireRange("the mask", mask, 1, UINT32_MAX);
    if (repeats != 1 || src.block_stride != 1 || src.repeat_stride != 8) {
      Fail("the chips agree on counter mode only for one repeat with strides 1 and 8");
    }
    extent = {Extent::kCount, mask};
  }
  const int64_t lanes = counter_mode ? mask : repeats * extent.lanes;
  const int64_t kept = (lanes + period - 1 - phase) / period;
  repeats = CeilDiv(lanes * width, kRepeatBytes);

  // What a partial last repeat leaves after the kept lanes is unspecified.
  const int64_t repeat_bytes = kRepeatBytes / period;
  const Footprint to = Footprint::Dense("dst", dst, repeats * repeat_bytes, repeat_bytes);
  const Footprint from = Footprint::Of("src0", src, extent, width);
  to.RequireSafeSource(from);
  core.ub.Claim(to);
  const uint8_t* source = core.ub.Read(from);
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  WithWidth(width, [=](auto word) {
    auto* packed = reinterpret_cast<decltype(word)*>(result);
    const auto* spread = reinterpret_cast<const decltype(word)*>(source) + phase;
    for (int64_t i = 0; i < kept; ++i) packed[i] = spread[i * period];
  });
  core.noise.Fill(result + kept * width, to.dense_bytes() - kept * width);
  core.ub.Write(to, result);
  core.ChargeVector(repeats, 2 * repeats);
  return kept;
}

void Gather(const Local& dst, const Local& src, const Local& offsets, int64_t base, int64_t count) {
  Core& core = StartVector("Gather");
  core.RequireType(dst.type, kLaneTypes);
  const int width = BytesOf(dst.type);
  // The count form keeps its whole repeats in a uint8_t.
  RequireRange("the count", count, 1, (UINT8_MAX + 1) * kRepeatBytes / width - 1);
  RequireRange("srcBaseAddr", base, 0, UINT32_MAX);
  const Footprint to = Footprint::Dense("dst", dst, count * width);
  const Footprint offsets_at = Footprint::Dense("srcOffset", offsets, count * sizeof(uint32_t));
  to.RequireApart(offsets_at);
  core.ub.Claim(to);
  const auto* offset = reinterpret_cast<const uint32_t*>(core.ub.Read(offsets_at));

  // Which bytes of each block are read: the rest of src need not hold values.
  std::vector<uint32_t> wanted;
  core.queues.RequireInside("src", src, base + *std::max_element(offset, offset + count) + width);
  wanted.resize(CeilDiv(src.end - src.address, kBlockBytes));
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
  const int64_t repeats = CeilDiv(count * width, kRepeatBytes);
  core.ChargeVector(repeats, repeats * CeilDiv(kRepeatBytes / width, kSlowLanesPerCycle));
}

void TransposeSquare(const Local& dst, const Local& src) {
  Core& core = StartVector("Transpose");
  core.RequireType(dst.type, {Type::kInt16, Type::kUint16, Type::kHalf});
  const Footprint to = Footprint::Dense("dst", dst, kTransposeRepeatBytes, kTransposeRepeatBytes);
  const Footprint from = Footprint::Dense("src", src, kTransposeRepeatBytes, kTransposeRepeatBytes);
  to.RequireSafeSource(from);
  core.ub.Claim(to);
  uint8_t* result = core.ub.Temporary(kTransposeRepeatBytes);
  TransposeMatrices(2, result, core.ub.Read(from), 1, 16, 16);
  core.ub.Write(to, result);
  core.ChargeVector(kTransposeRepeatBytes / kRepeatBytes, kTransposeRepeatCycles);
}

void TransposeImages(const Local& dst, const Local& src, const Local& work, int64_t images,
                     int64_t channels, int64_t pixels, bool to_channels_last) {
  constexpr int64_t kMaxAxis = 4095;
  Core& core = StartVector("Transpose");
  core.RequireType(dst.type, kTransposedTypes);
  const int width = BytesOf(dst.type);
  RequireRange("nSize", images, 1, UINT16_MAX);
  RequireRange("cSize", channels, 1, kMaxAxis);
  RequireRange("hSize * wSize", pixels, 1, kMaxAxis);
  if (pixels * width % kBlockBytes != 0) Fail("hSize * wSize elements are not whole blocks");
  const int64_t lanes = images * channels * pixels;
  const Footprint to = Footprint::Dense("dst", dst, lanes * width);
  const Footprint from = Footprint::Dense("src", src, lanes * width);
  to.RequireApart(from);
  core.ub.Claim(to);
  if (!core.spec.is_310p) {
    const int64_t tiles = to_channels_last ? channels + 2 : 2 * channels + 1;
    const Footprint scratch =
        Footprint::Dense("sharedTmpBuffer", work, tiles * (width == 1 ? 32 : 16) * kBlockBytes);
    scratch.RequireApart(to);
    scratch.RequireApart(from);
    core.ub.Claim(scratch);
    Scramble(core, scratch);
  }
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  TransposeMatrices(width, result, core.ub.Read(from), images, to_channels_last ? channels : pixels,
                    to_channels_last ? pixels : channels);
  core.ub.Write(to, result);
  core.ChargeVector(images * CeilDiv(channels * pixels * width, kRepeatBytes),
                    CeilDiv(lanes, kSlowLanesPerCycle));
}

void TransposeBlocks(const BlockList& dst, const BlockList& src, int64_t repeats) {
  constexpr int kBlocks = 16;
  Core& core = StartVector("TransDataTo5HD");
  core.RequireType(dst.blocks[0].type, kTransposedTypes);
  const int width = BytesOf(dst.blocks[0].type);
  RequireRange("the number of repeats", repeats, 0, UINT8_MAX);
  for (int i = 0; i < kBlocks; ++i) {
    for (int j = 0; j < i; ++j) {
      if (dst.blocks[i].address == dst.blocks[j].address) Fail("dstList names a block twice");
    }
  }
  const Footprint to = ListFootprint("dstList", dst, repeats);
  const Footprint from = ListFootprint("srcList", src, repeats);
  to.RequireSafeSource(from);
  core.ub.Claim(to);
  const uint8_t* source = core.ub.Read(from);
  uint8_t* result = core.ub.Temporary(to.dense_bytes());
  if (width > 1) {
    TransposeMatrices(width, result, source, repeats, kBlocks, kBlockBytes / width);
  } else {
    for (int64_t block = 0; block < repeats * kBlocks; ++block) {
      const int64_t column = block % kBlocks;
      const uint8_t* rows = source + (block - column) * kBlockBytes + src.high_half * kBlocks;
      uint8_t* lanes = result + block * kBlockBytes + dst.high_half * kBlocks;
      for (int row = 0; row < kBlocks; ++row) lanes[row] = rows[row * kBlockBytes + column];
    }
  }
  core.ub.Write(to, result);
  core.ChargeVector(repeats * kTransposeRepeatBytes / kRepeatBytes,
                    repeats * kTransposeRepeatCycles);
}

}  // namespace ms_cast_v3::sim
