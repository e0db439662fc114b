#include "simulator/chip/global_memory.h"

#include <algorithm>
#include <cstring>

#include "simulator/chip/core.h"

namespace ms_cast_v3::sim {
namespace {

bool Holds(const Region& region, int64_t start, int64_t end) {
  return region.start <= start && end <= region.end;
}

// DMA cannot fetch less than a block, so an input shorter than one may be read by its own blocks.
bool MayRead(const Region& region, int64_t start, int64_t end) {
  const int64_t size = region.end - region.start;
  if (size == 0 || size >= kBlockBytes) return Holds(region, start, end);
  return region.start / kBlockBytes * kBlockBytes <= start &&
         end <= RoundUp(region.end, kBlockBytes) && start < region.end && region.start < end;
}

}  // namespace

void GlobalMemory::Log::Add(const Core& core, int64_t start, int64_t end) {
  by_start_.emplace(start, Access{end, core.index, core.pipes.pipe(), core.pipes.current()});
  longest_ = std::max(longest_, end - start);
}

template <typename Visit>
void GlobalMemory::Log::ForEachWithin(int64_t start, int64_t end, Visit visit) const {
  for (auto entry = by_start_.upper_bound(start - longest_);
       entry != by_start_.end() && entry->first < end; ++entry) {
    if (entry->second.end > start) visit(std::max(start, entry->first), entry->second);
  }
}

std::string GlobalMemory::Describe(int64_t address) const {
  const auto distance = [address](const Region& region) {
    return std::max({region.start - address, address - region.end + 1, int64_t{0}});
  };
  const Region& nearest = *std::min_element(
      regions_.begin(), regions_.end(),
      [&](const Region& a, const Region& b) { return distance(a) < distance(b); });
  return "byte " + std::to_string(address - nearest.start) + " of " + nearest.name + " (" +
         std::to_string(nearest.end - nearest.start) + " bytes)";
}

void GlobalMemory::RequireOrdered(const Core& core, const Log& log, int64_t start, int64_t end,
                                  const char* access, const char* earlier_access) const {
  log.ForEachWithin(start, end, [&](int64_t address, const Access& earlier) {
    if (earlier.core != core.index) {
      Fail("%s %s, which core %d may be %s", access, Describe(address).c_str(), earlier.core,
           earlier_access);
    }
    if (!core.pipes.HasFinished(earlier.pipe, earlier.id)) {
      core.pipes.FailUnordered(access, Describe(address), earlier.pipe, earlier.id, earlier_access);
    }
  });
}

void GlobalMemory::FlushLine(int64_t address) {
  const int64_t line = address / kLineBytes;
  dirty_lines_.erase(line);
  fresh_.emplace_back(line * kLineBytes, (line + 1) * kLineBytes);
}

void GlobalMemory::FlushAll(int64_t address) {
  dirty_lines_.clear();
  for (const Region& region : regions_) {
    if (Holds(region, address, address + 1)) fresh_.emplace_back(region.start, region.end);
  }
}

void GlobalMemory::RequireFresh(int64_t address) const {
  for (const auto& [start, end] : fresh_) {
    if (start <= address && address < end) return;
  }
  Fail(
      "the data cache may hold an old copy of %s; call DataCacheCleanAndInvalid on that tensor "
      "first",
      Describe(address).c_str());
}

// A cache writes back whole lines at a time of its own choosing, undoing what others wrote there.
void GlobalMemory::RequireOwnLines(const Core& core, int64_t start, int64_t end) const {
  const bool scalar = core.pipes.pipe() == Pipe::kScalar;
  writes_.ForEachWithin(start / kLineBytes * kLineBytes, RoundUp(end, kLineBytes),
                        [&](int64_t address, const Access& earlier) {
                          if (earlier.core != core.index) {
                            Fail("writes the 64-byte line of %s, which core %d also writes",
                                 Describe(address).c_str(), earlier.core);
                          }
                          if (scalar != (earlier.pipe == Pipe::kScalar)) {
                            Fail("the 64-byte line of %s is written by both a scalar store and DMA",
                                 Describe(address).c_str());
                          }
                        });
}

void GlobalMemory::Read(Core& core, int64_t address, int64_t bytes, uint8_t* to) {
  const int64_t end = address + bytes;
  const bool scalar = core.pipes.pipe() == Pipe::kScalar;
  auto region = std::find_if(regions_.begin(), regions_.end(),
                             [&](const Region& r) { return Holds(r, address, end); });
  if (region == regions_.end() && !scalar) {
    region = std::find_if(regions_.begin(), regions_.end(),
                          [&](const Region& r) { return MayRead(r, address, end); });
    core.noise.Fill(to, bytes);
  }
  if (region == regions_.end()) {
    Fail("reads outside its tensor: %ld bytes from %s", bytes, Describe(address).c_str());
  }
  if (scalar) RequireFresh(address);
  const int64_t first = std::max(address, region->start);
  const int64_t last = std::min(end, region->end);
  if (std::any_of(regions_.begin(), regions_.end(),
                  [&](const Region& r) { return r.writable && r.start < last && first < r.end; })) {
    RequireOrdered(core, writes_, first, last, "reads", "writing");
    writes_.ForEachWithin(first, last, [&](int64_t shared, const Access& earlier) {
      if (scalar == (earlier.pipe == Pipe::kScalar)) return;
      Fail("may read a stale %s, since DMA bypasses the data cache", Describe(shared).c_str());
    });
    reads_.Add(core, first, last);
  }
  std::memcpy(to + (first - address), reinterpret_cast<const void*>(first), last - first);
  core.cost.bytes_read += bytes;
}

void GlobalMemory::Write(Core& core, int64_t address, int64_t bytes, const uint8_t* from) {
  const int64_t end = address + bytes;
  if (std::none_of(regions_.begin(), regions_.end(),
                   [&](const Region& r) { return r.writable && Holds(r, address, end); })) {
    Fail("writes outside the output: %ld bytes from %s", bytes, Describe(address).c_str());
  }
  RequireOwnLines(core, address, end);
  // DMA writes whole blocks, with what it found in the rest of them.
  RequireOrdered(core, writes_, address / kBlockBytes * kBlockBytes, RoundUp(end, kBlockBytes),
                 "writes the block of", "writing");
  RequireOrdered(core, reads_, address, end, "writes", "reading");
  if (core.pipes.pipe() == Pipe::kScalar) {
    if (storing_core_ >= 0 && storing_core_ != core.index) {
      Fail("only one core may make scalar stores to GM, and core %d has", storing_core_);
    }
    RequireFresh(address);
    storing_core_ = core.index;
    dirty_lines_.insert(address / kLineBytes);
  }
  writes_.Add(core, address, end);
  std::memcpy(reinterpret_cast<void*>(address), from, bytes);
  core.cost.bytes_written += bytes;
}

void GlobalMemory::RequireFlushed() const {
  if (dirty_lines_.empty()) return;
  Fail(
      "the line at %s is still in the data cache when the kernel ends; call "
      "DataCacheCleanAndInvalid",
      Describe(*dirty_lines_.begin() * kLineBytes).c_str());
}

}  // namespace ms_cast_v3::sim
