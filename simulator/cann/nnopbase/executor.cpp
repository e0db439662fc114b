// Stand-in for CANN's composite executor. Where CANN would crash or corrupt memory, it records a
// violation.
#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "opdev/op_dfx.h"
#include "simulator/cann/runtime/device.h"
#include "simulator/cann/runtime/elements.h"
#include "simulator/chip/violation.h"

using namespace ms_cast_v3::sim;
using Mode = aclOpExecutor::Mode;
using Owner = aclStorage::Owner;

namespace {

constexpr uint64_t kWorkspaceAlignment = 512;
constexpr size_t kRememberedExecutors = 4096;

// Keeps the emptied executor a while, so that a second use is seen and not a use of its successor.
void Release(aclOpExecutor* executor) {
  static auto& lock = *new std::mutex;
  static auto& released = *new std::deque<std::unique_ptr<aclOpExecutor>>;
  *executor = aclOpExecutor();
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
  if (storage.destroyed) throw Violation("a tensor was destroyed before its executor ran");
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
  if (workspace_size > 0 && workspace == nullptr) {
    OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "workspace is null.");
    return ACLNN_ERR_PARAM_NULLPTR;
  }
  if (workspace_size < executor.workspace_bytes) {
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "workspace has %lu bytes, but the executor needs %lu.",
            workspace_size, executor.workspace_bytes);
    return ACLNN_ERR_PARAM_INVALID;
  }
  if (executor.workspace_bytes > 0 && !IsDeviceMemory(workspace, executor.workspace_bytes)) {
    return Violate("the workspace is not in device memory");
  }
  for (const auto& [storage, offset] : executor.workspace_offsets) {
    storage->address = workspace + offset;
    Poison(storage->address, storage->bytes);
  }
  for (const aclOpExecutor::Step& step : executor.steps) {
    Trace(step.name);
    try {
      std::for_each(step.tensors.begin(), step.tensors.end(), CheckBounds);
      step.run();
    } catch (const std::exception& error) {
      return Violate(step.name + ": " + error.what());
    }
  }
  return ACLNN_SUCCESS;
}

}  // namespace

std::vector<const aclStorage*>& op::internal::Declared() {
  thread_local std::vector<const aclStorage*> declared;
  return declared;
}

UniqueExecutor::UniqueExecutor(const char*) : executor_(new aclOpExecutor) {
  executor_->declared.swap(op::internal::Declared());
}

UniqueExecutor::~UniqueExecutor() = default;

aclTensor* aclOpExecutor::AllocTensor(const op::Shape& shape, op::DataType type) {
  const size_t bytes = shape.GetShapeSize() * SizeOf(type);
  const auto storage = std::make_shared<aclStorage>(aclStorage{Owner::kWorkspace, nullptr, bytes});
  workspace_offsets.emplace_back(storage, workspace_bytes);
  workspace_bytes += (bytes + kWorkspaceAlignment - 1) / kWorkspaceAlignment * kWorkspaceAlignment;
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
  const aclnnStatus status = Run(static_cast<char*>(workspace), workspace_size, *executor);
  if (executor->mode != Mode::kRepeatable) Release(executor);
  return status;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  if (executor == nullptr) return ACLNN_ERR_INNER_NULLPTR;
  if (executor->mode == Mode::kReleased) return Violate("a released executor was made repeatable");
  if (executor->mode == Mode::kNeverRepeatable) return ACLNN_ERR_INNER;
  const auto& declared = executor->declared;
  for (const aclOpExecutor::Step& step : executor->steps) {
    for (const aclTensor* tensor : step.tensors) {
      if (tensor->storage->owner == Owner::kCaller &&
          std::count(declared.begin(), declared.end(), tensor->storage.get()) == 0) {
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
