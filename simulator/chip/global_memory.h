// The tensors of one launch, and every core's accesses to them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "simulator/chip/pipes.h"

namespace ms_cast_v3::sim {

class Core;

struct Region {
  std::string name;
  int64_t start;
  int64_t end;
  bool writable;
};

// Every access is made by the core's current instruction: DMA, or scalar through the data cache.
class GlobalMemory {
 public:
  explicit GlobalMemory(std::vector<Region> regions) : regions_(std::move(regions)) {}

  void Read(Core& core, int64_t address, int64_t bytes, uint8_t* to);
  void Write(Core& core, int64_t address, int64_t bytes, const uint8_t* from);

  // A core's data cache may hold any line from an earlier kernel, until the core invalidates it.
  void StartCore() { fresh_.clear(); }
  void FlushLine(int64_t address);
  // Vouches only for the tensor at that address, so that no access depends on another's flush.
  void FlushAll(int64_t address);
  void RequireFlushed() const;

 private:
  struct Access {
    int64_t end;
    int core;
    Pipe pipe;
    InstructionId id;
  };

  class Log {
   public:
    void Add(const Core& core, int64_t start, int64_t end);
    // Calls visit(first shared byte, access) for each access that meets [start, end).
    template <typename Visit>
    void ForEachWithin(int64_t start, int64_t end, Visit visit) const;

   private:
    std::multimap<int64_t, Access> by_start_;
    int64_t longest_ = 0;
  };

  std::string Describe(int64_t address) const;
  void RequireOrdered(const Core& core, const Log& log, int64_t start, int64_t end,
                      const char* access, const char* earlier_access) const;
  void RequireFresh(int64_t address) const;
  void RequireOwnLines(const Core& core, int64_t start, int64_t end) const;

  const std::vector<Region> regions_;
  Log reads_;
  Log writes_;
  std::set<int64_t> dirty_lines_;
  std::vector<std::pair<int64_t, int64_t>> fresh_;  // Start and end of what was invalidated.
  int storing_core_ = -1;
};

}  // namespace ms_cast_v3::sim
