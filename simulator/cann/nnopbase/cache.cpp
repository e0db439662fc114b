// Stand-in for CANN's cache of launches, with the calls by which frameworks reach it.
//
// An executor that ran once is filed under a key. A later call with that key gets a replay: the old
// launches at new addresses, with no check of shapes or types. The key is made from the arguments,
// unless a framework has set one of its own, which CANN takes on trust.
#include "cache.h"

#include <algorithm>
#include <cstdio>
#include <unordered_map>

#include "opdev/op_dfx.h"

namespace ms_cast_v3::sim {
namespace {

using op::internal::CacheEntry;

constexpr size_t kCacheLimit = 10000;

struct ThreadState {
  const op::internal::FirstPhase* first_phase = nullptr;
  std::vector<const aclStorage*> latest_arguments;
  std::vector<void*> addresses;
  bool pooled = false;

  bool framework_keys = false;
  std::string framework_entry;
  std::string framework_key;  // empty: not to be cached

  std::unordered_map<std::string, std::shared_ptr<CacheEntry>> cache;
};

// Never destroyed: MindSpore plans operators from its own exit handlers.
ThreadState& ThisThread() {
  thread_local ThreadState& state = *new ThreadState;
  return state;
}

std::string FrameworkKey(const std::string& key) {
  return ThisThread().framework_entry + "#" + key;
}

std::string BytesKey(const uint8_t* bytes, size_t size) {
  return FrameworkKey(std::string(bytes, bytes + size));
}

std::string OwnKey(const op::internal::FirstPhase& call) {
  return {call.key.begin(), call.key.end()};
}

void Append(std::vector<char>& key, std::string_view text) {
  key.insert(key.end(), text.begin(), text.end());
}

aclOpExecutor* Replay(const std::string& key, uint64_t* workspace_size) {
  ThreadState& thread = ThisThread();
  const auto found = thread.cache.find(key);
  if (found == thread.cache.end()) return nullptr;
  const std::lock_guard<std::mutex> guard(found->second->lock);
  if (found->second->recorded == nullptr) return nullptr;
  auto* replay = new aclOpExecutor;
  replay->mode = aclOpExecutor::Mode::kReplay;
  replay->cache_entry = found->second;
  replay->addresses = thread.addresses;
  *workspace_size = found->second->recorded->workspace_bytes;
  return replay;
}

}  // namespace

bool IsPooling() { return ThisThread().pooled; }

void Introduce(aclOpExecutor& executor) {
  const ThreadState& thread = ThisThread();
  if (thread.first_phase == nullptr) return;
  executor.arguments = thread.first_phase->storages;
  executor.declared = thread.latest_arguments;
}

void AddToCache(aclOpExecutor& executor) {
  ThreadState& thread = ThisThread();
  thread.latest_arguments = executor.declared;
  if (thread.first_phase == nullptr) return;
  const std::string key =
      thread.framework_keys ? thread.framework_key : OwnKey(*thread.first_phase);
  if (key.empty()) return;
  if (thread.cache.size() >= kCacheLimit) thread.cache.clear();
  executor.cache_entry = thread.cache[key] = std::make_shared<CacheEntry>();
}

bool IsLatestArgument(const aclStorage* storage) {
  const auto& arguments = ThisThread().latest_arguments;
  return std::find(arguments.begin(), arguments.end(), storage) != arguments.end();
}

}  // namespace ms_cast_v3::sim

using namespace ms_cast_v3::sim;

namespace op::internal {

void FirstPhase::Add(const aclTensor* tensor) {
  Append(key, ";");
  if (tensor == nullptr) return;
  for (const Shape* shape : {&tensor->GetViewShape(), &tensor->GetStorageShape()}) {
    Add(shape->GetDimNum());
    for (size_t axis = 0; axis < shape->GetDimNum(); ++axis) Add(shape->GetDim(axis));
  }
  for (int64_t stride : tensor->GetViewStrides()) Add(stride);
  Add(tensor->GetViewOffset());
  Add(tensor->GetDataType());
  Add(tensor->GetViewFormat());
  Add(std::find(storages.begin(), storages.end(), tensor->storage) - storages.begin());
  storages.push_back(tensor->storage);
}

void FirstPhase::Add(const aclScalar* scalar) {
  char text[64] = ";";
  if (scalar != nullptr) std::snprintf(text, sizeof text, ";%d,%La", scalar->type, scalar->value);
  Append(key, text);
}

void FirstPhase::Add(int64_t number) { Append(key, "," + std::to_string(number)); }

void FirstPhase::Begin(const char* entry) {
  Append(key, entry);
  ThreadState& thread = ThisThread();
  thread.first_phase = this;
  thread.latest_arguments.clear();
  thread.addresses.clear();
  for (const auto& storage : storages) {
    thread.latest_arguments.push_back(storage.get());
    thread.addresses.push_back(storage->address);
  }
}

FirstPhase::~FirstPhase() { ThisThread().first_phase = nullptr; }

bool FirstPhase::FindInCache(uint64_t* workspace_size, aclOpExecutor** executor) const {
  aclOpExecutor* replay =
      ThisThread().framework_keys ? nullptr : Replay(OwnKey(*this), workspace_size);
  if (replay != nullptr) *executor = replay;
  return replay != nullptr;
}

}  // namespace op::internal

// No header declares these. MindSpore and torch_npu look them up by name.
#pragma GCC visibility push(default)
extern "C" {

bool CanUsePTACache(const char* entry) {
  ThisThread().framework_entry = entry;
  return true;
}

void InitPTACacheThreadLocal() {
  ThreadState& thread = ThisThread();
  thread.framework_keys = true;
  thread.framework_key.clear();
  thread.latest_arguments.clear();
  thread.addresses.clear();
}

void UnInitPTACacheThreadLocal() { ThisThread().framework_keys = false; }

void AddTensorAddrToCachedList(void* address) { ThisThread().addresses.push_back(address); }

void SetPTAHashKey(uint64_t hash) {
  ThisThread().framework_key = hash == 0 ? "" : FrameworkKey(std::to_string(hash));
}

aclOpExecutor* PTAGetExecCache(uint64_t hash, uint64_t* workspace_size) {
  return Replay(FrameworkKey(std::to_string(hash)), workspace_size);
}

void SetPTACacheHashKey(uint8_t* bytes, size_t size) {
  ThisThread().framework_key = size == 0 ? "" : BytesKey(bytes, size);
}

aclOpExecutor* PTAFindExecCache(uint8_t* bytes, size_t size, uint64_t* workspace_size) {
  return Replay(BytesKey(bytes, size), workspace_size);
}

int InitHugeMemThreadLocal(void*, bool) {
  ThisThread().pooled = true;
  return 0;
}

void UnInitHugeMemThreadLocal(void*, bool) { ThisThread().pooled = false; }

void ReleaseHugeMem(void*, bool) {}
}
#pragma GCC visibility pop
