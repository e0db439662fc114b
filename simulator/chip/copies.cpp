// DataCopy, DataCopyPad and the scalar unit's loads and stores.
#include <algorithm>
#include <cstring>

#include "simulator/chip/core.h"

namespace ms_cast_v3::sim {
namespace {

constexpr int64_t kMaxBursts = 4095;

constexpr int64_t kMaxPaddedBytes = (1 << 21) - 1;

int64_t AddressOf(const void* pointer, Type type) {
  const auto address = reinterpret_cast<int64_t>(pointer);
  if (address % BytesOf(type) != 0) Fail("the GM address is not aligned to %s", NameOf(type));
  return address;
}

Core& StartCopy(Pipe pipe, int64_t bytes) {
  Core& core = Core::Calling("DataCopy");
  core.Start(pipe);
  if (bytes % kBlockBytes != 0)
    Fail("%ld bytes are not whole blocks; the chip would drop the rest", bytes);
  RequireRange("the number of blocks", bytes / kBlockBytes, 1, UINT16_MAX);
  return core;
}

Core& StartCopy(Pipe pipe, const Bursts& bursts) {
  Core& core = StartCopy(pipe, bursts.bytes);
  RequireRange("blockCount", bursts.count, 1, kMaxBursts);
  RequireRange("srcStride", bursts.src_gap / kBlockBytes, 0, UINT16_MAX);
  RequireRange("dstStride", bursts.dst_gap / kBlockBytes, 0, UINT16_MAX);
  return core;
}

Core& StartPaddedCopy(Pipe pipe, const Bursts& bursts, Type type) {
  Core& core = Core::Calling("DataCopyPad");
  core.Start(pipe);
  if (!core.spec.padded_copy) Fail("%s has no such instruction", core.spec.soc);
  RequireRange("blockCount", bursts.count, 1, kMaxBursts);
  RequireRange("blockLen", bursts.bytes, 1, kMaxPaddedBytes);
  RequireRange("srcStride", bursts.src_gap, 0, UINT32_MAX);
  RequireRange("dstStride", bursts.dst_gap, 0, UINT32_MAX);
  if (bursts.bytes % BytesOf(type) != 0) Fail("%ld bytes are not whole elements", bursts.bytes);
  return core;
}

// In UB and in the dense array alike, each burst starts a new block.
Footprint BurstFootprint(const char* role, const Local& tensor, int64_t count, int64_t bytes,
                         int64_t gap) {
  Footprint footprint(role, kBlockBytes);
  for (int64_t burst = 0; burst < count; ++burst) {
    footprint.AddBytes(tensor, burst * (RoundUp(bytes, kBlockBytes) + gap), bytes);
  }
  return footprint;
}

void Load(Core& core, const Local& dst, const void* src, const Bursts& bursts,
          const Padding& padding) {
  const int width = BytesOf(dst.type);
  const int64_t address = AddressOf(src, dst.type);
  const int64_t pitch = RoundUp(bursts.bytes + (padding.left + padding.right) * width, kBlockBytes);
  const Footprint to = BurstFootprint("dst", dst, bursts.count, pitch, bursts.dst_gap);
  core.ub.Claim(to);
  uint8_t* dense = core.ub.Temporary(to.dense_bytes());
  if (pitch != bursts.bytes) core.noise.Fill(dense, to.dense_bytes());
  for (int64_t burst = 0; burst < bursts.count; ++burst) {
    uint8_t* data = dense + burst * pitch + padding.left * width;
    core.launch.memory.Read(core, address + burst * (bursts.bytes + bursts.src_gap), bursts.bytes,
                            data);
    if (padding.value == nullptr) continue;
    for (int64_t i = -padding.left; i < padding.right; ++i) {
      std::memcpy(data + (i < 0 ? 0 : bursts.bytes) + i * width, padding.value, width);
    }
  }
  core.ub.Write(to, dense);
  core.timeline.Transfer(Pipe::kMte2, bursts.count * RoundUp(bursts.bytes, kBlockBytes));
}

void Store(Core& core, void* dst, const Local& src, const Bursts& bursts) {
  const int64_t address = AddressOf(dst, src.type);
  const int64_t pitch = RoundUp(bursts.bytes, kBlockBytes);
  const uint8_t* dense =
      core.ub.Read(BurstFootprint("src", src, bursts.count, bursts.bytes, bursts.src_gap));
  for (int64_t burst = 0; burst < bursts.count; ++burst) {
    core.launch.memory.Write(core, address + burst * (bursts.bytes + bursts.dst_gap), bursts.bytes,
                             dense + burst * pitch);
  }
  core.timeline.Transfer(Pipe::kMte3, bursts.count * pitch);
}

Core& StartScalar(const char* call, double CostModel::* cycles) {
  Core& core = Core::During(call);
  core.Start(Pipe::kScalar);
  core.timeline.Issue(core.launch.model.*cycles);
  return core;
}

int64_t ElementAddress(const Core& core, const Local& tensor, int64_t index) {
  const int width = BytesOf(tensor.type);
  RequireRange("the index", index, 0, UINT32_MAX);
  core.queues.RequireInside("the element", tensor, (index + 1) * width);
  if (tensor.address % width != 0) Fail("the tensor is not aligned to %s", NameOf(tensor.type));
  return tensor.address + index * width;
}

}  // namespace

void CopyIn(const Local& dst, const void* src, int64_t bytes) {
  Load(StartCopy(Pipe::kMte2, bytes), dst, src, {1, bytes}, {0, 0, nullptr});
}

void CopyOut(void* dst, const Local& src, int64_t bytes) {
  Store(StartCopy(Pipe::kMte3, bytes), dst, src, {1, bytes});
}

void CopyIn(const Local& dst, const void* src, const Bursts& bursts) {
  Load(StartCopy(Pipe::kMte2, bursts), dst, src, bursts, {0, 0, nullptr});
}

void CopyOut(void* dst, const Local& src, const Bursts& bursts) {
  Store(StartCopy(Pipe::kMte3, bursts), dst, src, bursts);
}

void CopyInPadded(const Local& dst, const void* src, const Bursts& bursts, const Padding& padding) {
  Core& core = StartPaddedCopy(Pipe::kMte2, bursts, dst.type);
  RequireRange("leftPadding", padding.left, 0, kBlockBytes / BytesOf(dst.type));
  RequireRange("rightPadding", padding.right, 0, kBlockBytes / BytesOf(dst.type));
  Load(core, dst, src, bursts, padding);
}

void CopyOutPadded(void* dst, const Local& src, const Bursts& bursts) {
  Store(StartPaddedCopy(Pipe::kMte3, bursts, src.type), dst, src, bursts);
}

void LoadLocal(const Local& tensor, int64_t index, void* value) {
  Core& core = StartScalar("GetValue", &CostModel::instruction_cycles);
  core.ub.ReadElement("the block", ElementAddress(core, tensor, index), BytesOf(tensor.type),
                      value);
}

void StoreLocal(const Local& tensor, int64_t index, const void* value) {
  Core& core = StartScalar("SetValue", &CostModel::instruction_cycles);
  core.ub.WriteElement(ElementAddress(core, tensor, index), BytesOf(tensor.type), value);
}

void LoadGlobal(const void* address, Type type, void* value) {
  Core& core = StartScalar("GetValue", &CostModel::global_access_cycles);
  core.launch.memory.Read(core, AddressOf(address, type), BytesOf(type),
                          static_cast<uint8_t*>(value));
}

void StoreGlobal(void* address, Type type, const void* value) {
  Core& core = StartScalar("SetValue", &CostModel::global_access_cycles);
  core.launch.memory.Write(core, AddressOf(address, type), BytesOf(type),
                           static_cast<const uint8_t*>(value));
}

void FlushCache(const void* address, bool entire_cache) {
  GlobalMemory& memory = Core::Calling("DataCacheCleanAndInvalid").launch.memory;
  if (entire_cache) {
    memory.FlushAll(reinterpret_cast<int64_t>(address));
  } else {
    memory.FlushLine(reinterpret_cast<int64_t>(address));
  }
}

}  // namespace ms_cast_v3::sim
