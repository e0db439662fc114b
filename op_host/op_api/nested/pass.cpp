#include "pass.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "../aclnn_cast_v3.h"
#include "../checks.h"
#include "../entry.h"
#include "spare_memory.h"

namespace ms_cast_v3::nested {
namespace {

// As in CANN's own workspaces: kernels may touch 32 bytes past a tensor's end.
constexpr uint64_t kAlignment = 512;
constexpr uint64_t kSlack = 32;
constexpr size_t kRememberedSizes = 16384;

uint64_t Padded(uint64_t bytes) {
  return (bytes + kSlack + kAlignment - 1) / kAlignment * kAlignment;
}

bool IsNarrow(const View& view) { return aclDataTypeSize(view.type) == 2; }

void Require(aclnnStatus status, const Entry& entry) {
  if (status != ACLNN_SUCCESS)
    throw Failure(status, std::string("its step ") + entry.name + " failed");
}

uint64_t MeasureWorkspace(const Entry& entry, Invoker invoker, const Arguments& arguments) {
  const Lowered lowered(arguments, [](const Base&) { return nullptr; });
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  // A plan that is destroyed unrun would block its key in CANN's cache.
  UseNoCacheKey();
  const aclnnStatus status = invoker(entry.first, lowered.words(), &bytes, &executor);
  IgnoreCallersCacheKey();
  Require(status, entry);
  aclDestroyAclOpExecutor(executor);
  return bytes;
}

// Frameworks cannot cache a recipe's executor, so without this every step is planned twice.
uint64_t WorkspaceOf(const Entry& entry, Invoker invoker, const Arguments& arguments) {
  static auto& lock = *new std::mutex;
  static auto& sizes = *new std::unordered_map<std::string, uint64_t>;
  const std::string key =
      KeyOf(arguments).append(reinterpret_cast<const char*>(&entry.first), sizeof entry.first);
  {
    const std::lock_guard<std::mutex> guard(lock);
    if (const auto found = sizes.find(key); found != sizes.end()) return found->second;
  }
  const uint64_t bytes = MeasureWorkspace(entry, invoker, arguments);
  const std::lock_guard<std::mutex> guard(lock);
  if (sizes.size() >= kRememberedSizes) sizes.clear();
  return sizes[key] = bytes;
}

void LaunchEntry(const Entry& entry, Invoker invoker, const Lowered& lowered, void* scratch,
                 uint64_t scratch_bytes, aclrtStream stream) {
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  // Under a framework's key, CANN would file this one step as the whole call.
  IgnoreCallersCacheKey();
  Require(invoker(entry.first, lowered.words(), &bytes, &executor), entry);
  // CANN may want more than it did with no addresses, or before a setting changed.
  std::optional<SpareMemory> more;
  if (bytes > scratch_bytes) scratch = more.emplace(bytes, stream).address();
  Require(entry.second(bytes == 0 ? nullptr : scratch, bytes, executor, stream), entry);
}

}  // namespace

View Pass::Temporary(const Dims& dims, aclDataType type, aclFormat format) {
  blocks_.push_back({Padded(CountOf(dims) * aclDataTypeSize(type))});
  return View::Dense(dims, type, format, {nullptr, nullptr, blocks_.size() - 1});
}

View Pass::TemporaryLike(const View& like, aclDataType type) {
  const View compact = like.Compact();
  const Axes order = compact.Order();
  Axes back(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) back[order[axis]] = axis;
  const View dense = Temporary(compact.Permuted(order).dims, type, like.format);
  return dense.Permuted(back).BroadcastTo(like.dims);
}

void Pass::CallWith(const Entry& entry, Invoker invoker, Arguments arguments) {
  if (!entry) throw Failure(ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND, DescribeAbsence(entry.name));
  const uint64_t bytes = WorkspaceOf(entry, invoker, arguments);
  Add({entry, invoker, std::move(arguments), nullptr, 0}, bytes == 0 ? 0 : Padded(bytes));
}

void Pass::ReportShapeOf(size_t argument) { steps_.back().reported = argument; }

void Pass::Do(const Views& views, Action action) {
  Add({{}, nullptr, {views}, std::move(action), 0}, 0);
}

void Pass::Add(Step step, uint64_t scratch_bytes) {
  const size_t now = steps_.size();
  for (const Argument& argument : step.arguments) {
    ForEachView(argument, [&](const View& view) {
      if (view.base.temporary == Base::kCallers) return;
      Block& block = blocks_[view.base.temporary];
      block.first_step = std::min(block.first_step, now);
      block.last_step = now;
    });
  }
  step.scratch = blocks_.size();
  blocks_.push_back({scratch_bytes, now, now});
  steps_.push_back(std::move(step));
}

void Pass::Cast(const View& from, const View& to) {
  if (to.Count() == 0) return;
  View source = from.BroadcastTo(to.dims);
  const View target = to.Compact();
  source.dims = target.dims;
  if (const View once = source.Compact(); once.dims != source.dims && IsNarrow(once)) {
    // CANN would broadcast 16-bit integers on the AI CPU, but it repeats them on the AI Core.
    const View converted = Converted(once, to.type);
    if (!IsNarrow(target)) return Cast(converted, target);
    Dims repeats = target.dims;
    for (size_t axis = 0; axis < repeats.size(); ++axis) repeats[axis] /= once.dims[axis];
    return Call(Cann("aclnnRepeat"), converted.As(ACL_INT16).Labelled(ACL_FORMAT_ND), repeats,
                target.As(ACL_INT16).Labelled(ACL_FORMAT_ND));
  }
  const Axes order = target.Order();
  Call(MS_CAST_V3_OWN_ENTRY(aclnnCastV3), source.Permuted(order), to.type, target.Permuted(order));
}

View Pass::Converted(const View& x, aclDataType type) {
  if (x.type == type) return x;
  const View y = TemporaryLike(x, type);
  Cast(x, y);
  return y;
}

View Pass::Dense(const View& x, aclDataType type) {
  if (x.type == type && x.IsDense()) return x;
  const View y = Temporary(x.dims, type, x.format);
  Cast(x, y);
  return y;
}

// The largest blocks go first, each to the lowest offset that is free for its whole life.
uint64_t Pass::Finish() {
  std::vector<Block*> waiting, placed;  // the latter by offset
  for (Block& block : blocks_) {
    if (block.bytes > 0 && block.first_step <= block.last_step) waiting.push_back(&block);
  }
  std::stable_sort(waiting.begin(), waiting.end(),
                   [](const Block* a, const Block* b) { return a->bytes > b->bytes; });
  uint64_t total = 0;
  for (Block* block : waiting) {
    for (const Block* other : placed) {
      if (other->last_step < block->first_step || block->last_step < other->first_step) continue;
      if (block->offset + block->bytes <= other->offset) break;
      block->offset = std::max(block->offset, other->offset + other->bytes);
    }
    const auto by_offset = [](const Block* a, const Block* b) { return a->offset < b->offset; };
    placed.insert(std::upper_bound(placed.begin(), placed.end(), block, by_offset), block);
    total = std::max(total, block->offset + block->bytes);
  }
  return total;
}

void Pass::Launch(void* workspace, aclrtStream stream) const {
  const auto start_of = [&](size_t block) {
    return static_cast<char*>(workspace) + blocks_[block].offset;
  };
  const Locate locate = [&](const Base& base) -> void* {
    if (base.temporary != Base::kCallers) return start_of(base.temporary);
    return base.tensor == nullptr ? base.address : base.tensor->GetStorageAddr();
  };
  for (const Step& step : steps_) {
    if (step.action) {
      std::vector<void*> addresses;
      for (const View& view : std::get<Views>(step.arguments[0])) {
        const int64_t skipped = view.offset == 0 ? 0 : view.offset * aclDataTypeSize(view.type);
        addresses.push_back(static_cast<char*>(locate(view.base)) + skipped);
      }
      step.action(addresses, stream);
    } else {
      const Lowered lowered(step.arguments, locate);
      LaunchEntry(step.entry, step.invoker, lowered, start_of(step.scratch),
                  blocks_[step.scratch].bytes, stream);
      if (!step.reported) continue;
      const auto* found = reinterpret_cast<const aclTensor*>(lowered.words()[*step.reported]);
      const aclTensor* callers = std::get<View>(step.arguments[*step.reported]).base.tensor;
      const_cast<aclTensor*>(callers)->SetViewShape(found->GetViewShape());
    }
  }
}

void RunNow(const Recipe& recipe, aclrtStream stream) {
  Pass pass;
  recipe(pass);
  const SpareMemory workspace(pass.Finish(), stream);
  pass.Launch(workspace.address(), stream);
}

}  // namespace ms_cast_v3::nested
