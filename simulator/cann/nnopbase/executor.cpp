// Stand-in for CANN's composite executor. Where CANN would crash or corrupt memory, it records a
// violation.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

#include "cache.h"
#include "opdev/op_log.h"
#include "simulator/cann/runtime/counting.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/cann/runtime/elements.h"
#include "simulator/chip/violation.h"

using namespace ms_cast_v3::sim;
using Mode = aclOpExecutor::Mode;
using Owner = aclStorage::Owner;

namespace {

constexpr uint64_t kWorkspaceAlignment = 512;
constexpr uint64_t kWorkspaceSlack = 32;
constexpr size_t kRememberedExecutors = 4096;

// Keeps the emptied executor a while, so that a second use is seen and not a use of its successor.
void Release(aclOpExecutor* executor) {
  static auto& lock = *new std::mutex;
  static auto& released = *new std::deque<std::unique_ptr<aclOpExecutor>>;
  executor->~aclOpExecutor();
  ::new (executor) aclOpExecutor;
  executor->mode = Mode::kReleased;
  const std::lock_guard<std::mutex> guard(lock);
  released.emplace_back(executor);
  if (released.size() > kRememberedExecutors) released.pop_front();
}

aclnnStatus Violate(const std::string& message) {
  RecordViolation(message);
  return ACLNN_ERR_RUNTIME_ERROR;
}

void CheckBounds(const aclTensor* tensor) {
  const aclStorage& storage = *tensor->storage;
  if (tensor->IsEmpty()) return;
  int64_t first = tensor->GetViewOffset();
  int64_t last = first;
  for (size_t axis = 0; axis < tensor->GetViewShape().GetDimNum(); ++axis) {
    const int64_t reach =
        tensor->GetViewStrides()[axis] * (tensor->GetViewShape().GetDim(axis) - 1);
    (reach < 0 ? first : last) += reach;
  }
  const size_t end = (last + 1) * SizeOf(tensor->GetDataType());
  if (first < 0 || end > storage.bytes) throw Violation("a tensor reaches outside its storage");
  if (storage.owner != Owner::kLaunchArguments && !IsDeviceMemory(storage.address, end)) {
    throw Violation("a tensor is not in device memory");
  }
}

aclnnStatus Run(char* workspace, uint64_t workspace_size, const aclOpExecutor& executor) {
  if (workspace_size < executor.workspace_bytes) return Violate("the workspace is too small");
  if (executor.workspace_bytes > 0 && !IsDeviceMemory(workspace, executor.workspace_bytes)) {
    return Violate("the workspace is not in device memory");
  }
  for (const auto& [storage, offset] : executor.workspace_offsets) {
    storage->address = workspace + offset;
    if (!OnlyCounts()) Poison(storage->address, storage->bytes);
  }
  for (const aclOpExecutor::Step& step : executor.steps) {
    Trace(step.name);
    step.count ? step.count() : Count(LaunchOf(step.name, step.tensors));
    try {
      std::for_each(step.tensors.begin(), step.tensors.end(), CheckBounds);
      if (!OnlyCounts()) step.run();
    } catch (const std::exception& error) {
      return Violate(step.name + ": " + error.what());
    }
  }
  return ACLNN_SUCCESS;
}

aclnnStatus RunPlanned(char* workspace, uint64_t workspace_size, const aclOpExecutor& executor) {
  for (const aclOpExecutor::Step& step : executor.steps) {
    for (const aclTensor* tensor : step.tensors) {
      if (!tensor->storage->destroyed) continue;
      return Violate(step.name + ": a tensor was destroyed before its executor ran");
    }
  }
  return Run(workspace, workspace_size, executor);
}

// A replay needs no aclTensor, and does not notice when one is given another address.
aclnnStatus RunReplay(char* workspace, uint64_t workspace_size, const aclOpExecutor& replay) {
  const std::lock_guard<std::mutex> guard(replay.cache_entry->lock);
  const aclOpExecutor& recorded = *replay.cache_entry->recorded;
  std::vector<void*> addresses = replay.addresses;
  if (addresses.size() < recorded.arguments.size()) return Violate("a replay lacks an address");
  const auto exchange = [&](size_t i) { std::swap(recorded.arguments[i]->address, addresses[i]); };
  for (size_t i = recorded.arguments.size(); i-- > 0;) exchange(i);
  const aclnnStatus status = Run(workspace, workspace_size, recorded);
  for (size_t i = 0; i < recorded.arguments.size(); ++i) exchange(i);
  return status;
}

void Record(aclOpExecutor& executor) {
  const auto entry = std::move(executor.cache_entry);
  if (entry == nullptr) return;
  const std::lock_guard<std::mutex> guard(entry->lock);
  entry->recorded = std::make_unique<aclOpExecutor>(std::move(executor));
}

}  // namespace

