#include "earlier_plans.h"

#include <unordered_map>
#include <unordered_set>

namespace ms_cast_v3::bfloat16::earlier_plans {
namespace {

struct Record {
  const Row* row;
  std::shared_ptr<const Arguments> arguments;
};

struct Records {
  std::mutex lock;
  std::unordered_map<const aclOpExecutor*, Record> by_executor;
  std::unordered_set<std::string> sized;
  bool were_made = false;
  bool is_complete = true;
};

Records& TheRecords() {
  static Records& records = *new Records;
  return records;
}

// A graph sizes its workspaces before it has given its tensors any memory.
bool LacksAddress(const Arguments& arguments) {
  bool lacks = false;
  for (const Argument& argument : arguments) {
    nested::ForEachView(argument, [&](const View& view) {
      lacks |= view.base.tensor->GetStorageAddr() == nullptr;
    });
  }
  return lacks;
}

}  // namespace

void Remember(const aclOpExecutor* executor, const Row& row, Arguments arguments) {
  auto& [lock, by_executor, sized, were_made, is_complete] = TheRecords();
  const std::lock_guard<std::mutex> guard(lock);
  were_made = true;
  if (!is_complete) return;
  if (LacksAddress(arguments)) sized.insert(row.name + nested::KeyOf(arguments));
  by_executor[executor] = {&row, std::make_shared<Arguments>(std::move(arguments))};
  if (by_executor.size() <= kLimit && sized.size() <= kLimit) return;
  is_complete = false;
  by_executor.clear();
  sized.clear();
}

void Forget(const aclOpExecutor* executor) {
  const std::lock_guard<std::mutex> guard(TheRecords().lock);
  TheRecords().by_executor.erase(executor);
}

std::shared_ptr<const Arguments> Find(const aclOpExecutor* executor, const Row& row) {
  const std::lock_guard<std::mutex> guard(TheRecords().lock);
  const auto found = TheRecords().by_executor.find(executor);
  if (found == TheRecords().by_executor.end() || found->second.row != &row) return nullptr;
  return found->second.arguments;
}

bool WasSized(const Row& row, const Arguments& arguments) {
  const std::lock_guard<std::mutex> guard(TheRecords().lock);
  const auto& sized = TheRecords().sized;
  return !sized.empty() && sized.count(row.name + nested::KeyOf(arguments)) > 0;
}

bool WereMade() {
  const std::lock_guard<std::mutex> guard(TheRecords().lock);
  return TheRecords().were_made;
}

bool AreAllKnown() {
  const std::lock_guard<std::mutex> guard(TheRecords().lock);
  return TheRecords().is_complete;
}

}  // namespace ms_cast_v3::bfloat16::earlier_plans
