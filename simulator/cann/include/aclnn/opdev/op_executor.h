// Stand-in for CANN's opdev/op_executor.h.
#pragma once

#include <functional>
#include <list>
#include <string>

#include "opdev/common_types.h"
#include "opdev/op_errno.h"

#pragma GCC visibility push(default)

namespace op::internal {
struct CacheEntry;
}

struct aclOpExecutor {
  aclOpExecutor();
  aclOpExecutor(aclOpExecutor&&) = default;
  virtual ~aclOpExecutor();
  static void* operator new(size_t bytes) noexcept;
  static void operator delete(void* address);

  aclTensor* AllocTensor(const op::Shape& shape, op::DataType type);
  aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset);
  const aclTensor* ConvertToTensor(const int64_t* values, uint64_t size, op::DataType type);
  uint64_t GetWorkspaceSize() const { return workspace_bytes; }
  bool IsRepeatable() const { return mode == Mode::kRepeatable; }
  void DeleteCache() { cache_entry.reset(); }

  // The rest is the simulator's own.
  enum class Mode {
    kSingleUse,
    kNeverRepeatable,  // It has a step on the AI CPU, so it is not cached either.
    kRepeatable,
    kReplay,  // It came from the cache.
    kReleased,
  };

  struct Step {
    std::string name;
    std::vector<const aclTensor*> tensors;
    std::function<void()> run;
    std::function<void()> count = {};  // if not one launch over `tensors`
  };

  // Returns the offset.
  uint64_t Reserve(uint64_t bytes);

  uint64_t workspace_bytes = 0;
  Mode mode = Mode::kSingleUse;
  std::vector<Step> steps;
  std::list<aclTensor> tensors;
  std::list<std::vector<int64_t>> launch_arguments;
  std::vector<std::pair<std::shared_ptr<aclStorage>, uint64_t>> workspace_offsets;
  std::vector<const aclStorage*> declared;  // by L2_DFX_PHASE_1: only these can be rebound
  bool pooled = false;                      // planned after InitHugeMemThreadLocal

  // Where a single use leaves its launches for later calls, or where a replay finds them.
  std::shared_ptr<op::internal::CacheEntry> cache_entry;
  std::vector<std::shared_ptr<aclStorage>> arguments;  // L2_DFX_PHASE_1's tensors, in order
  std::vector<void*> addresses;                        // what a replay puts in their place
};

class UniqueExecutor {
 public:
  explicit UniqueExecutor(const char* name);
  ~UniqueExecutor();
  aclOpExecutor* get() const { return executor_.get(); }
  aclOpExecutor* operator->() { return get(); }
  void ReleaseTo(aclOpExecutor** executor);

 private:
  std::unique_ptr<aclOpExecutor> executor_;
};

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                                aclrtStream stream);

#pragma GCC visibility pop