aclOpExecutor::aclOpExecutor() : pooled(IsPooling()) {}

aclOpExecutor::~aclOpExecutor() = default;

void* aclOpExecutor::operator new(size_t bytes) noexcept { return std::malloc(bytes); }

void aclOpExecutor::operator delete(void* address) { std::free(address); }

UniqueExecutor::UniqueExecutor(const char*) : executor_(new aclOpExecutor) {
  Introduce(*executor_);
}

UniqueExecutor::~UniqueExecutor() = default;

void UniqueExecutor::ReleaseTo(aclOpExecutor** executor) {
  AddToCache(*executor_);
  *executor = executor_.release();
}

// The slack makes even a kernel that wants no workspace ask for some.
uint64_t aclOpExecutor::Reserve(uint64_t bytes) {
  const uint64_t units = (bytes + kWorkspaceSlack + kWorkspaceAlignment - 1) / kWorkspaceAlignment;
  return std::exchange(workspace_bytes, workspace_bytes + units * kWorkspaceAlignment);
}

aclTensor* aclOpExecutor::AllocTensor(const op::Shape& shape, op::DataType type) {
  const size_t bytes = shape.GetShapeSize() * SizeOf(type);
  const auto storage = std::make_shared<aclStorage>(aclStorage{Owner::kWorkspace, nullptr, bytes});
  workspace_offsets.emplace_back(storage, Reserve(bytes));
  return &tensors.emplace_back(storage, shape, type);
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const op::Shape& shape,
                                     int64_t offset) {
  aclTensor& view = tensors.emplace_back(*tensor);
  view.SetViewShape(shape);
  view.SetOriginalShape(shape);
  view.SetStorageShape(shape);
  view.SetViewOffset(offset);
  return &view;
}

const aclTensor* aclOpExecutor::ConvertToTensor(const int64_t* values, uint64_t size,
                                                op::DataType type) {
  char* data = reinterpret_cast<char*>(launch_arguments.emplace_back(size).data());
  for (uint64_t i = 0; i < size; ++i) StoreElement(values[i], data + i * SizeOf(type), type);
  const aclStorage storage{Owner::kLaunchArguments, data, size * SizeOf(type)};
  return &tensors.emplace_back(std::make_shared<aclStorage>(storage),
                               op::Shape{static_cast<int64_t>(size)}, type);
}

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                                aclrtStream) {
  if (executor == nullptr) {
    OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "executor is null.");
    return ACLNN_ERR_PARAM_NULLPTR;
  }
  if (executor->mode == Mode::kReleased) return Violate("an executor ran after its release");
  if (workspace_size > 0 && workspace == nullptr) {
    OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "workspace is null.");
    Release(executor);  // even a repeatable one
    return ACLNN_ERR_PARAM_NULLPTR;
  }
  const auto run = executor->mode == Mode::kReplay ? RunReplay : RunPlanned;
  const aclnnStatus status = run(static_cast<char*>(workspace), workspace_size, *executor);
  if (executor->mode == Mode::kSingleUse && status == ACLNN_SUCCESS) Record(*executor);
  if (executor->mode != Mode::kRepeatable) Release(executor);
  return status;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  if (executor == nullptr) return ACLNN_ERR_INNER_NULLPTR;
  if (executor->mode == Mode::kReleased) return Violate("a released executor was made repeatable");
  if (executor->mode == Mode::kNeverRepeatable || executor->mode == Mode::kReplay ||
      executor->pooled) {
    return ACLNN_ERR_INNER;
  }
  for (const aclOpExecutor::Step& step : executor->steps) {
    for (const aclTensor* tensor : step.tensors) {
      if (tensor->storage->owner == Owner::kCaller && !IsLatestArgument(tensor->storage.get())) {
        return ACLNN_ERR_INNER;
      }
    }
  }
  executor->mode = Mode::kRepeatable;
  return ACLNN_SUCCESS;
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  if (executor == nullptr) return ACLNN_ERR_INNER_NULLPTR;
  if (executor->mode == Mode::kReleased) return Violate("an executor was released twice");
  Release(executor);
  return ACLNN_SUCCESS;
}
