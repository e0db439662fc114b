// Stand-in for CANN's opdev/op_executor.h.
#pragma once

#include <functional>
#include <list>
#include <string>

#include "opdev/common_types.h"
#include "opdev/op_errno.h"

#pragma GCC visibility push(default)

struct aclOpExecutor {
  aclTensor* AllocTensor(const op::Shape& shape, op::DataType type);
  aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset);
  const aclTensor* ConvertToTensor(const int64_t* values, uint64_t size, op::DataType type);
  uint64_t GetWorkspaceSize() const { return workspace_bytes; }

  // The rest is the simulator's own.
  enum class Mode { kSingleUse, kNeverRepeatable, kRepeatable, kReleased };

  struct Step {
    std::string name;
    std::vector<const aclTensor*> tensors;
    std::function<void()> run;
  };

  uint64_t workspace_bytes = 0;
  Mode mode = Mode::kSingleUse;
  std::vector<Step> steps;
  std::list<aclTensor> tensors;
  std::list<std::vector<int64_t>> launch_arguments;
  std::vector<std::pair<std::shared_ptr<aclStorage>, uint64_t>> workspace_offsets;
  std::vector<const aclStorage*> declared;  // by L2_DFX_PHASE_1: only these can be rebound
};

class UniqueExecutor {
 public:
  explicit UniqueExecutor(const char* name);
  ~UniqueExecutor();
  aclOpExecutor* get() const { return executor_.get(); }
  aclOpExecutor* operator->() { return get(); }
  void ReleaseTo(aclOpExecutor** executor) { *executor = executor_.release(); }

 private:
  std::unique_ptr<aclOpExecutor> executor_;
};

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                                aclrtStream stream);

#pragma GCC visibility pop
